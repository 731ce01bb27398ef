"""Who gets the Playground's routes, and from which of a server's processes."""

import json
import os
import signal
import sys

import httpx
import pytest

from support.commands import DEADLINE, harnest, serving
from support.evals import turn
from support.model_server import ModelServer
from support.projects import CONFIG, write_project
from support.served import Served, calling, obedient, project
from support.waiting import eventually

TRACES = "/_harnest/traces"
PRIVATE = {
    "/_harnest/usage": "GET",
    "/_harnest/traces": "GET",
    "/_harnest/traces/resp_1": "GET",
    "/_harnest/tools": "GET",
    "/_harnest/tools/run": "POST",
    "/_harnest/evals": "GET",
    "/_harnest/evals/run": "POST",
    "/_harnest/evals/cases": "POST",
    "/_harnest/evals/exports": "POST",
}
PID = '''
import os

from harnest.agent import tool

@tool
def pid(echo: str = "") -> int:
    """The process."""
    return os.getpid()
'''
PAYROLL = '''
from harnest.agent import tool

@tool(permission="payroll.read")
def payroll() -> str:
    """What everyone earns."""
    return "plenty"
'''
LOG_IN = """
import sys
from contextlib import asynccontextmanager

from harnest import lifecycle
from harnest.auth import AuthPrincipal

@lifecycle.authenticate
def log_in(connection, principal):
    name = connection.headers["authorization"].removeprefix("Bearer ")
    return AuthPrincipal(name, permissions=frozenset(["harnest.operator"] if name == "olga" else []))

@lifecycle.http.scope
@asynccontextmanager
async def around(context, request):
    yield
    print("left", request.path, "as", context.user_id, file=sys.stderr, flush=True)
"""
WITHOUT_NODE = """
import sys
from pathlib import Path
from harnest.adapters.bundled.built import BuiltAssets
from harnest.entrypoints.cli import harnest
from harnest.entrypoints.console.context import CommandContext
from harnest.entrypoints.console.process import run_command_line

application, folder = CommandContext(), Path(sys.argv.pop(1))
tool = application.container
tool.assets.override(BuiltAssets(tool.files(), tool.progress(), package=folder / "harnest", cache=folder))
tool.python.override(sys.executable)
run_command_line(harnest, obj=application)
"""


@pytest.fixture(scope="module")
def model():
    with ModelServer(obedient) as model:
        yield model


def agent(folder, server="{}", files=None):
    config = CONFIG.format(framework="langgraph", mode="managed") + f"server: {server}\n"
    return project(folder, "langgraph", {"config.yaml": config, "tools/pid.py": PID, **(files or {})})


def client(server, key=None):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.Client(base_url=server.url, headers=headers, timeout=DEADLINE, trust_env=False, verify=False)


def statuses(http):
    return {http.request(method, path, json={}).status_code for path, method in PRIVATE.items()}


def pid_of(response):
    return int(response["outputText"].removeprefix("Result: "))


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, model):
    slow = {"evalId": "held", "conversation": [turn(calling("block", name="eval"), "Result: released")]}
    files = {"evals/slow.evalset.json": json.dumps({"eval_set_id": "slow", "eval_cases": [slow]})}
    root = agent(tmp_path_factory.mktemp("agent"), files=files | {"tools/payroll.py": PAYROLL})
    variables = {"HARNEST_API_KEYS": "ana:key-of-ana,ben:key-of-ben", "SHOP_SECRET": "open-sesame"}
    with serving("serve", root, env=model.environment | variables) as server:
        server.root = root
        yield server


def test_the_page_is_public_and_all_else_is_its_users_own(guarded):
    with (
        client(guarded) as nobody,
        client(guarded, "key-of-ana") as ana,
        client(guarded, "key-of-ben") as ben,
    ):
        assert "frame-ancestors 'none'" in nobody.get("/").headers["content-security-policy"]
        assert nobody.get("/_harnest/playground/main.js").status_code == 200
        assert statuses(nobody) == {401}

        response = ana.post("/responses", json={"input": calling("pid", echo="open-sesame")}).json()
        trace = ana.get(f"/_harnest/traces/{response['id']}")
        assert [step["kind"] for step in trace.json()["steps"]] == ["model", "tool", "model"]
        assert trace.json()["usage"].items() >= response["usage"].items()
        assert trace.json()["steps"][1]["details"]["Arguments"] == '{"echo": "***"}'
        assert "open-sesame" not in trace.text
        assert ana.get("/_harnest/traces", params={"sessionId": "other"}).json() == {"traces": []}

        assert ben.get("/_harnest/traces", params={"userId": "ana"}).json() == {"traces": []}
        assert not any(bar["runs"] for bar in ben.get("/_harnest/usage").json()["bars"])
        assert ben.get(f"/_harnest/traces/{response['id']}").status_code == 404
        case = {"sessionId": response["sessionId"], "suiteId": "slow", "caseId": "hers"}
        assert ben.post("/_harnest/evals/cases", json=case).status_code == 404


