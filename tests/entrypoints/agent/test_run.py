import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harnest.domain.common.errors import HarnestError, RunFailed
from support.commands import ADD, HARNEST, harnest, harnest_in_process, is_running
from support.model_server import Failure, ModelServer, call
from support.projects import AGENT, write_project
from support.protocols import PNG
from support.sources import source
from support.waiting import eventually

REFUND = '''
from harnest.agent import tool
from harnest.agent.approval import require_human_approval

@tool
@require_human_approval(message="Refund {order}?")
def refund(order: str) -> str:
    """Refund an order."""
    return "refunded"
'''


@pytest.fixture
def model(monkeypatch):
    with ModelServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def root(tmp_path):
    return write_project(tmp_path, "langgraph", {"tools/add.py": ADD, "tools/refund.py": REFUND})


def test_text_goes_to_stdout_and_tool_progress_to_stderr(root, model):
    model.script(call("add", a=1, b=2), "It is 3.")

    result = harnest_in_process("run", root, "Add them")

    assert result.stdout == "It is 3.\n"
    assert result.stderr == "[tool] add running\n[tool] add completed\n"


def test_a_tool_that_fails_is_not_said_to_have_completed(root, model):
    model.script(call("add", a="one"), "Sorry.")

    assert harnest_in_process("run", root, "Add them").stderr == "[tool] add running\n[tool] add failed\n"


def test_a_tools_exception_is_shown_as_the_projects_lines_without_a_terminal_too(root, model):
    (root / "tools/add.py").write_text(ADD.replace("a + b", "a // b"))
    model.script(call("add", a=1, b=0), "Sorry.")

    shown = harnest("run", root, "Add them").stderr

    assert re.search(r"\n  ZeroDivisionError: .*\n    tools/add\.py:\d+ in add: return a // b\n", shown)


def test_an_unquoted_message_is_not_taken_for_a_folder(root, monkeypatch):
    monkeypatch.chdir(root)

    with pytest.raises(HarnestError, match="give only the message, in quotes"):
        harnest_in_process("run", "Hello", "there")


