import os
import re

import pytest

from harnest.entrypoints.studio import assistant, connections, projects
from support.commands import tree
from support.studio import Client

ROUTES = [
    (method, path.lstrip("/"))
    for module in (projects, assistant, connections)
    for handler in module.ROUTES
    for path in handler.paths
    for method in handler.http_methods
]
SAVE = {"path": "lib/new.py", "text": "x = 1\n", "revision": None}


def tampered(client, method, path, body=None, **headers):
    request = client.build(method, path, body)
    for name, value in headers.items():
        if value is None:
            del request.headers[name]
        else:
            request.headers[name] = value
    return client.http.send(request)


@pytest.mark.parametrize(
    ("header", "values", "status"),
    [
        ("authorization", [None, "Bearer ", "Bearer wrong", "{token}", "Bearer {token}x"], 401),
        ("origin", ["https://example.test", "null", "http://127.0.0.1:1", "http://localhost:{port}"], 403),
        (
            "host",
            ["example.test", "example.test:{port}", "127.0.0.1:1", "127.0.0.1.example.test:{port}"],
            403,
        ),
    ],
)
def test_a_request_without_the_token_or_from_elsewhere_does_nothing(
    client, root, model, header, values, status
):
    before = tree(root.parent)
    values = [value and value.format(token=client.token, port=client.port).strip() for value in values]
    for method, path in ROUTES:
        assert tampered(client, method, path, {}, **{header: values[0]}).status_code == status, path
    for value in values:
        for method, path, body in [
            ("PUT", "file", SAVE),
            ("POST", "jobs/start", {"action": "build"}),
            ("POST", "assistant/propose", {"prompt": "Hi"}),
        ]:
            assert tampered(client, method, path, body, **{header: value}).status_code == status

    assert tree(root.parent) == before
    assert not model.requests
    assert tampered(client, "PUT", "file", SAVE, origin=client.url).is_success
    assert (root / "lib/new.py").exists()


def test_only_the_page_is_public_and_it_is_locked_down(client):
    page = client.http.get("/")
    assert "script-src 'self';" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    assert client.token not in page.text
    for address in re.findall(r'(?:href|src)="([^"]+)"', page.text):
        assert address.startswith("/_harnest/studio/")
        assert client.http.get(address).headers["x-content-type-options"] == "nosniff"

    assert client.http.get("/", headers={"host": "example.test"}).status_code == 403
    assert client.http.get("/api/workspace", params={"token": client.token}).status_code == 401
    for path in (
        "/_harnest/studio/..%2Fplayground%2Findex.html",
        "/_harnest/studio/%2E%2E/%2E%2E/api/workspace",
    ):
        assert client.http.get(path).status_code == 404


def test_the_cookie_holds_no_token_and_is_hidden_from_scripts(client):
    with Client(client.launch_url) as other:
        cookie = other.send("GET", "workspace").headers["set-cookie"]
    assert "HttpOnly" in cookie and "samesite=lax" in cookie.lower()
    assert client.token not in cookie


def test_no_path_reaches_outside_or_to_a_hidden_environment_or_linked_file(client, root):
    outside = root.parent / "outside"
    private = [
        outside / "secret.py",
        root / ".env",
        root / ".git/config",
        root / "lib/prod.env",
        root / "env3/lib/site.py",
        root / "node_modules/x.js",
        root / "build/x.py",
        root / "lib/tls.pem",
    ]
    for path in private:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("PRIVATE=1")
    (root / "env3/pyvenv.cfg").touch()
    (root / "linked").symlink_to(outside)
    (root / "alias.py").symlink_to(outside / "secret.py")
    os.mkfifo(root / "pipe.py")
    before = tree(root.parent)

    paths = [os.path.relpath(path, root) for path in private]
    paths += [
        str(private[0]),
        "tools/../../outside/secret.py",
        "..\\outside\\secret.py",
        "C:/x.py",
        "linked/secret.py",
        "linked/new.py",
        "alias.py",
        "pipe.py",
        ".ENV",
        "lib/PROD.ENV.",
        "a\0.py",
        "./agent.py",
        "x" * 5000,
    ]
    for path in paths:
        assert client.send("GET", "file", path=path).status_code == 400, path
        assert client.send("PUT", "file", SAVE | {"path": path}).status_code == 400, path
        assert client.send("GET", "deletion", id=path).status_code == 400, path
        client.refusal("check", drafts={path: ""})
        assert client.propose(files=[path])["type"] == "failure"

    assert set(client.get("project")["files"]) == {
        "agent.py",
        "config.yaml",
        "instructions.md",
        "tools/greet.py",
    }
    assert "PRIVATE" not in "".join(client.heard)
    assert tree(root.parent) == before


def test_only_listed_projects_and_actions_can_be_named(client, root):
    for project in ("..", str(root.parent), "tools", ""):
        assert client.send("GET", "project", project=project).status_code == 404
    assert "action" in client.refusal("jobs/start", action="touch x")
    assert "command" in client.refusal("jobs/start", action="test", command=["touch", "x"])


def test_malformed_and_oversized_requests_get_a_message(client):
    headers = {"Authorization": f"Bearer {client.token}"}
    for content in (b"{", b"[]", b"null", b"", b'{"path": "a.py", "text": "\\ud800", "revision": null}'):
        assert client.http.put("/api/file?project=.", content=content, headers=headers).status_code == 400, (
            content
        )
    response = client.send("PUT", "file", SAVE | {"text": "x" * (1024 * 1024 + 1)})
    assert "larger than the limit" in response.json()["message"]
