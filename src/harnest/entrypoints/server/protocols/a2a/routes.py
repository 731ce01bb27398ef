"""The SDK's endpoints, mounted at the paths of the card's interfaces."""

import logging
from collections import defaultdict
from collections.abc import Collection
from http import HTTPStatus
from typing import Any

from a2a.server.context import ServerCallContext
from a2a.server.routes import ServerCallContextBuilder, create_jsonrpc_routes, create_rest_routes
from litestar import route
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp
from starlette.exceptions import HTTPException as NoRoute
from starlette.requests import Request
from starlette.routing import BaseRoute, Route, Router

from harnest.entrypoints.server.authored import RESERVED
from harnest.entrypoints.server.protocols.a2a.card import card_fault, interfaces_of
from harnest.entrypoints.server.protocols.a2a.handler import A2aHandler, ErrorPastSdk
from harnest.entrypoints.server.protocols.common import ServedAgent
from harnest.entrypoints.server.protocols.json_rpc import let_streams_drain, refuse_call
from harnest.entrypoints.server.replies import ErrorFormat, Problem, json_reply
from harnest.entrypoints.server.request_bodies import TAKES_FILES

STATUS_NAMES = {
    429: "RESOURCE_EXHAUSTED",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}


def a2a_routes(agent: ServedAgent, taken: Collection[str]) -> list[HTTPRouteHandler]:
    let_streams_drain()
    for name in ("a2a.server", "a2a.compat", "a2a.utils.error_handlers"):
        # They would log callers' mistakes, with their text.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    legacy: dict[tuple[str, str], bool] = defaultdict(bool)
    for interface in interfaces_of(agent.application.plan.card):
        path = interface.path
        if path and (path.split("/")[1] in RESERVED or path in taken):
            raise card_fault(f"the path {path} is Harnest's own", "Use another, such as /a2a")
        legacy[interface.binding, path] |= interface.legacy
    handler = A2aHandler(agent)
    mounts = {"JSONRPC": _json_rpc, "HTTP+JSON": _rest}
    return [mounts[binding](handler, path, old) for (binding, path), old in legacy.items()]


def _json_rpc(handler: A2aHandler, path: str, legacy: bool) -> HTTPRouteHandler:
    routes = create_jsonrpc_routes(handler, path or "/", _Contexts(), enable_v0_3_compat=legacy)
    return _mount([*routes], [path or "/"], ["POST"], refuse_call)


def _rest(handler: A2aHandler, path: str, legacy: bool) -> HTTPRouteHandler:
    routes = create_rest_routes(handler, _Contexts(), enable_v0_3_compat=legacy, path_prefix=path)
    plain = [one for one in routes if isinstance(one, Route)]  # The last takes any path as a tenant's.
    paths = {one.path.partition("{")[0] + ("{rest:path}" if "{" in one.path else "") for one in plain}
    return _mount([*plain], sorted(paths), ["GET", "POST", "DELETE"], _refuse_rest)


def _mount(
    routes: list[BaseRoute], paths: list[str], methods: list[Any], refuse: ErrorFormat
) -> HTTPRouteHandler:
    router = Router(routes, redirect_slashes=False)

    async def serve(scope: Any, receive: Any, send: Any) -> None:
        try:
            await router({**scope, "path_params": {}, "app": router}, receive, send)
        except ErrorPastSdk as escalated:
            raise escalated.error from None
        except NoRoute as error:
            raise HTTPException(error.detail, status_code=error.status_code) from None

    @route(paths, http_method=methods, refuse=refuse, opt=TAKES_FILES)
    async def a2a() -> ASGIApp:
        return serve

    return a2a


class _Contexts(ServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        return ServerCallContext(state={"headers": dict(request.headers), "request": request})


def _refuse_rest(problem: Problem) -> ASGIApp:
    usual = "INTERNAL" if problem.status >= HTTPStatus.INTERNAL_SERVER_ERROR else "INVALID_ARGUMENT"
    error = {
        "code": problem.status,
        "status": STATUS_NAMES.get(problem.status, usual),
        "message": problem.message,
    }
    return json_reply({"error": error}, problem.status, problem.headers)
