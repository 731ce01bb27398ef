"""A server as it is deployed: behind a proxy's name, with keys, hooks and routes of its own."""

import pytest

from support.live import opened
from support.served import Served, calling, project

SITE = "https://app.test"
SETTINGS = {
    "live": True,
    "http": {"allowRemote": True, "allowedHosts": ["*.agents.test"], "allowedOrigins": [SITE]},
}
LIFECYCLE = """
from fastapi import APIRouter
from fastapi import Request as FastRequest
from litestar import Request, Response, Router, post

from harnest import lifecycle
from harnest.auth import AuthenticationError, AuthPrincipal
from harnest.http import HTTPCallRequest
from harnest.lib.marks import mark


@lifecycle.authenticate
async def by_cookie(connection, principal):
    match connection.cookies.get("who"):
        case "banned":
            raise AuthenticationError("Suspended", status_code=403)
        case "crash":
            raise KeyError("secret")
        case str(name):
            return AuthPrincipal(name)


@lifecycle.http.before
def steer(ctx, request):
    if request.path == "/teapot":
        return ctx.finish(Response({"user": ctx.user_id}, status_code=418))
    if request.path == "/.well-known/agent-card.json":
        return ctx.next(HTTPCallRequest("GET", "/sessions"))
    return ctx.next()


@lifecycle.http.after
def stamp(ctx, head):
    head.headers["x-seen"] = str(head.status_code)
    return ctx.next()


@lifecycle.http.on_error
def remember(ctx, error):
    mark(f"{ctx.path} {type(error).__name__}")


@lifecycle.http_routes
def on_litestar(invoker):
    @post("/ask", status_code=200)
    async def ask(request: Request, data: dict) -> dict:
        return await invoker.invoke(connection=request, input=data["q"], session_id=data.get("session"))

    return Router("/star", route_handlers=[ask])


@lifecycle.http_routes
def on_fastapi(invoker):
    router = APIRouter(prefix="/fast")

    @router.post("/ask")
    async def ask(request: FastRequest, data: dict):
        return await invoker.invoke(connection=request, input=data["q"], session_id=data.get("session"))

    return router
"""


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, model):
    folder = project(tmp_path_factory.mktemp("guarded"), "adk", {"lifecycle/edge.py": LIFECYCLE})
    with Served(folder, model, SETTINGS, HARNEST_API_KEYS="ana:ana-key,ben:ben-key") as server:
        yield server


@pytest.fixture
def ana(guarded):
    with guarded.client("ana-key") as client:
        yield client


@pytest.fixture
def ben(guarded):
    with guarded.client("ben-key") as client:
        yield client


def test_only_discovery_is_public(guarded, ana):
    document = ana.get("/openapi.json").json()
    routes = [(method, path) for path, operations in document["paths"].items() for method in operations]
    routes += [
        ("get", path)
        for path in ("/docs", "/redoc", "/openapi.json", "/openapi.yaml", "//sessions/", "/nowhere")
    ]
    assert {("post", "/star/ask"), ("post", "/fast/ask")} < set(routes)
    admitted = {
        path for method, path in routes if guarded.http.request(method, guarded.url + path).status_code != 401
    }
    assert admitted == {"/agent", "/healthz", "/readyz"}  # The hook sends the card's path to /sessions.

    refusal = guarded.http.get("/sessions", headers={"Authorization": "Bearer wrong"})
    assert (refusal.json(), refusal.headers["www-authenticate"]) == (
        {"detail": "Authentication required"},
        "Bearer",
    )


