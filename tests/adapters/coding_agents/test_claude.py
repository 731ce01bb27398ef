"""The real SDK and its bundled program, against a scripted Messages server.

Each run has an empty home, a cleared environment, a made-up key and non-essential traffic turned off.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import uuid
from collections import deque
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from harnest.domain.models.scripted import Call, call
from support.commands import is_running
from support.harness import KEY, STATUS, STATUS_ID, account, cart_page, mirror_node, serving, shop
from support.waiting import eventually


def stream_of(step, model):
    """One reply as the Messages API streams it."""
    usage = {"input_tokens": 10_000, "output_tokens": 1000}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    yield "message_start", {"message": message | {"content": [], "usage": usage}}
    for index, part in enumerate(step if isinstance(step, list) else [step]):
        if isinstance(part, Call):
            block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": part.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": part.arguments}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        yield "content_block_start", {"index": index, "content_block": block}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    stop_reason = "end_turn" if isinstance(step, str) else "tool_use"
    yield "message_delta", {"delta": {"stop_reason": stop_reason}, "usage": usage}
    yield "message_stop", {}


@contextmanager
def shared_folder():
    """pytest's own folders are closed to other users."""
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder).resolve()


@pytest.fixture(scope="module")
def harness():
    if os.geteuid():
        yield [sys.executable, "-m", "harnest", "harness"]
        return
    with shared_folder() as folder:
        program = shutil.copy(files("claude_agent_sdk") / "_bundled/claude", folder)
        yield [sys.executable, "-P", files("support") / "unprivileged_claude.py", program]


@pytest.fixture
def repo():
    with shared_folder() as folder:
        yield shop(folder)


