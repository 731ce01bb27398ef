"""The Claude Agent SDK's agent. The SDK is optional, so only `claude_session` imports it."""

from importlib.util import find_spec

from harnest.domain.errors import HarnestError
from harnest.domain.files import Files
from harnest.domain.harness.ports import Assignment, Shift


class ClaudeCodingAgent:
    def __init__(self, files: Files) -> None:
        self._files = files

    def check(self, model: str) -> None:
        if not find_spec("claude_agent_sdk"):
            raise HarnestError(
                f"{model} runs through claude-agent-sdk, which comes with Harnest's `claude` extra.\n"
                "Install that, or choose another model, as in --model openai/NAME."
            )

    async def work(self, assignment: Assignment, shift: Shift) -> None:
        from harnest.adapters.coding_agents.claude_session import converse

        await converse(assignment, shift, self._files)
