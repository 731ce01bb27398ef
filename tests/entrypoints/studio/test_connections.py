import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from ruamel.yaml import YAML

from harnest.domain.project.reading.dotenv import parse_dotenv
from support.commands import tree
from support.fused import DROP
from support.mcp_server import HttpServer
from support.projects import write_project
from support.studio import Client

PREFIX = "HARNEST_MCP_DESK_15236D26"
SHOP = {"slug": "shop", "version": "v2", "operations": ["getOrder"]}
CREATE = {
    "kind": "create",
    "resource": "desk",
    "name": "desk",
    "services": [SHOP, {"slug": "chat", "version": "v1", "select_all": True}],
}
HTTP = {"kind": "http", "resource": "desk", "url": "https://mcp.example.test/mcp"}
MANIFEST = "# Our deployment\nname: desk\nagents:\n  web:\n    image: desk:3  # pinned\n    healthcheck: {command: [./ready]}\n"
WORKER = (
    "  worker:\n    image: desk:3\n    healthcheck: {command: [./ready]}\n    environment: {MODE: batch}\n"
)


@pytest.fixture
def signed_in(client, fused):
    assert client.sign_in(fused) == "/#sign-in=done"
    return client


def review(client, plan):
    return client.post("connections/review", **plan)


def stored(root):
    (file,) = (root.parent / "credentials").glob("*.json")
    return json.loads(file.read_text())


def test_creating_a_server_provisions_what_was_reviewed_and_leaks_no_token(signed_in, fused, root):
    (root / "harnest-deployment.yaml").write_text(MANIFEST)
    before = tree(root)
    reviewed = review(signed_in, CREATE | {"owner_team": "support", "bucket": "support-desk"})
    assert reviewed["provisioning"] == {
        "apiVersion": "fused/v1",
        "kind": "mcp",
        "name": "desk",
        "version": "1.0.0",
        "description": "desk",
        "bucket": "support-desk",
        "services": {
            "shop": {"version": "v2", "operations": ["getOrder"]},
            "chat": {"version": "v1", "select_all": True},
        },
    }
    assert reviewed["variables"] == [f"{PREFIX}_URL", f"{PREFIX}_TOKEN"]
    assert (tree(root), fused.servers, fused.tokens) == (before, {}, {})

    connected = signed_in.post("connections/apply", id=reviewed["id"])
    server = fused.servers["desk", "1.0.0"]
    (token,) = fused.tokens
    assert server["config"] == reviewed["provisioning"]
    assert (stored(root)[f"{PREFIX}_URL"], stored(root)[f"{PREFIX}_TOKEN"]) == (
        f"{fused.url}/mcp/{server['id']}",
        token,
    )
    assert abs(
        datetime.fromisoformat(connected["expires"]) - datetime.now(UTC) - timedelta(days=7)
    ) < timedelta(hours=1)
    assert {change["path"]: change["after"] for change in reviewed["changes"]} == {
        path: (root / path).read_text() for path in ("mcp/desk.py", "harnest-deployment.yaml")
    }
    manifest = (root / "harnest-deployment.yaml").read_text()
    assert manifest.startswith(MANIFEST)
    assert YAML().load(manifest)["agents"]["web"]["environment"] == {
        name: {"secret": name} for name in reviewed["variables"]
    }

    assert signed_in.get("connections") == [connected]
    assert [tool["name"] for tool in signed_in.post("connections/test", path="mcp/desk.py")] == [
        "search_docs",
        "execute",
    ]
    for secret in fused.issued:
        assert secret not in "".join(signed_in.heard) + str(tree(root))
        assert secret == token or secret not in str(stored(root))


def test_a_review_checks_every_selection(signed_in, fused):
    fused.add_server("retired", active=False)
    for change, message in [
        ({"services": []}, "at least one service"),
        ({"services": [SHOP, SHOP]}, "each only once"),
        ({"services": [SHOP | {"operations": []}]}, "or All operations"),
        ({"services": [SHOP | {"select_all": True}]}, "or All operations"),
        ({"services": [SHOP | {"slug": "shops"}]}, "Did you mean 'shop'?"),
        ({"services": [SHOP | {"version": "v9"}]}, "no enabled version"),
        ({"services": [SHOP | {"operations": ["dropAll"]}]}, "no operation of shop"),
        ({"bucket": "support-desk"}, "no usable bucket"),
        ({"owner_team": "sales"}, "no owner team"),
        ({"version": "1"}, "such as 1.0.0"),
        ({"resource": "../desk"}, "A client's name"),
        ({"resource": "class"}, "keyword"),
        ({"owner": "tools/greet.py"}, "cannot own"),
        ({"kind": "existing", "name": "retired"}, "no active MCP server"),
    ]:
        assert message in signed_in.refusal("connections/review", **CREATE | change)
    assert "deployMcpServer" not in fused.steps


def test_lists_that_the_engine_refuses_become_text_fields(signed_in, fused):
    fused.fail_next("appOwningTeams", (403, {"error": {"code": "permission_denied"}}))
    assert signed_in.get("fused/owners") == {"teams": None, "buckets": ["default", "staging"]}


