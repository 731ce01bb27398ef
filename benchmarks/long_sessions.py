"""How a turn's cost grows with its calls and with its session's length, on SQLite.

The model is a function in this process, so the bytes that the process writes are the store's.
"""

import asyncio
import logging
import re
import statistics
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from agents import write_agent
from harnest.adapters.filesystem.local import LocalFiles
from harnest.domain.conversation.exchange import TurnRequest
from harnest.domain.conversation.identity import ANONYMOUS
from harnest.domain.models.messages import ModelReply, ToolCall, new_call_id
from harnest.domain.models.ports import ModelError
from harnest.domain.project.reading.service import Projects
from harnest.entrypoints.containers.agent import AgentContainer, running
from measure import Row, report

WINDOW = 4096
TOOL = """
def lookup_order(order_id: str) -> str:
    'Find an order.'
    return "x" * 2000
"""
NATIVE = {
    "adk": "from google.adk.agents import LlmAgent\n"
    "native = LlmAgent(name='a', model=model, tools=[lookup_order])",
    "langgraph": "from langchain.agents import create_agent\n"
    "native = create_agent(model, [lookup_order]).with_config(recursion_limit=999)",
}


class Model:
    """Makes as many calls as it is asked for, and refuses what passes its window."""

    name = "bench"

    def __init__(self, window: int | None) -> None:
        self.window, self.extends, self._previous = window, [], []

    def open(self, declared: object) -> "Model":
        return self

    async def complete(self, request, on_text=None) -> ModelReply:
        messages = request.messages
        if self.window and sum(len(message.text) + 16 for message in messages) > self.window * 3.5:
            raise ModelError("Too long", reason="context_overflow", window=self.window)
        if self.window:
            self.extends.append(list(messages[: len(self._previous)]) == self._previous)
            self._previous = list(messages)
        asked = next(at for at in reversed(range(len(messages))) if messages[at].role == "user")
        text, done = messages[asked].text, sum(message.role == "tool" for message in messages[asked:])
        if "<record>" in text:
            return ModelReply(text="The user chatted about orders. " * 20)
        if text.endswith("Find the gate code"):
            search = ToolCall(new_call_id(), "search_conversation", '{"query": "gate code"}')
            return ModelReply(text=messages[-1].text) if done else ModelReply(tool_calls=(search,))
        if (wanted := re.search(r"Make (\d+) calls", text)) and done < int(wanted[1]):
            return ModelReply(tool_calls=(ToolCall(new_call_id(), "lookup_order", '{"order_id": "A"}'),))
        return ModelReply(text="Thank you. I have made a note of that, and will keep it in mind for later.")

    async def close(self) -> None:
        pass


@asynccontextmanager
async def chat(framework: str, mode: str, model: Model) -> AsyncIterator:
    """Give a function that sends a message, and returns the answer, kilobytes and milliseconds."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_agent(
            Path(scratch),
            framework,
            {"tools/lookup_order.py": f"from harnest.agent import tool\n@tool{TOOL}"},
        )
        if mode == "advanced":
            config = folder / "config.yaml"
            config.write_text(config.read_text().replace("managed", "advanced"))
            (folder / "tools/lookup_order.py").unlink()
            (folder / "agent.py").write_text(
                "from harnest.agent import Agent\nfrom harnest.model import LiteLLMModel\n"
                f"model = LiteLLMModel('openai/bench').build()\n{TOOL}\n{NATIVE[framework]}\n"
                "root_agent = Agent.advanced(native)"
            )
        plan = Projects(LocalFiles()).load(folder).plan
        container = AgentContainer(plan=plan, root=folder, environment={}, state_folder=folder, models=model)
        async with running(container) as service:

            async def say(text: str, session: str = "long") -> tuple[str, float, float]:
                before, began = written(), time.process_time()
                request = TurnRequest(input=text, session_id=session, create_session=True)
                answer = (await service.respond(ANONYMOUS, request)).text
                return answer, (written() - before) / 1000, (time.process_time() - began) * 1000

            yield say


def from_proc(file: str, name: str) -> int:
    return int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self", file).read_text())[1])


def written() -> int:
    return from_proc("io", "wchar")


async def bytes_by_calls(framework: str, mode: str) -> Row:
    async def kilobytes(calls: int) -> float:
        """Each size has a new store and the same calls in all, so checkpoints fall on both alike."""
        async with chat(framework, mode, Model(None)) as say:
            turns = [await say(f"Make {calls} calls", str(number)) for number in range(540 // calls)]
        return statistics.mean(turn[1] for turn in turns)

    few, many = await kilobytes(9), await kilobytes(90)
    work = f"Written by a turn of 90 calls, {mode} {framework}"
    return Row(work=work, unit="kB", ours=many, peer="one of 9 calls", theirs=few, target=0.1)


async def long_chat(framework: str, mode: str, turns: int) -> list[Row]:
    model, samples, memory = Model(WINDOW if mode == "managed" else None), [], []
    async with chat(framework, mode, model) as say:
        for turn in range(1, turns + 1):
            said = (
                "The gate code is 4711."
                if turn == 3
                else f"Here is note number {turn}, about one more order of mine."
            )
            samples.append(await say(said))
            if turn == 500 and model.window:
                assert "4711" in (await say("Find the gate code"))[0]
            if turn in (turns // 10, turns):
                memory.append(from_proc("status", "VmRSS") / 1000)

    def compared(work: str, unit: str, early: float, late: float) -> Row:
        return Row(
            work=f"{work} {turns:,}, {mode} {framework}",
            unit=unit,
            ours=late,
            peer=f"turn {turns // 10}",
            theirs=early,
        )

    early, late = samples[turns // 20 : turns // 10], samples[-(turns // 20) :]
    rows = [
        compared(
            "Written by turn", "kB", *(statistics.median(each[1] for each in part) for part in (early, late))
        )
    ]
    if model.window:
        rows += [
            compared(
                "Time of turn",
                "ms of CPU",
                *(statistics.mean(each[2] for each in part) for part in (early, late)),
            ),
            compared("Memory at turn", "MB", *memory),
            Row(
                work=f"Requests that extend the one before, {framework}",
                unit="%",
                ours=100 * statistics.mean(model.extends),
            ),
        ]
    return rows


async def main() -> list[Row]:
    rows = []
    for framework in NATIVE:
        rows += await long_chat(framework, "managed", 2000)
        rows += await long_chat(framework, "advanced", 400)
        rows += [await bytes_by_calls(framework, mode) for mode in ("managed", "advanced")]
    return rows


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # ADK warns of each reply that has no usage.
    report("long_sessions", asyncio.run(main()))
