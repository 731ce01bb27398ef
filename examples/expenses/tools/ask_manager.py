from harnest.models.claim import Claim

from harnest.agent import tool
from harnest.agent.approval import require_human_approval


@tool
@require_human_approval(message="Pay this claim? {claim}")
def ask_manager(claim: Claim) -> Claim:
    """Pass a claim on, once a manager has approved it."""
    return claim
