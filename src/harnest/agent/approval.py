"""Human approval of a tool call or a block of code."""

from harnest.domain.authoring.approval import (
    ApprovalDenied,
    ApprovalEnforcementError,
    ApprovalError,
    ApprovalExpired,
    request_human_approval,
    require_human_approval,
)

__all__ = [
    "ApprovalDenied",
    "ApprovalEnforcementError",
    "ApprovalError",
    "ApprovalExpired",
    "request_human_approval",
    "require_human_approval",
]
