"""The files that wrap an imported agent."""

AGENT = """\
from harnest.agent import Agent
from $module import $symbol as _native

root_agent = Agent.advanced(_native)
"""

YAML_AGENT = """\
from importlib.resources import files

from google.adk.agents.config_agent_utils import from_config
from harnest.agent import Agent

root_agent = Agent.advanced(from_config(str(files("$module") / "root_agent.yaml")))
"""

ADAPTED_AGENT = '''\
import json

from harnest.agent import Agent
from $module import $symbol as _native


def _graph_input(text, state):
    """A JSON object is the graph's whole input. Any other message fills one field."""
    try:
        given = json.loads(text)
    except ValueError:
        given = None
    return given if isinstance(given, dict) else {"$field": text}


root_agent = Agent.advanced(_native, input_adapter=_graph_input)
'''

LOGIN = '''\
import inspect
from types import SimpleNamespace

import httpx
from harnest import lifecycle
from harnest.auth import AuthenticationError, AuthPrincipal
from $module import $symbol as _auth

if _auth._handlers or _auth._global_handlers:
    raise RuntimeError(
        "Harnest does not run the @auth.on handlers of $module. It keeps each user to their own threads "
        "and store. Put any other rule of theirs in `login` below, then delete this check."
    )


@lifecycle.authenticate
async def login(connection, principal):
    """Ask the function that langgraph.json's `auth` names who is calling."""
    if principal:  # Harnest's own keys or tokens have named the caller.
        return principal
    handler = _auth._authenticate_handler
    headers = httpx.Headers(dict(connection.headers))
    request = {"method": connection.method, "query_params": dict(connection.query), "path_params": {}}
    offered = request | {
        "request": SimpleNamespace(headers=headers, cookies=connection.cookies, **request),
        "headers": {name.lower(): value for name, value in headers.raw},
        "authorization": headers.get("authorization"),
        "path": connection.path,
    }
    try:
        user = handler(**{name: offered[name] for name in inspect.signature(handler).parameters})
        user = await user if inspect.isawaitable(user) else user
    except Exception as error:
        if isinstance(error, AssertionError) or hasattr(error, "status_code"):
            status = 403 if getattr(error, "status_code", None) == 403 else 401
            raise AuthenticationError(status_code=status) from error
        raise
    if isinstance(user, str):
        return AuthPrincipal(user)
    field = user.get if isinstance(user, dict) else lambda name, default: getattr(user, name, default)
    if not (field("identity", None) and field("is_authenticated", True)):
        raise AuthenticationError()
    return AuthPrincipal(field("identity", None), permissions=field("permissions", ()))
'''

INSTRUCTIONS = "This agent's instructions are in its own code, under src/.\n"

UNIT_TEST = """\
def test_the_agent_loads(agent):
    assert agent.name
"""

SMOKE_TEST = """\
def test_the_agent_takes_a_turn(smoke):
    assert smoke.respond("Hello")["status"] in ("completed", "requires_action")
"""
