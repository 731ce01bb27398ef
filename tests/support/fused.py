"""A strict stand-in for a Fused Engine, on loopback. It follows Fused's published interface and is not Fused.

A request that a careful client would never send is refused and kept in `faults`, which fails the `with` block.
`fail_next(step, answer)` scripts a failure: an `(status, body)` pair, DROP or STALL.
"""

import hashlib
import json
import re
import secrets
import threading
import uuid
from base64 import b64decode, urlsafe_b64encode
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

from graphql import GraphQLError, build_schema, execute_sync, parse, validate

from support.loopback import LoopbackServer

DROP, STALL = "do the work, then drop the connection", "do the work, then never answer"
SCOPES = [
    *("app.mcp.read", "app.mcp.create", "app.mcp.manage", "app.mcp.tokens.manage"),
    *("service.read", "service.consume", "workspace.read", "bucket.use", "catalogue.read"),
]
ENGINE_SCHEMA = build_schema("""
scalar EngineJSON
enum AppSelectorResourceType { BUCKET }
type Urls { streamable_http: String, versioned_streamable_http: String }
type Server { id: ID, name: String, version: String, active: Boolean, stable: Boolean, created_at: String, transport_urls: Urls }
type Servers { total: Int, items: [Server] }
type Reference { id: ID, kind: String }
type Enabled { version: String, status: String }
type Service { service_id: ID, service_slug: String, service_name: String, version: String, service_version_id: ID, enabled_versions: [Enabled] }
type Selector { resource_id: ID, display_name: String }
type Selectors { total: Int, items: [Selector] }
type Team { id: ID, name: String, slug: String }
type Teams { total: Int, items: [Team] }
type Query {
  mcpServers(limit: Int = 10, offset: Int = 0): Servers
  appFamilyReference(reference: String!, kind: String): Reference
  workspaceServices(names: [String]): [Service]
  appBuildSelectors(resource_type: AppSelectorResourceType!, owner_team_id: ID, search: String, limit: Int, offset: Int): Selectors
  appOwningTeams(search: String, limit: Int, offset: Int): Teams
}
type Mutation { deployMcpServer(config: EngineJSON!, owner_team: String): Server }
""")
CATALOGUE_SCHEMA = build_schema("""
type Operation { id: ID, name: String, method: String, path: String }
type Query { serviceOperations(serviceId: String!, version: String!): [Operation] }
""")
SERVICES = {
    "shop": (
        "Shop",
        ["v2", "v1"],
        {
            "getOrder": "GET /orders/{id}",
            "listOrders": "GET /orders",
            "refundOrder": "POST /orders/{id}/refund",
        },
    ),
    "chat": ("Team chat", ["v1"], {"postMessage": "POST /messages", "listChannels": "GET /channels"}),
}
BUCKETS = {None: ["default", "staging"], "support": ["support-desk"]}
MCP_TOOLS = {"search_docs": "Find an operation and its parameters.", "execute": "Call an operation."}


class Refused(Exception):
    def __init__(self, status, code):
        self.answer = (
            status,
            {"error": {"code": code, "message": code.replace("_", " "), "retryable": False}},
        )