def test_no_route_shows_one_user_anothers_things(guarded, ana, ben):
    waits = [
        ana.post("/responses", json={"input": text}).json()
        for text in (
            calling("refund", amount=1, to="x"),
            calling("deploy", target="x"),
            calling("locate", precision="x"),
        )
    ]
    for waiting in waits:
        session, response, wait = waiting["sessionId"], waiting["id"], waiting["requiredAction"]["id"]
        attempts = [
            ben.get(f"/sessions/{session}"),
            ben.get(f"/sessions/{session}/messages"),
            ben.patch(f"/sessions/{session}", json={"stateDelta": {"a": 1}}),
            ben.delete(f"/sessions/{session}"),
            ben.post("/responses", json={"input": "hi", "sessionId": session}),
            ben.post("/star/ask", json={"q": "hi", "session": session}),
            ben.post("/fast/ask", json={"q": "hi", "session": session}),
            ben.post(f"/responses/{response}/cancel"),
            ben.post(f"/approvals/{wait}", json={"decision": "approve"}),
            ben.post(f"/client-tools/{wait}", json={"output": {"city": "Oslo"}}),
        ]
        with opened(guarded, additional_headers={"Authorization": "Bearer ben-key"}) as live:
            live.send("connect", sessionId=session)
            assert live.until("error")[0]["error"] == "Session not found"

        assert ben.post("/sessions", json={"id": session}).status_code == 201
        attempts.append(ben.get(f"/responses/{response}", params={"sessionId": session}))
        assert {attempt.status_code for attempt in attempts} == {404}
        assert ben.get(f"/sessions/{session}/messages").json()["messages"] == []
        assert ben.post("/responses", json={"input": "hi", "sessionId": session}).status_code == 200
        assert ana.get(f"/responses/{response}", params={"sessionId": session}).json() == waiting

    assert {session["userId"] for session in ben.get("/sessions").json()["sessions"]} == {"ben"}
    cursor = ana.get("/sessions", params={"limit": 1}).json()["nextCursor"]
    assert ben.get("/sessions", params={"cursor": cursor}).status_code == 400


@pytest.mark.parametrize(
    ("who", "status", "detail", "close"),
    [
        ("banned", 403, "Suspended", 4403),
        ("crash", 500, "Internal server error", 1011),
        (None, 401, "Authentication required", 4401),
    ],
)
def test_an_authenticate_hook_refuses_requests_and_sockets(guarded, who, status, detail, close):
    headers = {"Cookie": f"who={who}"} if who else {}
    reply = guarded.http.get("/sessions", headers=headers)
    assert (reply.status_code, reply.json()["detail"], reply.headers["x-seen"]) == (
        status,
        detail,
        str(status),
    )
    with opened(guarded, additional_headers=headers) as live:
        assert live.close_code() == close


def test_a_before_hook_can_answer_and_knows_the_user(guarded):
    reply = guarded.http.get("/teapot", headers={"Cookie": "who=cy"})
    assert (reply.status_code, reply.json(), reply.headers["x-seen"]) == (418, {"user": "cy"}, "418")


@pytest.mark.parametrize("path", ["/star/ask", "/fast/ask"])
def test_an_authored_route_runs_the_agent_as_its_caller(guarded, ana, path):
    response = ana.post(path, json={"q": "hello"}).json()
    assert response["outputText"] == "You said: hello"
    assert (
        ana.get(f"/responses/{response['id']}", params={"sessionId": response["sessionId"]}).json()
        == response
    )

    assert ana.post(path, json={"q": "x" * 2**20}).status_code == 413
    crash = ana.post(path, json={})
    assert (crash.status_code, crash.json()["detail"]) == (500, "Internal server error")
    assert crash.json()["errorId"] in guarded.log.read_text()
    assert f"{path} KeyError" in guarded.marks()


@pytest.mark.parametrize(
    ("host", "path", "status"),
    [
        ("eu.agents.test", "/sessions", 200),
        ("agents.test.evil.test", "/sessions", 403),
        ("pod-7:1907", "/readyz", 200),
    ],
)
def test_a_proxys_names_are_admitted_and_probes_need_none(ana, host, path, status):
    assert ana.get(path, headers={"Host": host}).status_code == status


def test_a_listed_origin_may_call_from_a_browser(guarded):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    preflight = guarded.http.options("/responses", headers={"Origin": SITE, **asking})
    assert preflight.is_success
    assert preflight.headers["access-control-allow-headers"] == "authorization"
    refusal = guarded.http.get("/sessions", headers={"Origin": SITE})
    assert (
        preflight.headers["access-control-allow-origin"]
        == refusal.headers["access-control-allow-origin"]
        == SITE
    )
    assert (
        guarded.http.options("/responses", headers={"Origin": f"{SITE}.evil.test", **asking}).status_code
        == 403
    )
