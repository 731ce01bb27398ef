"""An HTTP API's operations as tools, against a real server."""

import asyncio
import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from harnest.adapters.filesystem.local import LocalFiles
from harnest.adapters.mcp.servers import SdkServers
from harnest.domain.project.reading.service import Projects
from harnest.domain.toolchain.artifacts.selection import select
from harnest.domain.toolchain.environments.features import features_of
from harnest.errors import InvalidProject
from harnest.mcp import MCPClient, MCPError, MCPToolError
from support.commands import harnest_in_process
from support.loopback import LoopbackServer
from support.model_server import ModelServer, call
from support.projects import FRAMEWORKS, Chat, write_project

SPEC = """
openapi: 3.0.3
paths:
  /orders/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: orders/get
      parameters:
        - {name: id, in: query, schema: {type: string, enum: [no, 2024-01-01]}}
        - {name: tag, in: query, schema: {type: array}}
        - {name: only, in: query, explode: false, schema: {type: array}}
        - {name: where, in: query, style: deepObject, schema: {type: object}}
        - {name: X-Note, in: header, schema: {type: string}}
        - {name: x-key, in: header, required: true, schema: {type: string}}
    put:
      operationId: change
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
    post:
      requestBody: {content: {application/x-www-form-urlencoded: {schema: {type: object}}}}
components:
  schemas:
    Order:
      type: object
      required: [id, note]
      properties:
        id: {type: string, readOnly: true}
        note: {type: string, nullable: true}
        parent: {$ref: "#/components/schemas/Order"}
"""
TEXT = "a/../b?c=d&e#f%2F {id} é"


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        seen = {"method": self.command, "target": self.path, "headers": dict(self.headers), "body": body}
        self.server.owner.append(seen)
        self.send_response(302 if self.path.endswith("moved") else 200)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(seen).encode())

    do_PUT = do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    with LoopbackServer(Echo, []) as server:
        yield server


@pytest.fixture
def use(tmp_path, api):
    def run(work, spec=SPEC):
        async def main():
            (tmp_path / "spec").write_text(spec)
            client = MCPClient.from_openapi("spec", base_url=f"{api.url}/v1/", headers={"X-Key": "${KEY}"})
            connection = SdkServers({"KEY": "the-secret-key"}, tmp_path).open("shop", client)
            try:
                return await work(connection)
            finally:
                await connection.close()

        return asyncio.run(main())

    return run


def test_operations_are_described_with_no_references(use):
    get, change, post = use(lambda shop: shop.tools())

    assert [get.name, change.name, post.name] == ["orders_get", "change", "post_orders_id"]
    assert list(get.parameters["properties"]) == ["id", "id_2", "tag", "only", "where", "X-Note"]
    assert get.parameters["properties"]["id_2"]["enum"] == ["no", "2024-01-01"]
    assert change.parameters["properties"]["body"] == {
        "type": "object",
        "properties": {"note": {"type": ["string", "null"]}, "parent": {"type": "object"}},
        "required": ["note"],
    }


def test_a_models_text_stays_text(use):
    given = {
        "id": TEXT,
        "id_2": TEXT,
        "tag": [TEXT, True],
        "only": [1, 2],
        "where": {"a": TEXT},
        "X-Note": "a: b",
    }
    seen = use(lambda shop: shop.call("orders_get", given))

    target = urlsplit(seen["target"])
    assert [*map(unquote, target.path.split("/"))] == ["", "v1", "orders", TEXT]
    assert parse_qs(target.query) == {
        "id": [TEXT],
        "tag": [TEXT, "true"],
        "only": ["1,2"],
        "where[a]": [TEXT],
    }
    assert (seen["headers"]["X-Note"], seen["headers"]["X-Key"]) == ("a: b", "the-secret-key")
    given = {"id": 1, "body": {"note": TEXT}}
    assert json.loads(use(lambda shop: shop.call("change", given))["body"]) == {"note": TEXT}
    assert parse_qs(use(lambda shop: shop.call("post_orders_id", given))["body"]) == {"note": [TEXT]}


@pytest.mark.parametrize(
    "given", [{"id": ".."}, {"id": ""}, {}, {"id": 1, "X-Note": "a\r\nB: c"}, {"id": 1, "x-key": "mine"}]
)
def test_an_argument_that_would_change_the_request_is_refused(use, api, given):
    with pytest.raises(MCPToolError):
        use(lambda shop: shop.call("orders_get", given))
    assert api.owner == []