def test_a_trace_tells_how_a_turn_ended_after_its_last_step(guarded):
    with client(guarded, "key-of-ana") as ana:
        wait = ana.post("/responses", json={"input": calling("refund", amount=1, to="x")}).json()
        ana.post(f"/approvals/{wait['requiredAction']['id']}", json={"decision": "deny"})
        ana.post("/responses", json={"input": "silence"})
        silent, denied = ana.get("/_harnest/traces").json()["traces"][:2]

    assert (silent["status"], denied["status"]) == ("failed", "denied")
    assert silent["reason"] == "no_output"


def test_one_eval_runs_at_a_time_and_a_disconnect_stops_it(guarded):
    marks, run = guarded.root / "marks.txt", {"suiteId": "slow"}
    with client(guarded, "key-of-ana") as ana:
        assert "slow" in ana.post("/_harnest/evals/run", json={"suiteId": "slwo"}).json()["detail"]
        with ana.stream("POST", "/_harnest/evals/run", json=run):
            eventually(lambda: "eval" in marks.read_text())
            assert ana.post("/_harnest/evals/run", json=run).status_code == 409
        eventually(lambda: ana.post("/_harnest/evals/run", json={"suiteId": "?"}).status_code == 400)
        marks.write_text("release eval\n")

        assert '"passed":true' in ana.post("/_harnest/evals/run", json=run).text
        assert "eval" not in [trace["transport"] for trace in ana.get("/_harnest/traces").json()["traces"]]

        (guarded.root / "evals/bad.evalset.json").write_text("{")
        assert "evals/bad.evalset.json:1" in ana.get("/_harnest/evals").json()["problems"][0]["text"]
        assert "evals/bad.evalset.json:1" in ana.post("/_harnest/evals/run", json=run).json()["detail"]


def test_a_remote_server_has_only_the_chat(tmp_path, model):
    root = agent(tmp_path, "{auth: none, http: {allowRemote: true, allowedHosts: [agent.example.com]}}")
    with serving("serve", root, env=model.environment) as server, client(server) as http:
        assert (http.get("/").status_code, http.get("/_harnest/agent").json()["local"]) == (200, False)
        assert statuses(http) == {404}
        assert http.get("/metrics").status_code == 403


def test_an_artifact_shows_everyones_runs_to_an_operator_alone(tmp_path, model):
    server = "server: {operatorPages: true, metrics: operators}"
    files = {"config.yaml": CONFIG.format(framework="langgraph", mode="managed") + server}
    root = write_project(tmp_path / "agent", "langgraph", files | {"lifecycle/log_in.py": LOG_IN})
    assert harnest("compile", root, "--output", tmp_path / "built").returncode == 0
    variables = model.environment | {"HARNEST_STATE_DIR": str(tmp_path / "state")}
    program = [sys.executable, tmp_path / "built/harnest-agent"]
    with (
        serving("serve", env=variables, program=program) as server,
        client(server, "ana") as ana,
        client(server, "olga") as olga,
    ):
        response = ana.post("/responses", json={"input": "hello"})
        id = response.json()["id"]
        assert ana.get("/_harnest/playground/main.js").status_code == 200
        for path in (TRACES, f"{TRACES}/{id}", "/_harnest/usage", "/metrics"):
            assert (ana.get(path).status_code, olga.get(path).status_code) == (403, 200)
        assert [each["userId"] for each in olga.get(TRACES).json()["traces"]] == ["ana"]
        assert olga.get("/_harnest/evals").status_code == 404
        assert 'harnest_input_tokens_total{model="openai/test-model"} 10\n' in olga.get("/metrics").text
        assert id in harnest("runs", "list", env=variables, program=program).stdout
        eventually(lambda: "left /responses as ana" in server.log)


def test_it_can_be_turned_off(tmp_path, model):
    root = agent(tmp_path, '{playground: {enabled: "${PLAY}"}}')
    with serving("serve", root, env=model.environment | {"PLAY": "false"}) as server, client(server) as http:
        assert {http.get("/").status_code, *statuses(http)} == {404}


def test_a_server_that_is_given_no_pages_as_in_an_artifact_has_none_of_it(tmp_path, model):
    with Served(agent(tmp_path / "agent"), model) as server:
        assert {server.http.get("/").status_code, *statuses(server.http)} == {404}


