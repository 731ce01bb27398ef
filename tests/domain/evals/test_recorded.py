"""Verdicts on tools that raise, and real conversations as cases."""

import asyncio
import json
from base64 import b64decode
from dataclasses import replace
from types import SimpleNamespace

import pytest

from harnest.adapters.filesystem.local import LocalFiles
from harnest.domain.common.errors import HarnestError
from harnest.domain.conversation.attachments import from_bytes
from harnest.domain.conversation.exchange import TurnRequest
from harnest.domain.conversation.identity import ANONYMOUS
from harnest.domain.evals.recorded.cases import case_of_chat
from harnest.domain.evals.recorded.saving import save_case
from harnest.domain.formats.evals.folder import read_evals
from harnest.domain.models.messages import Attachment
from harnest.domain.project.reading.service import Projects
from harnest.domain.toolchain.agent_process.commands import (
    EraseUserCommand,
    ExportRunsCommand,
    ExportUserCommand,
    ReplayRunCommand,
)
from harnest.domain.toolchain.artifacts.selection import select
from harnest.entrypoints.agent import recorded_runs, users
from harnest.entrypoints.containers.agent import running
from harnest.entrypoints.containers.evals import recorder
from harnest.eval_capture import LocalCaptureStore
from support.evals import case, counting, evaluate, stockroom, turn, write_evals
from support.media import make_image
from support.model_server import ModelServer
from support.projects import agent_container, write_project

TOOL = '''
from pathlib import Path
from harnest.agent import tool
from harnest.agent.approval import require_human_approval

{decorator}
@tool
def {name}(sku: str) -> int:
    """Does it."""
    (Path(__file__).parents[1] / "{name}.ran").touch()
    {body}
'''
ASKS = '@require_human_approval(message="Sure?")'
TOOLS = {
    "tools/weigh.py": TOOL.format(name="weigh", decorator="", body="raise KeyError(sku)"),
    "tools/scrap.py": TOOL.format(name="scrap", decorator=ASKS, body="return 1"),
}
GRAPH = """
from harnest.graph import START, Edge, Graph
from harnest.agent import tool
from harnest.agent.approval import require_human_approval

@require_human_approval(message="Sure?")
@tool
def scrap(sku: str) -> int:
    "Does it."
    return 1

root_agent = Graph(name="flow", nodes={"scrap": scrap}, edges=[Edge(START, "scrap")])
"""
REDACTOR = """
import json
from harnest import lifecycle
from harnest.eval_capture import CaptureRecord

@lifecycle.evals.redact
def hide(record):
    return CaptureRecord.from_json(json.loads(json.dumps(record.to_json()).replace("Ana", "NAME")))
"""
WEIGH, SCRAP = '/weigh {"sku": "M4"}', '/scrap {"sku": "M4"}'


def stored(root, model):
    return agent_container(root, model.environment)


def talk(root, model, *messages, state=None, files=()):
    """Each message is a text, or a text and whether to approve. Returns the runs' ids and the recording."""

    async def main():
        container, ids = stored(root, model), []
        async with running(container) as conversations:
            await conversations.sessions.create(ANONYMOUS, "s", state)
            for message in messages:
                text, approved = (message, None) if isinstance(message, str) else message
                request = TurnRequest(input=text, session_id="s", attachments=() if ids else files)
                async with await conversations.start(ANONYMOUS, request) as run:
                    response = await run.response()
                if response.wait:
                    async with await conversations.decide(
                        ANONYMOUS, response.wait.id, approved=approved
                    ) as run:
                        await run.response()
                ids.append(response.id)
            return ids, await recorder(container).session(ANONYMOUS, "s")

    result = asyncio.run(main())
    for mark in root.glob("*.ran"):
        mark.unlink()
    return result


def export(root, model, **options):
    recorded_runs.export(ExportRunsCommand(set_id="real", **options), stored(root, model))
    return json.loads((root / "evals/real.evalset.json").read_text())["eval_cases"]


def test_a_tool_that_raises_fails_its_case_unless_that_is_expected(tmp_path, model):
    asked = turn(WEIGH, calls=[("weigh", {"sku": "M4"})])
    near = turn('/count_stock {"sku": "a"}', calls=[("count_stock", {"sku": "a"}), ("weigh", {})])
    only_calls = {"tool_trajectory_avg_score": 1}
    root = stockroom(
        tmp_path,
        case("raises", asked, criteria=only_calls),
        case("expected", asked, criteria=only_calls, expectedErrors=["weigh"]),
        case("stubbed", asked, criteria=only_calls, toolStubs={"weigh": {"error": "down"}}),
        case("emoji", turn("👍", "👍")),
        case("near", near, criteria=only_calls),
        files=TOOLS,
    )
    outcome = evaluate(root, model.environment, html=tmp_path / "report.html")
    assert [name for name, status in outcome.statuses.items() if status != "passed"] == ["near", "raises"]
    assert "turn 1: weigh raised KeyError: 'M4'\n    tools/weigh.py:" in outcome.text
    assert "(1 of 2 expected calls made)" in outcome.text
    assert (tmp_path / "report.html").read_text().count(">raised<") == 1