class Fused:
    def __init__(self, *, scopes=SCOPES, token_seconds=900):
        self.scopes, self.token_seconds = scopes, token_seconds
        self.denies_sign_in = False
        self.clients, self.codes, self.access, self.refresh = {}, {}, set(), {}
        self.servers, self.families, self.tokens = {}, {}, {}
        self.steps, self.faults, self.tool_calls, self.issued = [], [], [], []
        self._failures = {}
        self.stopped = threading.Event()
        self._http = LoopbackServer(_Handler, self)
        self.url = self._http.url

    def __enter__(self):
        self._http.__enter__()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self._http.__exit__()
        assert not self.faults, f"The Engine refused: {self.faults}"

    def fail_next(self, step, answer):
        self._failures[step] = answer

    def add_server(self, name, version="1.0.0", *, active=True, config=None):
        id, family = str(uuid.uuid4()), self.families.setdefault(name, str(uuid.uuid4()))
        urls = {
            "streamable_http": f"{self.url}/mcp/{family}",
            "versioned_streamable_http": f"{self.url}/mcp/{id}",
        }
        row = {
            "id": id,
            "name": name,
            "version": version,
            "active": active,
            "transport_urls": urls,
            "config": config,
        }
        return self.servers.setdefault((name, version), row)

    def answer(self, method, target, headers, content):
        path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        try:
            step, work = self._route(method, path, query, headers, content)
            self.steps.append(step)
            failure = self._failures.pop(step, None)
            if isinstance(failure, tuple):
                return failure
            answer = work()
            return failure or answer
        except Refused as refusal:
            return refusal.answer
        except (AssertionError, KeyError, ValueError, GraphQLError) as error:
            self.faults.append(f"{method} {path}: {error!r}")
            return 400, {"error": "invalid_request"}

    def _route(self, method, path, query, headers, content):
        if path.startswith("/mcp/"):
            return "mcp", lambda: self._mcp(method, path, headers, content)
        if path.startswith("/oauth/"):
            assert len(content) <= 8192
        match method, path:
            case "GET", "/.well-known/oauth-authorization-server":
                return "discover", self._discover
            case "POST", "/oauth/register":
                assert "Authorization" not in headers
                return "register", lambda: self._register(_json(headers, content))
            case "GET", "/oauth/authorize":
                return "authorize", lambda: self._authorize(query)
            case "POST", "/oauth/token" | "/oauth/revoke":
                assert headers.get_content_type() == "application/x-www-form-urlencoded"
                form = dict(parse_qsl(content.decode()))
                work = self._revoke if path == "/oauth/revoke" else self._grant
                return form.get("grant_type", "revoke"), lambda: work(self._client(headers), form)
            case "POST", "/engine/graphql" | "/graphql":
                self._authenticate(headers)
                schema, body = (
                    (CATALOGUE_SCHEMA if path == "/graphql" else ENGINE_SCHEMA),
                    _json(headers, content),
                )
                document = parse(body["query"])
                assert not (errors := validate(schema, document)), errors
                field = document.definitions[0].selection_set.selections[0].name.value
                return field, lambda: self._graphql(schema, document, body["variables"])
            case "POST", "/workspace/app-tokens":
                self._authenticate(headers)
                return "token", lambda: self._issue(query["app_family_id"], _json(headers, content))
        raise Refused(404, "not_found")

    def _graphql(self, schema, document, variables):
        result = execute_sync(schema, document, _Resolvers(self), variable_values=variables)
        for error in result.errors or ():
            assert error.message == "app_version_immutable", error.original_error or error
        return 200, result.formatted

    def _secret(self, prefix):
        self.issued.append(prefix + secrets.token_urlsafe(24))
        return self.issued[-1]

    def _discover(self):
        paths = {
            "authorization_endpoint": "authorize",
            "token_endpoint": "token",
            "revocation_endpoint": "revoke",
        }
        endpoints = {name: f"{self.url}/oauth/{path}" for name, path in paths.items()}
        return 200, {"issuer": self.url, "scopes_supported": self.scopes, **endpoints}

    def _register(self, body):
        assert set(body) == {"name", "redirect_uri", "scopes"}
        assert re.fullmatch(r"http://(localhost|127\.0\.0\.1):\d+/fused/oauth/callback", body["redirect_uri"])
        assert len(self.clients) < 10
        client = {
            "client_id": f"foc_{secrets.token_hex(12)}",
            "client_secret": self._secret("fos_"),
            "client_id_expires_at": _in(3600),
        }
        self.clients[client["client_id"]] = client | body
        return 201, client

    def _authorize(self, query):
        client = self.clients[query["client_id"]]
        assert (query["response_type"], query["code_challenge_method"]) == ("code", "S256")
        assert query["redirect_uri"] == client["redirect_uri"]
        if not set(query["scope"].split(" ")) <= set(self.scopes) & set(client["scopes"]):
            result = {"error": "invalid_scope"}
        elif self.denies_sign_in:
            result = {"error": "access_denied"}
        else:
            result = {"code": secrets.token_hex(16)}
            self.codes[result["code"]] = query
        return 302, f"{client['redirect_uri']}?{urlencode(result | {'state': query['state']})}"

    def _client(self, headers):
        id, _, secret = b64decode(headers["Authorization"].removeprefix("Basic ")).decode().partition(":")
        assert self.clients[id]["client_secret"] == secret
        return id

    def _grant(self, client, form):
        if form["grant_type"] == "refresh_token":
            if form["refresh_token"] not in self.refresh:
                return 400, {"error": "invalid_grant"}
            self.access.discard(self.refresh.pop(form["refresh_token"]))
        else:
            assert form["grant_type"] == "authorization_code"
            asked = self.codes.pop(form["code"])
            challenge = (
                urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
                .rstrip(b"=")
                .decode()
            )
            assert 43 <= len(form["code_verifier"]) <= 128
            assert (asked["client_id"], asked["redirect_uri"], asked["code_challenge"]) == (
                client,
                form["redirect_uri"],
                challenge,
            )
        access, refresh = self._secret("foat_"), self._secret("fort_")
        self.access.add(access)
        self.refresh[refresh] = access
        return 200, {
            "access_token": access,
            "refresh_token": refresh,
            "token_type": "Bearer",
            "expires_in": self.token_seconds,
            "scope": " ".join(self.scopes),
        }

    def _revoke(self, client, form):
        self.access -= {form["token"], self.refresh.pop(form["token"], None)}
        return 200, ""

    def _authenticate(self, headers):
        if headers.get("Authorization", "").removeprefix("Bearer ") not in self.access:
            raise Refused(401, "authentication_required")

    def _issue(self, family, body):
        assert family in self.families.values(), "a token is for a family, not a version"
        assert re.fullmatch(r"studio-[0-9a-f]{12}", body["name"])
        assert set(body) <= {"name", "expires_in", "allow"}
        token = self._secret("")
        self.tokens[token] = {"app_family_id": family, "expires_at": _in(body["expires_in"]), **body}
        return 200, self.tokens[token] | {"id": str(uuid.uuid4()), "token": token}

    def _mcp(self, method, path, headers, content):
        server = next((row for row in self.servers.values() if path == f"/mcp/{row['id']}"), None)
        token = self.tokens.get(headers.get("Authorization", "").removeprefix("Bearer "))
        if not (server and token and token["app_family_id"] == self.families[server["name"]]):
            raise Refused(401, "authentication_required")
        if method != "POST":
            return 405, ""
        request = json.loads(content)
        match request["method"]:
            case "initialize":
                result = {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": server["name"], "version": server["version"]},
                }
            case "tools/list":
                result = {
                    "tools": [
                        {"name": name, "description": text, "inputSchema": {"type": "object"}}
                        for name, text in MCP_TOOLS.items()
                    ]
                }
            case "tools/call":
                self.tool_calls.append((request["params"]["name"], request["params"]["arguments"]))
                result = {"content": [{"type": "text", "text": "Order 42 has shipped"}]}
            case _:
                return (400, "Missing session ID") if "id" in request else (202, "")
        return 200, {"jsonrpc": "2.0", "id": request["id"], "result": result}