def test_a_redirect_is_an_error_that_holds_no_secret(use, api):
    with pytest.raises(MCPToolError, match="HTTP 302") as raised:
        use(lambda shop: shop.call("orders_get", {"id": "moved"}))
    assert len(api.owner) == 1 and "the-secret-key" not in str(raised.value)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ('{"swagger": "2.0"}', "of version 2.0"),
        ("openapi: 3.2.0", "of version 3.2.0"),
        ("<html>", "no `openapi` key"),
        ("{", "neither JSON nor YAML"),
        ("a: " + "[" * 500, "nested"),
        ("openapi: 3.1.0", "no operations"),
        ("openapi: 3.1.0\npaths: [1]", "not valid OpenAPI in its paths"),
        (SPEC.replace("#/comp", "other.yaml#/comp"), "another file"),
        (SPEC.replace("    Order:", "    Other:"), "does not have"),
    ],
    ids=lambda text: text[:12],
)
def test_an_unsupported_description_says_why(use, spec, cause):
    with pytest.raises(MCPError, match=cause):
        use(lambda shop: shop.tools(), spec)


def test_references_that_multiply_give_a_small_schema(use):
    links = {n: {"properties": {k: {"$ref": f"#/s/{n + 1}"} for k in "abcdef"}} for n in range(40)}
    body = {"content": {"application/json": {"schema": {"$ref": "#/s/0"}}}}
    spec = {"openapi": "3.1.0", "s": links | {40: {}}, "paths": {"/": {"put": {"requestBody": body}}}}
    (tool,) = use(lambda shop: shop.tools(), json.dumps(spec))
    assert 100 < len(json.dumps(tool.parameters)) < 10_000


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_an_added_api_reads_freely_and_asks_before_it_writes(tmp_path, api, framework):
    root = write_project(tmp_path / "agent", framework)
    (tmp_path / "spec.yaml").write_text(SPEC)
    options = ["--name", "shop", "--base-url", api.url, "--operation", "orders_*", "--operation", "change"]
    added = harnest_in_process("add", "api", tmp_path / "spec.yaml", *options, "--project", root)
    assert "mcp/_specs/shop.yaml" in added.stdout, added.stderr

    async def main(model):
        async with Chat(root, model.environment) as chat:
            assert (await chat.say("Go")).wait.action == "mcp:shop.change"
            assert [seen["method"] for seen in api.owner] == ["GET"]
            assert (await chat.decide()).text == "Done."

    script = [
        call("shop_orders_get", id="7", **{"x-key": "k"}),
        call("shop_change", id="7", body={}),
        "Done.",
    ]
    with ModelServer(*script) as model:
        asyncio.run(main(model))
    assert [seen["method"] for seen in api.owner] == ["GET", "PUT"]


def test_an_added_description_enters_a_build_without_its_sample_key(tmp_path, api):
    key = f"-----BEGIN RSA PRIVATE KEY-----\n  {'A' * 64}\n  -----END RSA PRIVATE KEY-----"
    root = write_project(tmp_path / "agent", "langgraph")
    (tmp_path / "spec.yaml").write_text(f"{SPEC}x-sample: |\n  {key}\n")
    harnest_in_process("add", "api", tmp_path / "spec.yaml", "--base-url", api.url, "--project", root)
    project, copy = Projects(LocalFiles()).load(root), root / "mcp/_specs/api.yaml"

    assert copy.read_text() == f"{SPEC}x-sample: |\n  (a private key)\n"
    assert "mcp/_specs/api.yaml" in select(LocalFiles(), project, has_extras=False).included
    assert "openapi" in features_of(project)
    copy.write_bytes((tmp_path / "spec.yaml").read_bytes())
    with pytest.raises(InvalidProject, match="private key"):
        select(LocalFiles(), project, has_extras=False)


def test_a_downloaded_description_cannot_send_the_headers_elsewhere(tmp_path, api):
    class Description(Echo):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f'servers: [{{url: "{api.url}"}}]\n{re.sub("servers:.*", "", SPEC)}'.encode())

    async def tools(url, **options):
        connection = SdkServers({}, tmp_path).open("shop", MCPClient.from_openapi(url, **options))
        try:
            return await connection.tools()
        finally:
            await connection.close()

    with LoopbackServer(Description, []) as site:
        assert asyncio.run(tools(site.url))
        assert asyncio.run(tools(site.url, headers={"X-Key": "k"}, base_url=api.url))
        with pytest.raises(MCPError, match="Give base_url="):
            asyncio.run(tools(site.url, headers={"X-Key": "k"}))