def test_with_no_node_the_agent_is_served_and_the_page_says_what_to_install(tmp_path, model):
    (tmp_path / "installed/harnest/_built/sources/web").mkdir(parents=True)
    (tmp_path / "installed/harnest/_built/sources/web/package.json").write_text("{}")
    program = [sys.executable, "-c", WITHOUT_NODE, tmp_path / "installed"]
    variables = model.environment | {"PATH": str(tmp_path)}
    with serving("serve", agent(tmp_path / "agent"), env=variables, program=program) as server:
        assert server.respond("hi")["outputText"] == "You said: hi"
        assert "Install Node.js" in server.log
        assert "Install Node.js" in httpx.get(server.url, trust_env=False).text


def test_a_turn_that_two_workers_ran_is_one_trace_and_both_give_the_same_metrics(tmp_path, model):
    variables = model.environment
    with serving("serve", agent(tmp_path / "agent"), "--workers", 2, env=variables) as server:
        first = pid_of(server.respond(calling("pid")))
        second = eventually(lambda: {pid_of(server.respond(calling("pid")))} - {first}).pop()

        def without(pid, request):
            os.kill(pid, signal.SIGSTOP)
            try:
                return request()
            finally:
                os.kill(pid, signal.SIGCONT)

        def kinds():
            return [step["kind"] for step in server.request(f"/_harnest/traces/{wait['id']}")["steps"]]

        wait = without(first, lambda: server.respond(calling("refund", amount=1, to="x")))
        approval = f"/approvals/{wait['requiredAction']['id']}"
        without(second, lambda: server.request(approval, {"decision": "approve"}))
        for pid in (first, second):
            eventually(lambda pid=pid: without(pid, kinds) == ["model", "wait", "tool", "model"])
            metrics = without(pid, lambda: httpx.get(f"{server.url}/metrics", trust_env=False).text)
            assert (
                f'harnest_turns_total{{status="completed"}} {len(server.request(TRACES)["traces"])}\n'
                in metrics
            )


def test_traces_outlive_a_reload(tmp_path, model):
    root = agent(tmp_path)
    with serving("serve", root, "--reload", env=model.environment) as server:
        before = server.respond(calling("pid"))
        (root / "instructions.md").write_text("Be kind.\n")
        eventually(lambda: "Reloaded" in server.log)
        eventually(lambda: pid_of(server.respond(calling("pid"))) != pid_of(before))

        trace = eventually(lambda: server.request(f"/_harnest/traces/{before['id']}"))
        assert trace["build"] != server.request(TRACES)["traces"][0]["build"]


def test_a_tool_is_tried_in_a_session_and_no_model_hears_of_it(guarded, model):
    with client(guarded, "key-of-ana") as ana, client(guarded, "key-of-ben") as ben:
        tools = {each["name"]: each for each in ana.get("/_harnest/tools").json()["tools"]}
        assert tools["note"]["parameters"]["required"] == ["text"]
        call = {"agent": tools["note"]["agent"], "tool": "note", "arguments": {"text": "tried alone"}}
        tried = ana.post("/_harnest/tools/run", json=call).json()
        assert tried["result"] == {"noted": "tried alone"}
        call["sessionId"] = tried["sessionId"]
        assert ben.post("/_harnest/tools/run", json=call).status_code == 404
        missing = ana.post("/_harnest/tools/run", json=call | {"tool": "nope"}).json()
        assert "no tool named 'nope'" in missing["result"]["error"]

        ana.post("/responses", json={"input": "hello", "sessionId": tried["sessionId"]}).raise_for_status()
        assert "tried alone" not in str(model.requests)


def test_a_tool_is_not_tried_without_its_permission(guarded):
    with client(guarded, "key-of-ana") as ana:
        (tool,) = (each for each in ana.get("/_harnest/tools").json()["tools"] if each["name"] == "payroll")
        call = {"agent": tool["agent"], "tool": "payroll", "arguments": {}}
        assert (
            "does not have the permission"
            in ana.post("/_harnest/tools/run", json=call).json()["result"]["error"]
        )


def test_a_tried_tool_enters_no_eval_case(guarded):
    with client(guarded, "key-of-ana") as ana:
        session = {"sessionId": ana.post("/responses", json={"input": "hello"}).json()["sessionId"]}
        owner = ana.get("/_harnest/tools").json()["tools"][0]["agent"]
        call = {"agent": owner, "tool": "note", "arguments": {"text": "tried alone"}}
        tried = ana.post("/_harnest/tools/run", json=call | session).json()

        saved = ana.post("/_harnest/evals/cases", json=session | {"suiteId": "tried", "caseId": "chat"})
        exported = ana.post("/_harnest/evals/exports", json={"runId": tried["id"], "suiteId": "tried"})

    file = guarded.root / saved.json()["path"]
    text = file.read_text()
    file.unlink()
    assert "tried alone" not in text
    assert (exported.status_code, "tried one tool" in exported.text) == (400, True), exported.text
