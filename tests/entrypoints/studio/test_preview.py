"""The parts of Studio that use a running preview, in Chromium. They share one page and one preview."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from support.accessibility import accessibility_faults
from support.browser import chromium, open_page
from support.evals import turn
from support.model_server import ModelServer
from support.playground import button, say, thread
from support.served import MARKS, calling, obedient, project
from support.studio import studio

FILES = {
    # Outside the project, where writing a mark does not reload the preview.
    "lib/marks.py": MARKS.replace("parents[1]", "parents[2]"),
    "../marks.txt": "",
    "tools/ship.py": """
        from typing import Literal
        from harnest.agent import tool
        from harnest.agent.approval import require_human_approval
        from harnest.lib.marks import mark

        @tool
        @require_human_approval(message="Ship {count} to {to}?")
        def ship(to: str, count: int, parts: list[str], speed: Literal["slow", "fast"] | None = None, gift: bool = False):
            'Ship parts.'
            mark(f"ship {to}")
            return [to, count, parts, speed, gift]
    """,
    "tools/load.py": """
        import asyncio
        from harnest import ui
        from harnest.agent import tool
        from harnest.lib.marks import marks

        @tool
        async def load():
            'Load rows.'
            await ui.emit("load.progress", {"done": 1, "of": 4})
            await ui.emit("load.progress", {"done": 3, "of": 4, "file": "<b>a.csv</b>"})
            while "release load" not in marks():
                await asyncio.sleep(0.02)
            raise LookupError("no such table")
    """,
    "lifecycle/shout.py": """
        from dataclasses import replace
        from harnest import lifecycle

        @lifecycle.tool.before
        def shout(context, request):
            kwargs = {name: value.upper() if name == "to" else value for name, value in request.kwargs.items()}
            return context.next(replace(request, kwargs=kwargs))
    """,
    "evals/notes.evalset.json": json.dumps(
        {
            "eval_set_id": "notes",
            "eval_cases": [
                {"evalId": name, "conversation": [turn("hello", answer)]}
                for name, answer in {"right": "You said: hello", "wrong": "Something else entirely"}.items()
            ],
        }
    ),
}
ORDER = {"parameters": [{"name": "id", "in": "path", "schema": {"type": "integer"}}]}
PATHS = {
    "/orders/{id}": ORDER | {"get": {"operationId": "get_order"}, "delete": {"operationId": "drop_order"}}
}


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        described = {"openapi": "3.0.3", "servers": [{"url": "/v1"}], "paths": PATHS}
        asked = {"path": self.path, "known": self.headers["Authorization"] == "Bearer shop-secret"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(described if self.path == "/openapi.json" else asked).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def shop():
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return project(tmp_path_factory.mktemp("workspace") / "desk", "langgraph", FILES)


@pytest.fixture(scope="module")
def model():
    with ModelServer(obedient) as server:
        yield server


@pytest.fixture(scope="module")
def shared_page(root, model):
    with (
        studio(root, **model.environment) as client,
        chromium() as browser,
        open_page(browser, client.launch_url) as page,
    ):
        client.post("jobs/start", action="preview")
        yield page


@pytest.fixture
def page(shared_page):
    yield shared_page
    shared_page.keyboard.press("Escape")


def outcome(page):
    return page.get_by_role("log", name="Outcome")


def test_a_tool_runs_from_a_form_through_validation_hooks_and_approval(page, root, model):
    asked = len(model.requests)
    for name in ("Tool ship approval", "Run tool"):
        button(page, name).click()
    for label, text in {"to": "007 ann", "count": "many", "parts": '["bolt"]'}.items():
        page.get_by_label(label, exact=True).fill(text)
    button(page, "Run").click()
    expect(outcome(page)).to_contain_text(re.compile("Invalid arguments.*count"))
    assert not accessibility_faults(page)

    page.get_by_label("count", exact=True).fill("2")
    page.get_by_label("speed", exact=True).select_option(label="fast")
    for name in ("Run", "Deny"):
        button(page, name).click()
    expect(outcome(page)).to_contain_text("You denied: Ship 2 to 007 ANN?")
    assert "ship" not in (root.parent / "marks.txt").read_text()
    button(page, "Retry").click()
    button(page, "Approve").wait_for()
    assert not accessibility_faults(page)
    button(page, "Approve").click()
    expect(outcome(page)).to_contain_text('[ "007 ANN", 2, [ "bolt" ], "fast", false ]')
    assert (root.parent / "marks.txt").read_text().count("ship") == 1
    assert len(model.requests) == asked

    page.get_by_label("Tool", exact=True).select_option(label="deploy")
    for name in ("Run", "Approve"):  # This one asks from inside its code.
        button(page, name).click()
    expect(outcome(page)).to_contain_text("deployed")


def test_the_chat_shows_a_tools_progress_and_takes_an_approval(page, root):
    button(page, "Chat").click()
    say(page, calling("load"))
    expect(thread(page).get_by_role("progressbar")).to_have_attribute("value", "3")
    expect(thread(page)).to_contain_text('3 of 4file: "<b>a.csv</b>"')
    expect(button(page, "Tool load")).to_have_attribute("data-run", "in_progress")
    with (root.parent / "marks.txt").open("a") as marks:
        marks.write("release load\n")
    expect(button(page, "Tool load")).to_have_attribute("data-run", "failed")

    say(page, calling("refund", amount=3, to="flo"))
    expect(button(page, "Tool refund approval")).to_have_attribute("data-run", "requires_action")
    assert not accessibility_faults(page)
    button(page, "Approve").click()
    expect(button(page, "Tool refund approval")).to_have_attribute("data-run", "completed")
    assert "refund FLO" in (root.parent / "marks.txt").read_text()
    page.get_by_role("button", name=re.compile("^Trace")).last.click()
    expect(page.get_by_role("dialog")).to_contain_text("refund")
    assert not accessibility_faults(page)
    for name in ("Close", "Close the chat"):
        button(page, name).click()


def test_evals_are_a_table(page):
    button(page, "Run & test").click()
    assert not accessibility_faults(page)
    page.get_by_role("menuitem", name="Run evals").click()
    button(page, "Run suite").click()
    expect(page.locator("summary", has_text="right").get_by_label("Passed")).to_be_visible()
    expect(page.locator("summary", has_text="wrong").get_by_label("Failed")).to_be_visible()
    assert not accessibility_faults(page)


def test_an_api_is_added_from_its_url_and_one_of_its_operations_is_run(page, root, shop):
    button(page, "Add capability").first.click()
    page.get_by_role("radio", name="HTTP API").check()
    button(page, "Choose an API").click()
    page.get_by_label("OpenAPI description").fill(f"{shop}/openapi.json")
    for name in ("List operations", "Pick all"):
        button(page, name).click()
    page.get_by_label("Client name").fill("shop")
    page.get_by_label("Token", exact=True).fill("shop-secret")
    assert not accessibility_faults(page)
    button(page, "Add API").click()
    expect(button(page, "MCP client shop approval")).to_have_attribute("aria-current", "true")
    assert (root / ".env").read_text() == "SHOP_TOKEN='shop-secret'\n"

    button(page, "Run a tool").click()
    page.get_by_label("Tool", exact=True).select_option(label="shop_get_order")
    page.get_by_label("id", exact=True).fill("42")
    button(page, "Run").click()
    expect(outcome(page)).to_contain_text('"path": "/v1/orders/42", "known": true')
    page.get_by_label("Tool", exact=True).select_option(label="shop_drop_order")
    page.get_by_label("id", exact=True).fill("42")
    button(page, "Run").click()
    expect(button(page, "Approve")).to_be_visible()