def test_revisions_are_checked_before_anything_is_provisioned(signed_in, fused, root):
    id = review(signed_in, CREATE)["id"]
    write_project(root, files={"mcp/desk.py": "# mine"})
    assert "mcp/desk.py changed" in signed_in.refusal("connections/apply", id=id)
    assert not fused.servers


@pytest.mark.parametrize(
    ("step", "advice"), [("deployMcpServer", "may have created desk"), ("token", "Add existing Fused MCP")]
)
def test_an_uncertain_result_is_reported_and_never_replayed(signed_in, fused, root, step, advice):
    id = review(signed_in, CREATE)["id"]
    fused.fail_next(step, DROP)
    assert advice in signed_in.refusal("connections/apply", id=id)
    assert "has ended" in signed_in.refusal("connections/apply", id=id)
    assert fused.steps.count(step) == 1
    assert not (root / "mcp").exists()


def test_a_local_failure_is_retried_with_the_same_token(signed_in, fused, root):
    id = review(signed_in, CREATE)["id"]
    (root.parent / "credentials").mkdir()
    (root.parent / "credentials").chmod(0o755)
    assert "chmod 700" in signed_in.refusal("connections/apply", id=id)

    (root.parent / "credentials").chmod(0o700)
    signed_in.post("connections/apply", id=id)
    assert list(fused.tokens) == [stored(root)[f"{PREFIX}_TOKEN"]]
    assert fused.steps.count("deployMcpServer") == 1


def test_two_clicks_provision_once(signed_in, fused):
    body = {"id": review(signed_in, CREATE)["id"]}
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: signed_in.send("POST", "connections/apply", body), range(3)))
    assert sorted(answer.is_success for answer in answers) == [False, False, True]
    assert len(fused.tokens) == 1


def test_a_review_and_a_sign_in_belong_to_one_browser(signed_in, fused):
    id = review(signed_in, CREATE)["id"]
    callback = signed_in.http.get(signed_in.post("fused/connect", url=fused.url)["url"]).headers["location"]
    with Client(signed_in.launch_url) as other:
        assert "has ended" in other.refusal("connections/apply", id=id)
        assert other.http.get(callback).headers["location"] == "/#sign-in=failed"
    assert [signed_in.http.get(callback).headers["location"] for _ in range(2)] == [
        "/#sign-in=done",
        "/#sign-in=failed",
    ]
    assert fused.steps.count("register") == 1


def test_a_denied_sign_in_says_why(client, fused):
    fused.denies_sign_in = True
    assert client.sign_in(fused) == "/#sign-in=failed"
    assert "lacks one of these scopes: app.mcp.read" in client.get("fused")["problem"]


def test_settings_give_the_engine_and_scopes(start, fused):
    client = start(HARNEST_FUSED_ENGINE_URL=fused.url, HARNEST_FUSED_OAUTH_SCOPES="service.read, bucket.use")
    url = client.post("fused/connect", url=client.get("fused")["engine"] + "/")["url"]
    assert dict(parse_qsl(urlsplit(url).query))["scope"] == "service.read bucket.use"


def test_renewing_replaces_the_token_and_disconnecting_revokes_only_the_grant(signed_in, fused, root):
    fused.add_server("desk", "2.0.0")
    existing = {"kind": "existing", "resource": "desk", "name": "desk", "version": "2.0.0"}
    signed_in.post("connections/apply", id=review(signed_in, existing)["id"])
    signed_in.post("connections/renew", path="mcp/desk.py")
    assert stored(root)[f"{PREFIX}_TOKEN"] == list(fused.tokens)[1]
    pending = review(signed_in, existing | {"resource": "other"})["id"]

    signed_in.post("fused/disconnect")
    assert (fused.access, fused.refresh, signed_in.get("fused")["connected"]) == (set(), {}, False)
    assert "has ended" in signed_in.refusal("connections/apply", id=pending)
    assert "not connected" in signed_in.refusal("connections/renew", path="mcp/desk.py")
    assert signed_in.post("connections/test", path="mcp/desk.py")


def test_an_http_endpoint_is_tested_and_added_to_a_subagent(client, root):
    owner = client.post("capabilities", kind="subagent", name="billing", owner="agent.py")[0]
    with HttpServer() as server:
        assert {"name": "greet", "description": "Greet someone."} in client.post(
            "connections/test-endpoint", url=server.url
        )
        server.kill()
        assert "could not be reached" in client.refusal(
            "connections/test-endpoint", url=server.url, bearer="my-own-token"
        )
    connected = client.post(
        "connections/apply", id=review(client, HTTP | {"owner": owner, "bearer": "my-own-token"})["id"]
    )
    assert connected["path"] == "subagents/billing/mcp/desk.py"
    assert [stored(root)[name] for name in connected["variables"]] == [HTTP["url"], "my-own-token"]
    assert "my-own-token" not in "".join(client.heard) + str(tree(root))
    assert client.get("project")["diagnostics"] == []