class _Resolvers:
    def __init__(self, engine):
        self._engine = engine

    def mcpServers(self, info, limit, offset):
        return _page(list(self._engine.servers.values()), limit, offset)

    def appFamilyReference(self, info, reference, kind):
        assert kind == "mcp"
        return {"id": self._engine.families[reference], "kind": kind}

    def workspaceServices(self, info):
        return [
            {
                "service_id": f"id-of-{slug}",
                "service_slug": slug,
                "service_name": name,
                "version": versions[0],
                "enabled_versions": [{"version": each} for each in versions],
            }
            for slug, (name, versions, _) in SERVICES.items()
        ]

    def serviceOperations(self, info, serviceId, version):
        _, versions, operations = {f"id-of-{slug}": each for slug, each in SERVICES.items()}[serviceId]
        assert version in versions
        return [
            {"name": name, "method": route.split()[0], "path": route.split()[1]}
            for name, route in operations.items()
        ]

    def appBuildSelectors(self, info, resource_type, limit, offset, owner_team_id=None):
        return _page([{"display_name": name} for name in BUCKETS.get(owner_team_id, [])], limit, offset)

    def appOwningTeams(self, info, limit, offset):
        return _page([{"name": "Support", "slug": "support"}], limit, offset)

    def deployMcpServer(self, info, config, owner_team=None):
        assert set(config) == {"apiVersion", "kind", "name", "version", "description", "bucket", "services"}
        assert (config["apiVersion"], config["kind"]) == ("fused/v1", "mcp") and config["description"]
        assert re.match(r"\d+\.\d+\.\d+", config["version"]) and config["bucket"] in BUCKETS[owner_team]
        for slug, selection in config["services"].items():
            _, versions, operations = SERVICES[slug]
            assert (
                set(selection) in ({"version", "operations"}, {"version", "select_all"})
                and selection["version"] in versions
            )
            assert selection.get("select_all") or set() < set(selection["operations"]) <= set(operations)
        server = self._engine.add_server(config["name"], config["version"], config=config)
        if server["config"] != config:
            raise GraphQLError("app_version_immutable")
        return server


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.owner.answer(self.command, self.path, self.headers, content)
        if answer == STALL:
            self.server.owner.stopped.wait()
        if answer in (DROP, STALL):
            return
        status, body = answer
        self.send_response(status)
        if status == 302:
            self.send_header("Location", body)
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_header("Content-Type", "text/plain" if isinstance(body, str) else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


def _json(headers, content):
    assert headers.get_content_type() == "application/json"
    return json.loads(content)


def _page(rows, limit, offset):
    limit = limit if 1 <= limit <= 100 else 20
    return {"total": len(rows), "items": rows[offset : offset + limit]}


def _in(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")