def test_attached_files_go_with_the_message(root, model, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    Path("notes.toml").write_text("a = 1")
    Path("empty.png").touch()
    model.script("Read.")

    harnest_in_process("run", root, "Read it", "--attach", "notes.toml")

    assert model.requests[0]["messages"][-1]["content"] == "Read it\n\nnotes.toml:\na = 1"
    with pytest.raises(HarnestError, match=r"empty\.png: A file is empty"):
        harnest_in_process("run", root, "Hi", "--attach", "empty.png")


def test_returned_files_are_saved_and_replace_nothing(tmp_path, model, monkeypatch):
    report = source("""
        from harnest.content import File

        @tool
        def report():
            'Write a report.'
            return File(data=b"a,b", name="../report.csv")
    """)
    root = write_project(tmp_path / "agent", "langgraph", {"tools/report.py": report})
    monkeypatch.chdir(tmp_path)
    Path("cut.png").write_bytes(PNG[:40])
    model.script(*[call("report"), "Done"] * 2)

    for _ in range(2):
        harnest_in_process("run", root, "Go")

    saved = {path.name: path.read_text() for path in Path("harnest-files").iterdir()}
    assert saved == {"report.csv": "a,b", "report-2.csv": "a,b"}
    with pytest.raises(HarnestError, match=r"cut\.png is cut off or damaged"):
        harnest_in_process("run", root, "Hi", "--attach", "cut.png")


def test_inside_a_project_a_lone_argument_is_the_message(root, model, monkeypatch):
    monkeypatch.chdir(root)
    message = "a//b " + "long " * 100

    assert harnest_in_process("run", message).stdout.strip() == f"You said: {message}".strip()


def test_a_session_goes_on_in_a_later_run(root, model):
    first = json.loads(harnest_in_process("run", root, "--output", "json", input="Héllo\r\n").stdout)
    second = harnest_in_process("run", root, "Again", "--session", first["sessionId"], "--output", "ndjson")

    assert re.fullmatch(r"local_[0-9a-f]+", first["sessionId"])
    assert (first["outputText"], first["result"], first["usage"]["totalTokens"]) == (
        "You said: Héllo",
        None,
        15,
    )
    *events, last = map(json.loads, second.stdout.splitlines())
    assert [line["sequence"] for line in (*events, last)] == list(range(len(events) + 1))
    assert "".join(line["event"].get("text", "") for line in events) == "You said: Again"
    assert (last["type"], last["response"].keys()) == ("agent.completed", first.keys())
    assert [message["content"] for message in model.requests[1]["messages"][1:]] == [
        "Héllo",
        "You said: Héllo",
        "Again",
    ]
    assert list((root / ".harnest/state").iterdir())


def test_an_agent_with_schemas_takes_and_gives_json(tmp_path, model):
    schemas = "from pydantic import BaseModel\nclass Sum(BaseModel):\n    total: int\n"
    root = write_project(
        tmp_path,
        "adk",
        {
            "agent.py": schemas.replace("Sum", "_Sum")
            + AGENT.replace("())", "(), input_schema=_Sum, output_schema=_Sum)")
        },
    )
    model.script({"total": 3})

    assert json.loads(harnest_in_process("run", root, '{"total": 2}').stdout) == {"total": 3}
    with pytest.raises(HarnestError, match=r"does not fit the agent's input\n.*total: "):
        harnest_in_process("run", root, '{"total": "many"}')


@pytest.mark.parametrize(
    ("arguments", "input", "cause"),
    [
        ([" \n"], None, "blank"),
        ([], "", "blank"),
        ([], b"caf\xe9", "not UTF-8"),
        ([], "x" * (4 * 2**20 + 1), "limit of 4 MiB"),
        (["Hi", "--session", "nope"], None, "no session 'nope'"),
    ],
    ids=["blank", "empty", "latin-1", "large", "session"],
)
def test_bad_input_cannot_run(root, model, arguments, input, cause):
    with pytest.raises(HarnestError, match=cause) as error:
        harnest_in_process("run", root, *arguments, input=input)

    assert error.value.exit_code == 2
    assert model.requests == []


def test_run_must_be_switched_on(root):
    (root / "config.yaml").write_text((root / "config.yaml").read_text().replace("true", "false"))

    with pytest.raises(HarnestError, match=r"spec\.interfaces\.cli"):
        harnest_in_process("run", root, "Hi")


def test_an_approval_fails_the_run_when_nobody_can_be_asked(root, model):
    model.script(call("refund", order="A1"))

    with pytest.raises(RunFailed, match="tool:refund needs approval"):
        harnest_in_process("run", root, "Refund it")


def test_the_process_beats_dotenv_which_beats_the_config(root, model, monkeypatch):
    config = (root / "config.yaml").read_text() + "  environment: {A: config, B: config, C: config}\n"
    show = 'import os\nfrom harnest.agent import tool\n@tool\ndef show():\n    "Show."\n    return " ".join(os.environ[n] for n in "ABC")\n'
    write_project(root, files={"config.yaml": config, ".env": "A=dotenv\nB=dotenv\n", "tools/show.py": show})
    monkeypatch.setenv("A", "process")
    model.script(call("show"))

    assert "process dotenv config" in harnest_in_process("run", root, "Show").stdout


def test_a_failed_turn_exits_1_with_its_cause_and_nothing_on_stdout(root, model):
    (root / "agent.py").write_text(f"import os\nos.system('echo from a child')\n{AGENT}")
    model.script(Failure(400, "No such model"))

    done = harnest("run", root, "Hi", "--output", "json")

    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("from a child\nharnest: The agent failed: ")
    assert "No such model" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_message_given_twice_is_refused(root):
    done = harnest("run", root, "Hi", input="Hello")

    assert (done.returncode, done.stderr) == (
        2,
        "harnest: give the message as an argument or on standard input, not both\n",
    )


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_the_agent_ends_with_the_tool_even_in_a_tool_that_hangs(root, model, number, code):
    hang = 'import os, pathlib, time\nfrom harnest.agent import tool\n@tool\ndef hang():\n    "Hang."\n    pathlib.Path("pid").write_text(str(os.getpid()))\n    time.sleep(600)\n'
    write_project(root, "langgraph", {"tools/hang.py": hang})
    model.script(call("hang"))

    with subprocess.Popen(
        [*HARNEST, "run", root, "Go"], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as tool:
        pid = eventually((root / "pid").read_text)
        tool.send_signal(number)
        assert tool.stderr.read().strip() == b"[tool] hang running"

    assert tool.returncode == code
    assert eventually(lambda: not is_running(pid))


def test_a_terminal_gets_a_chat_and_is_asked_for_approvals(root, model):
    model.script(call("refund", order="A1"), "Refunded.\x1b[2J", call("refund", order="A2"), "Goodbye.")
    terminal, far_end = pty.openpty()
    shown = bytearray()

    def answer(prompt, line):
        start = len(shown)
        while not shown[start:].endswith(prompt):
            shown.extend(os.read(terminal, 4096))
        os.write(terminal, line)

    with subprocess.Popen([*HARNEST, "run", root], stdin=far_end, stdout=far_end, stderr=far_end) as tool:
        os.close(far_end)
        for prompt, line in [
            ("> ", "One"),
            ("[y/N] ", "y"),
            ("> ", "Two"),
            ("[y/N] ", ""),
            ("> ", "ye\x01B"),
        ]:
            answer(prompt.encode(), f"{line}\n".encode())
        answer(b"> ", b"\x04")
    os.close(terminal)

    text = shown.decode()
    assert tool.returncode == 0
    assert 'tool:refund {"order": "A1"}' in text
    assert re.search(r"Refunded\..*the turn was denied.*Goodbye\.", text, re.DOTALL)
    assert "\x1b[2J" not in text
    assert model.requests[-1]["messages"][-1]["content"] == "Bye"  # Ctrl-A went to the start of the line
    assert text.count("[tool] refund completed") == 1


def test_a_tagged_tool_runs_only_with_its_permission_named(tmp_path, model):
    files = {
        "tools/wipe.py": source("@tool(permission='admin')\ndef wipe():\n    'Doc.'\n    return 'wiped'")
    }
    root = write_project(tmp_path, "langgraph", files)

    def answer(*options):
        model.script(call("wipe"))
        return harnest_in_process("run", root, "Wipe", *options).stdout

    assert "does not have the permission" in answer()
    assert answer("--permission", "admin") == "Result: wiped\n"