def test_unsafe_urls_and_tokens_are_refused_without_being_repeated(client):
    for url in (
        "ftp://example.test",
        "https://me:hunter2@example.test",
        "https://example.test/?key=hunter2",
        "https://example.test/#hunter2",
        "https://example.test:hunter2",
        "https://example.test/${HOME}",
        "https://[",
        "",
    ):
        client.refusal("connections/review", **HTTP | {"url": url})
    assert "https" in client.refusal(
        "connections/review", **HTTP | {"url": "http://example.test", "bearer": "hunter2"}
    )
    client.refusal("connections/review", **HTTP | {"bearer": "hunter2\r\nX: y"})
    client.refusal("connections/review", **HTTP | {"bearer": "hunter2" * 2000})
    assert "hunter2" not in "".join(client.heard)


def test_a_field_at_fault_is_told_in_a_sentence(client):
    for route, body, sentence in [
        (
            "connections/review",
            HTTP | {"resource": "My Desk"},
            "A client's name is a lower-case letter, then",
        ),
        (
            "connections/review",
            HTTP | {"bearer": "x" * 9000},
            "The bearer token should have at most 8192 char",
        ),
        ("connections/review", CREATE | {"services": [{"slug": "a", "version": "1"}]}, "Choose either some"),
        ("connections/review", CREATE | {"owner_team": "x" * 201}, "The owner team should have at most 200"),
        ("assistant/propose", {"prompt": " \n"}, "The request must not be empty."),
        ("workspace/open", {}, "The folder is missing."),
    ]:
        assert client.refusal(route, **body).startswith(sentence)


def test_a_manifest_with_several_agents_needs_one_to_be_selected(client, root):
    (root / "harnest-deployment.yaml").write_text(MANIFEST + WORKER)
    assert client.get("connections/deployment") == ["web", "worker"]
    assert "Select a deployment agent" in client.refusal("connections/review", **HTTP)
    client.post("connections/apply", id=review(client, HTTP | {"deployment_agent": "worker"})["id"])
    agents = YAML().load((root / "harnest-deployment.yaml").read_text())["agents"]
    assert agents["worker"]["environment"] == {"MODE": "batch", f"{PREFIX}_URL": {"secret": f"{PREFIX}_URL"}}
    assert "environment" not in agents["web"]


def test_a_faulty_manifest_is_named_and_left_alone(client, root):
    manifest = root / "harnest-deployment.yaml"
    for text, fault in [
        (MANIFEST + "    imagee: x\n", ":7: agents.web.imagee"),
        (MANIFEST + "    replicas: '2'\n", ":7: agents.web.replicas"),
        (MANIFEST + "name: twice\n", ":7"),
    ]:
        manifest.write_text(text)
        assert f"harnest-deployment.yaml{fault}" in client.refusal("connections/review", **HTTP)
    manifest.unlink()
    manifest.symlink_to(root / "config.yaml")
    assert "is a link" in client.refusal("connections/review", **HTTP)


def test_a_connection_follows_its_client_and_is_changed_copied_and_removed(client, root):
    write_project(root, files={"harnest-deployment.yaml": MANIFEST + WORKER, ".env": "A=1"})
    plan = HTTP | {"bearer": "first-token", "deployment_agent": "worker"}
    client.post("connections/apply", id=review(client, plan)["id"])
    file = (root / "mcp/desk.py").rename(root / "mcp/help.py")
    assert [each["path"] for each in client.get("connections")] == ["mcp/help.py"]
    assert "mcp/help.py uses the variables" in client.refusal("connections/review", **plan)

    client.post("connections/dotenv", id=PREFIX)
    assert "needs a bearer token" in client.refusal("connections/change", id=PREFIX, url=HTTP["url"])
    token = "it's-${A}\\n#2"
    client.post("connections/change", id=PREFIX, url=HTTP["url"], bearer=token)
    copied = parse_dotenv((root / ".env").read_text(), ".env", {})
    assert copied == {"A": "1", f"{PREFIX}_URL": HTTP["url"], f"{PREFIX}_TOKEN": token}
    assert stored(root)[f"{PREFIX}_TOKEN"] == token
    assert (root / ".env").stat().st_mode & 0o777 == 0o600
    assert ".env" in (root / ".gitignore").read_text().splitlines()

    assert "still uses" in client.refusal("connections/remove", id=PREFIX)
    file.write_text(file.read_text().replace(f"${{{PREFIX}_URL}}", "https://other.example.test"))
    assert "does not take its URL" in client.refusal("connections/test", path="mcp/help.py")
    manifest = root / "harnest-deployment.yaml"
    overlays = "environments:\n  odd: {agents: [1]}\n  live:\n    agents:\n      web:\n        environment:\n"
    kept, override = "          MODE: live\n", f"          {PREFIX}_TOKEN: {{secret: LIVE_TOKEN}}\n"
    manifest.write_text(manifest.read_text() + overlays + override + kept)
    client.post("connections/remove", id=PREFIX)
    assert (client.get("connections"), (root / ".env").read_text()) == ([], "A=1\n")
    assert manifest.read_text() == MANIFEST + WORKER + overlays + kept