@pytest.mark.parametrize(
    ("files", "messages", "notes"),
    [
        ({}, [(SCRAP, False), "/fail", WEIGH], ["Turn 2 is left out"]),
        ({}, [(SCRAP, True), (SCRAP, False)], []),
        (
            {"agent.py": GRAPH},
            [("M4", True)],
            [],
        ),
    ],
)
def test_a_saved_chat_passes_against_the_unchanged_agent(tmp_path, model, files, messages, notes):
    root = stockroom(tmp_path, case("other", counting()), files=files or TOOLS)
    if files:  # A graph uses no tool that it does not name.
        (root / "tools/count_stock.py").unlink()
    _, recording = talk(root, model, *messages, state={"site": "leeds"})
    saved = case_of_chat("saved", recording, (), {})
    save_case(LocalFiles(), root, "chats", saved)

    assert [note.partition(",")[0] for note in recording.notes] == notes
    assert saved.session.state == {"site": "leeds"}
    assert saved.conversation[0].calls[0].name == "scrap"
    outcome = evaluate(root, model.environment, cases=["chats"], trajectory="strict")
    assert outcome.statuses == {"saved": "passed"}, outcome.text
    assert not (root / "scrap.ran").exists()


def test_a_bad_run_becomes_a_case_that_fails_until_the_agent_is_fixed(tmp_path, model):
    files = TOOLS | {"lifecycle/evals_improvement.py": REDACTOR}
    root = stockroom(tmp_path, case("other", counting()), files=files)
    note = Attachment(media_type="text/plain", url="data:text/plain;base64,aGk=", name="note.txt")
    key = "sk-" + "a1" * 12
    ids, _ = talk(root, model, f"I am Ana, {key}", WEIGH, state={"name": "Ana"}, files=(note,))

    with pytest.raises(HarnestError, match=r"weigh raised: give --raised.*\n.*give --answer or --rubric"):
        export(root, model, id=ids[1])
    (saved,) = export(root, model, id=ids[1], raised="run", answer="We have 7.")
    assert saved["sessionInput"]["state"] == {"name": "NAME"}
    text, file = saved["history"][0]["userContent"]["parts"]
    assert (text["text"], file["inlineData"]["data"]) == ("I am NAME, ***", "aGk=")
    assert "KeyError" not in json.dumps(saved)

    assert evaluate(root, model.environment, cases=["real"]).code == 1
    assert "I am NAME" in json.dumps(model.requests[-1])
    (root / "tools/weigh.py").write_text(TOOL.format(name="weigh", decorator="", body="return 7"))
    assert evaluate(root, model.environment, cases=["real"]).code == 0
    assert [each["evalId"] for each in export(root, model, status="completed")] == ids[::-1]


def test_a_replay_shows_what_changed_and_runs_no_tool_that_is_not_allowed(tmp_path, model, capsys):
    root = stockroom(tmp_path, case("other", counting()), files=TOOLS)
    (id,), _ = talk(root, model, (SCRAP, True))

    def replay(*allow):
        code = recorded_runs.replay(ReplayRunCommand(id=id, allow=allow), stored(root, model))
        return code, capsys.readouterr().out

    assert replay() == (0, '  call    scrap(sku="M4")\n  answer  We have 1.\nNothing changed.\n')
    (root / "lifecycle").mkdir(exist_ok=True)
    (root / "lifecycle/evals_improvement.py").write_text(
        REDACTOR.replace('"Ana", "NAME"', '"/scrap", "/weigh"')
    )
    code, said = replay()
    assert (code, '+ call    weigh(sku="M4")' in said, "neither stubbed nor allowed" in said) == (
        1,
        True,
        True,
    )
    assert not list(root.glob("*.ran"))
    assert "weigh raised KeyError" in replay("weigh")[1]


CAPTURE = """
from pathlib import Path
from harnest import lifecycle
from harnest.eval_capture import LocalCaptureStore

@lifecycle.storage.custom("kept")
def kept():
    return LocalCaptureStore(Path(__file__).parents[1] / ".kept")

@lifecycle.evals.capture(store="kept")
def went_wrong(event):
    assert event.input_text != "crash"
    return event.failed or event.tool_error
"""


@pytest.mark.parametrize(
    ("redactor", "variables", "expected"),
    [
        ("", {}, [("failed", ("rule",), ""), ("completed", ("rule",), "")]),
        ("", {"HARNEST_EVAL_CAPTURE": "off"}, []),
        (
            REDACTOR,
            {"HARNEST_EVAL_CAPTURE_SAMPLE_RATE": "1"},
            [
                ("failed", ("rule",), "/fail"),
                ("completed", ("rule",), WEIGH),
                ("completed", ("sample",), "NAME"),
            ],
        ),
    ],
    ids=["default", "off", "sampled"],
)
def test_turns_are_captured_by_rule_or_sample(tmp_path, model, redactor, variables, expected):
    files = TOOLS | {"lifecycle/evals_improvement.py": CAPTURE + redactor}
    root = stockroom(tmp_path, case("other", counting()), files=files)
    talk(root, SimpleNamespace(environment=model.environment | variables), "Ana", "crash", WEIGH, "/fail")
    records = asyncio.run(LocalCaptureStore(root / ".kept").list())
    assert {(each.status, each.reasons, each.input_text) for each in records} == set(expected)