@contextmanager
def running(harness, repo, steps, *options, environment=None):
    """`harness run`, and the requests that its model has had so far."""
    script, requests = deque(steps), []

    def respond(path, body):
        if path.partition("?")[0] != "/v1/messages":
            return 404, "application/json", b"{}"
        requests.append(request := json.loads(body))
        events = (
            f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"
            for kind, data in stream_of(script.popleft() if script else "Nothing to add.", request["model"])
        )
        return 200, "text/event-stream", "".join(events).encode()

    home = repo.root.parent / "home"
    home.mkdir()
    home.chmod(0o777)
    with serving(respond) as url:
        variables = repo.environment | {
            "HOME": str(home),
            "CLAUDE_CODE_TMPDIR": str(home),
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "sk-ant-made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        command = [*harness, "run", "--spec", "specs/cart.md", *options]
        with subprocess.Popen(command, cwd=repo.root, env=variables | (environment or {})) as process:
            try:
                yield process, requests
            finally:
                process.terminate()


def writes(path, value):
    return call("Write", file_path=path, content=json.dumps(value))


def tools_of(request):
    return {tool["name"] for tool in request["tools"]}


def results_in(request):
    blocks = [block for message in request["messages"] for block in message["content"]]
    return [
        str(block["content"])
        for block in blocks
        if isinstance(block, dict) and block["type"] == "tool_result"
    ]


def plugin(repo, manifest):
    repo.write(
        {
            "../plugins/ledger/.claude-plugin/plugin.json": manifest,
            "../plugins/ledger/skills/topics/SKILL.md": "---\nname: topics\ndescription: Topics.\n---\nUse them.",
        }
    )
    return {"HEDERA_SKILLS_DIR": str(repo.root.parent / "plugins")}


NO_CHECKLIST = [writes("checklist.json", []), "Written."]


def test_claude_derives_builds_repairs_and_judges_within_its_guards(harness, repo):
    entry = {"id": STATUS_ID, "after": "200", "holds": True, "evidence": ["01-open-cart.txt"]}
    steps = [
        *(writes("checklist.json", [STATUS]), "Written."),
        [
            call("Write", file_path=".env", content="A=1"),
            call("Bash", command="git push --force"),
            call("Bash", command="exit 7"),
            call("Bash", command="echo key=$HEDERA_OPERATOR_KEY.; echo TODO > pages/cart.html"),
        ],
        "Built.",
        *(call("Bash", command=f"cat > pages/cart.html <<'END'\n{cart_page()}\nEND"), "Repaired."),
        [
            call("Read", file_path=str(repo.root / "app.py")),
            call("Bash", command=f"cat {repo.root}/app.py", dangerouslyDisableSandbox=True),
            call("Bash", command="cat spec.md"),
            call("mcp__harness__open_page", path="/cart"),
        ],
        *(writes("verdict.json", {"pass": True, "verified": [entry]}), "Judged."),
    ]
    with mirror_node({"accounts/0.0.1234": account(10**10)}) as mirror:
        hedera = {"HEDERA_MIRROR_NODE": mirror, "HEDERA_OPERATOR_ID": "0.0.1234", "HEDERA_OPERATOR_KEY": KEY}
        hedera |= plugin(repo, '{"name": "ledger"}')
        with running(harness, repo, steps, "--judge-model=haiku", environment=hedera) as (process, requests):
            assert process.wait() == 0

    ran = repo.latest()
    repo.assert_given_back()
    deriving, building, repairing, judging = (requests[place] for place in (0, 3, 4, 7))
    assert tools_of(deriving) & {"Write", "Read", "Bash"} == {"Write"}
    dotenv, push, failing, echo = results_in(building)
    assert "Dotenv files are the user's" in dotenv and "never forces a push" in push
    assert (failing, echo) == ("Exit code 7", "key=.")
    assert "ledger:topics" in ran.result["skills"]
    assert results_in(repairing) == results_in(building), "the session was resumed"
    assert "sonnet" in building["model"] and "haiku" in judging["model"]
    assert "outside your folder" in results_in(judging)[0]
    assert "socketserver" not in json.dumps(judging), "the judge saw the source"
    assert 'heading "Your cart"' in results_in(judging)[-1]
    first, second = ran.events("generate:finished")
    assert (first["toolCalls"], second["toolCalls"]) == (4, 1)
    assert first["costUsd"] == pytest.approx(second["costUsd"]) and first["costUsd"] > 0
    assert KEY not in json.dumps(requests)


def test_claude_stops_at_the_spending_limit(harness, repo):
    idle = [call("Bash", command="true")]
    unfinished = [call("Bash", command="echo TODO > pages/cart.html"), *idle * 3, "Built."]
    with running(harness, repo, [*NO_CHECKLIST, *unfinished, *idle * 40], "--max-spend=0.3") as (process, _):
        assert process.wait() == 1

    ran = repo.latest()
    assert ran.result["reason"].startswith("The builder reached --max-spend")
    first, second = (event["costUsd"] for event in ran.events("generate:finished"))
    assert 0 < first < 0.3 <= round(second, 6) < 0.4, "each call has the whole limit to itself"


def test_claude_stops_at_the_turn_limit(harness, repo):
    with running(harness, repo, [writes("notes.json", number) for number in range(20)]) as (process, _):
        assert process.wait() == 1

    assert "sonnet used up its 8 turns" in repo.latest().result["reason"]


def test_a_plugin_that_does_not_load_stops_the_run(harness, repo):
    with running(harness, repo, NO_CHECKLIST, environment=plugin(repo, "{")) as (process, _):
        assert process.wait() == 2

    assert "A skill plugin did not load" in repo.latest().result["reason"]


def test_an_interrupt_ends_claude_and_its_commands(harness, repo):
    pids = repo.root / "pages/pids"
    steps = [
        *NO_CHECKLIST,
        call("Bash", command="nohup sleep 600 >/dev/null 2>&1 & echo $! > pages/first"),
        call("Bash", command="echo $$ $PPID $(cat pages/first) > pages/pids; sleep 600"),
    ]
    with running(harness, repo, steps) as (process, _):
        started = eventually(lambda: pids.exists() and re.findall(r"\d+", pids.read_text()))
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 130

    eventually(lambda: not any(map(is_running, started)), 20)
    assert repo.subjects(repo.latest().result["branch"]) == ["harness: cancelled"]
    repo.assert_given_back()


def test_claude_and_its_command_do_not_outlive_a_killed_run(harness, repo):
    pids = repo.root / "pages/pids"
    steps = [*NO_CHECKLIST, call("Bash", command="echo $$ $PPID > pages/pids; sleep 600")]
    with running(harness, repo, steps) as (process, _):
        started = eventually(lambda: pids.exists() and re.findall(r"\d+", pids.read_text()))
        process.kill()
        process.wait()
        eventually(lambda: not any(map(is_running, started)), 30)
