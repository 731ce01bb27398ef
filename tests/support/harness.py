"""A small shop in a real git repository, and scripted agents to build and judge a feature of it."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

from harnest.domain.harness.settings import HarnessLimits, RunRequest
from harnest.domain.models.scripted import ScriptedModel, call
from harnest.entrypoints.containers.harness import HarnessContainer
from support.loopback import LoopbackServer

PYTHON = f"{shlex.quote(sys.executable)} -S"
KEY = "5f3c9ab1d2e47608c1b7a9f0e3d2c4b5a69788f7e6d5c4b3a291807f6e5d4c3b"
APP = """
import os, socketserver
from pathlib import Path

class Shop(socketserver.StreamRequestHandler):
    def handle(self):
        route = self.rfile.readline().split()[1].decode()
        while self.rfile.readline().strip():
            pass
        page = Path("pages", (route[1:] or "index") + ".html")
        status, body = (b"200 OK", page.read_bytes()) if page.exists() else (b"404 Not Found", b"No such page")
        self.wfile.write(b"HTTP/1.0 %s\\r\\nContent-Type: text/html\\r\\n\\r\\n%s" % (status, body))

server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Shop)
print(f"pid {os.getpid()}, ready on \\033[36mhttp://0.0.0.0:\\033[1m{server.server_address[1]}\\033[0m/")
server.serve_forever()
"""
SPEC = "# Cart\n\n/cart has the heading Your cart. Its Add button raises the count by one.\n"
STATUS = {
    "kind": "http",
    "path": "/cart",
    "field": "status",
    "expect": {"equals": 200},
    "because": "/cart has",
}
HEADING = STATUS | {"kind": "dom", "field": "h1", "expect": {"equals": "Your cart"}, "because": "the heading"}
STATUS_ID, HEADING_ID = "http:/cart:status:equals=200", "dom:/cart:h1:equals=Your cart"


def cart_page(step=1, heading="Your cart"):
    """A script writes the heading, so only a browser can read it."""
    return f"""<h1></h1><p id="count">0</p><button onclick="count.innerText -= -{step}">Add</button>
<script>document.querySelector("h1").innerText = "{heading}"</script>"""


def derives(*items):
    return [call("write_file", path="checklist.json", content=json.dumps(items)), "Written."]


def builds(files=None):
    files = files or {"pages/cart.html": cart_page()}
    return [[call("write_file", path=path, content=content) for path, content in files.items()], "Built."]


def answers(verdict):
    return [call("write_file", path="verdict.json", content=json.dumps(verdict)), "Judged."]


def judges(*wheres, verified=(), evidence="evidence/01-get-cart.txt"):
    """Looks at /cart, and fails each `where`."""
    failures = [{"what": f"{where} is wrong", "where": where, "evidence": [evidence]} for where in wheres]
    entries = [{"after": "200", "holds": True, "evidence": [evidence]} | entry for entry in verified]
    verdict = {"pass": not wheres, "failures": failures, "verified": entries}
    return [call("http_request", path="/cart"), *answers(verdict)]


def clean_environment(home):
    """Nothing of this machine's: no git settings, no model, no wallet."""
    kept = {
        name: os.environ[name]
        for name in ("PATH", "HARNEST_CHROMIUM", "XDG_RUNTIME_DIR")
        if name in os.environ
    }
    return kept | {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1", "LANG": "C.UTF-8"}


class Repo:
    def __init__(self, folder, files):
        self.root = folder / "project"
        self.root.mkdir(exist_ok=True)
        self.environment = clean_environment(folder)
        self.git("init", "--quiet", "--initial-branch=main", "--template=")
        self.commit(files)

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        done = subprocess.run(command, cwd=self.root, env=self.environment, capture_output=True, check=True)
        return done.stdout.decode(errors="replace").strip()

    def write(self, files):
        for path, content in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(content)

    def commit(self, files):
        self.write(files)
        self.git("add", "--all", "--", ".", ":!specs")
        self.git("commit", "--quiet", "--allow-empty", "-m", "By the user")

    def subjects(self, branch):
        return self.git("log", "--reverse", "--format=%s", f"main..{branch}").splitlines()

    def assert_given_back(self):
        assert self.git("branch", "--show-current") == "main"
        assert self.git("status", "--porcelain", "--untracked-files=all") == "?? specs/cart.md"
        assert (self.root / "specs/cart.md").read_text() == SPEC

    def latest(self):
        return Ran(max((self.root / ".harness/runs").iterdir()))

    def container(self, model=None, environment=None, **limits):
        container = HarnessContainer(
            environment=self.environment | (environment or {}),
            limits=HarnessLimits(**{"settle_seconds": 0} | limits),
        )
        container.models.override(SimpleNamespace(open=lambda declared: model))
        return container

    def run(self, *steps, environment=None, limits=None, confirms=True, **options):
        """A whole run in this process. The model takes the steps in turn, and must use them all."""
        script = deque(steps)

        def respond(request):
            step = script.popleft()
            return step(request) if callable(step) else step

        model, shown = ScriptedModel(respond), []
        options = {"spec": Path("specs/cart.md"), "model": "a/builder", "judge_model": "a/judge"} | options
        harness = self.container(model, environment, **limits or {}).harness()
        user = SimpleNamespace(confirm=lambda question: confirms)
        code = asyncio.run(harness.run(RunRequest(folder=self.root, **options), shown.append, user))
        assert not script, f"Steps were left over, after {shown[-1]}"
        return Ran(self.latest().folder, code, model.requests, shown)


def shop(folder, **commands):
    commands = {"install": "echo installed", "build": "true", "serve": f"{PYTHON} app.py"} | commands
    commands.setdefault("test", "! grep -r TODO pages || { echo 'Error: 1 page is unfinished'; exit 3; }")
    files = {"app.py": APP, "pages/index.html": "Shop", "requirements.txt": "", "specs/cart.md": SPEC}
    return Repo(folder, files | {"harness.yaml": json.dumps(commands)})


@dataclass
class Ran:
    folder: Path
    code: int | None = None
    requests: list = field(default_factory=list)
    shown: list = field(default_factory=list)

    def text(self, name):
        return (self.folder / name).read_text()

    def json(self, name):
        return json.loads(self.text(name))

    @property
    def result(self):
        return self.json("result.json")

    def events(self, kind=None):
        found = map(json.loads, self.text("events.jsonl").splitlines())
        return [event for event in found if kind in (None, event["type"])]

    def transcript(self, attempt, phase, kind):
        messages = map(json.loads, self.text(f"attempt-{attempt}/{phase}.jsonl").splitlines())
        return [message["text"] for message in messages if message["type"] == kind]


@contextmanager
def serving(respond):
    """A server on loopback. `respond(path, body)` gives a status, a content type and the bytes to send."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content_type, content = respond(self.path, body)
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with LoopbackServer(Handler) as server:
        yield server.url


def account(tinybars):
    """The reply of a mirror node's /api/v1/accounts/{id}."""
    tokens = [{"token_id": "0.0.200001", "balance": 8}]
    balance = {"balance": tinybars, "timestamp": "1700000000.000000001", "tokens": tokens}
    return {
        "account": "0.0.1234",
        "balance": balance,
        "deleted": False,
        "transactions": [],
        "links": {"next": None},
    }


def mirror_node(replies):
    """A stand-in that knows the given paths under /api/v1/."""

    def respond(path, body):
        reply = replies.get(path.removeprefix("/api/v1/"))
        missing = {"_status": {"messages": [{"message": "Not found"}]}}
        return 200 if reply else 404, "application/json", json.dumps(reply or missing).encode()

    return serving(respond)