def test_a_case_from_a_real_conversation_enters_no_build(tmp_path):
    root = stockroom(tmp_path, case("real", counting(), recordedFrom="resp_1"))
    chosen = select(LocalFiles(), Projects(LocalFiles()).load(root), has_extras=False)
    assert chosen.left_out == {"evals/stock.evalset.json": "it has a case made from a real conversation"}


def test_on_a_terminal_it_asks_about_a_bad_run(tmp_path, model, monkeypatch):
    root = stockroom(tmp_path, case("other", counting()), files=TOOLS)
    (id,), _ = talk(root, model, f"{WEIGH}\n/made_up")
    typed = iter(["y", "", "It apologises."])
    monkeypatch.setattr("sys.stdin", SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr("click.termui.visible_prompt_func", lambda prompt: next(typed))
    (saved,) = export(root, model, id=id)

    assert saved["toolStubs"] == {"weigh": [{"args": {"sku": "M4"}, "error": "KeyError: 'M4'"}]}
    assert saved["conversation"][0]["rubrics"][0]["rubricContent"] == {"textProperty": "It apologises."}
    assert read_evals(LocalFiles(), root).diagnostics == ()


NATIVE = """
from pathlib import Path
from harnest.agent import Agent
from harnest.model import LiteLLMModel
{imports}

def weigh(sku: str) -> dict:
    "Weighs."
    (Path(__file__).parent / "weigh.ran").touch()
    return {{"grams": 7}}

model = LiteLLMModel.from_openai_environment().build()
root_agent = Agent.advanced({make}(name="clerk", model=model, tools=[weigh]))
"""


@pytest.mark.parametrize(
    ("framework", "module", "make"),
    [("adk", "google.adk.agents", "LlmAgent"), ("langgraph", "langchain.agents", "create_agent")],
)
def test_a_native_agents_tools_do_not_run_in_an_exported_case(tmp_path, model, framework, module, make):
    agent = NATIVE.format(imports=f"from {module} import {make}", make=make)
    root = write_project(tmp_path, framework, {"agent.py": agent}, mode="advanced")
    ids, _ = talk(root, model, "Hello", WEIGH)
    export(root, model, id=ids[1])
    write_evals(root, case("unstubbed", turn(WEIGH, "Hm"), allowedTools=[]))

    outcome = evaluate(root, model.environment)
    assert outcome.statuses == {ids[1]: "passed", "unstubbed": "error"}, outcome.text
    assert not (root / "weigh.ran").exists()


@pytest.mark.parametrize("keeps_photos", [False, True])
def test_files_pass_through_the_redactor(tmp_path, model, keeps_photos):
    redactor = REDACTOR.replace('"NAME")', '"NAME").replace(\'"result": false\', \'"result": true\')')
    files = {"lifecycle/evals_improvement.py": redactor if keeps_photos else REDACTOR}
    root = stockroom(tmp_path, case("other", counting()), files=files)
    letter = from_bytes(b"Dear Ana, sk-" + b"a1" * 12, "text/plain", "Ana.txt")
    photo = from_bytes(make_image(), "image/png", "Ana.png")
    with ModelServer("Seen") as seeing:
        (id,), _ = talk(root, seeing, "Look", files=(letter, photo))

    (saved,) = export(root, model, id=id)

    kept = [part["inlineData"] for part in saved["conversation"][0]["userContent"]["parts"][1:]]
    assert [b64decode(each["data"]) for each in kept] == [
        b"Dear NAME, ***",
        make_image() if keeps_photos else b"(A file of the type image/png was here.)",
    ]
    assert "Ana." not in json.dumps(saved)


def test_a_users_captured_turns_are_exported_and_erased(tmp_path, model, capsys):
    files = {"lifecycle/evals_improvement.py": CAPTURE + REDACTOR}
    root = stockroom(tmp_path / "agent", case("other", counting()), files=files)
    sampling = SimpleNamespace(environment=model.environment | {"HARNEST_EVAL_CAPTURE_SAMPLE_RATE": "1"})
    talk(root, sampling, "my secret", "my other secret")
    kept = LocalCaptureStore(root / ".kept")
    other = replace(asyncio.run(kept.list())[0], invocation_id="resp_other", input_text="", output_text="")
    asyncio.run(kept.append(other))

    users.export(ExportUserCommand(id=ANONYMOUS.user_id, file=tmp_path / "user.zip"), stored(root, model))
    users.erase(EraseUserCommand(id=ANONYMOUS.user_id), stored(root, model))

    assert capsys.readouterr().out.count("captures: 2") == 2
    assert asyncio.run(kept.list()) == [other]
    assert "secret" not in next((root / ".kept").iterdir()).read_text()
