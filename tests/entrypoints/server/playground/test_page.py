"""The Playground in Chromium, under the real `harnest serve`."""

import base64
import json
import re

import pytest
from playwright.sync_api import expect

from support.accessibility import accessibility_faults
from support.browser import chromium, open_page
from support.commands import serving
from support.evals import turn
from support.model_server import Failure, ModelServer, Reply
from support.playground import box, button, say, thread, trace, use
from support.projects import CONFIG, write_project
from support.served import calling, obedient, project
from support.sources import source

MARKUP = """# Plan
**bold** & <b>tag</b> &lt;i&gt; <img src="/seen" onerror="document.title='owned'">

<script>document.title = "owned"</script>

[run](javascript:document.title='owned') [docs](https://example.com/docs) ![chart](/seen.png)

| part | count |
|---|---|
| bolt | 12 |
"""
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
NOTES = {
    "eval_set_id": "notes",
    "eval_cases": [
        {"evalId": name, "conversation": [turn(calling("note", text="hi"), 'Result: {"noted": "hi"}', calls)]}
        for name, calls in {"right": [("note", {"text": "hi"})], "wrong": [("note", {"text": "ho"})]}.items()
    ],
}
CHART = """
    import io
    from harnest.agent import tool
    from PIL import Image as Picture
    from harnest.content import File, Image

    @tool
    def chart():
        'Draw.'
        Picture.effect_mandelbrot((900, 600), (-2, -1, 1, 1), 50).save(png := io.BytesIO(), "PNG")
        return [Image(data=png.getvalue()), File(data=b"a,b", name="figures.csv")]
"""
FAILURES = iter([True])
COUNT = " ".join(map(str, range(30)))
MORE_CODE = {
    "tools/crash.py": """
        from harnest.agent import tool

        @tool
        def crash():
            'Fail.'
            raise LookupError("no such customer")
    """,
    "tools/hurry.py": """
        from harnest.agent import tool
        from harnest.agent.approval import require_human_approval

        @tool
        @require_human_approval(message="Quick?", timeout_seconds=1)
        def hurry():
            'Ask, but not for long.'
    """,
    "tools/sweep.py": """
        from harnest import ui
        from harnest.agent import tool

        @tool
        async def sweep():
            'Tell of progress.'
            for done in (1, 2):
                await ui.emit("sweep.progress", {"done": done, "total": 2})
            await ui.emit("sweep.note", "<i>clean</i>")
    """,
    "tools/report.py": """
        from harnest.agent import tool
        from harnest.tasks.build import build

        @tool(durable=True)
        async def report():
            'Wait for a task.'
            return await (await build.defer()).result()
    """,
    "tasks/build.py": """
        import asyncio
        from harnest.task import task

        @task
        async def build():
            'Build the report.'
            return await asyncio.sleep(0.3, "built")
    """,
}
TRANSPORTS = ["Stream", "JSON", "Live"]


def answer(body):
    match body["messages"][-1]["content"]:
        case "markup":
            return Reply(MARKUP, thinking="Let me see")
        case "ramble":
            return Reply("on and " * 5000, chunk_delay=0.05)
        case "count":
            return Reply(COUNT, chunk_delay=0.05)
        case "refunded" if "slow" in json.dumps(body["messages"][-2]):
            return Reply(COUNT, chunk_delay=0.05)
        case [{"text": "Fail once"}, _] if next(FAILURES, False):
            return Failure(400)
        case list(parts):
            return f"I got {' and '.join(part['type'] for part in parts)}"
    return obedient(body)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    config = CONFIG.format(framework="adk", mode="managed") + "server: {live: true}\n"
    files = {"config.yaml": config, "evals/notes.evalset.json": json.dumps(NOTES), "tools/chart.py": CHART}
    return project(tmp_path_factory.mktemp("agent"), "adk", files | MORE_CODE)


@pytest.fixture(scope="module")
def server(root):
    with ModelServer(answer) as model, serving("serve", root, env=model.environment) as server:
        yield server


@pytest.fixture
def page(browser, server):
    with open_page(browser, server.url) as page:
        yield page


def session_of(page):
    return page.url.partition("session=")[2]


def statuses(page, server):
    return [
        run["status"] for run in server.request(f"/_harnest/traces?sessionId={session_of(page)}")["traces"]
    ]


def test_markdown_is_shown_and_markup_stays_text(page):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    say(page, "markup")
    expect(page.get_by_role("cell", name="bolt")).to_be_visible()
    say(page, calling("note", text="<img src=/seen>"))
    expect(thread(page)).to_contain_text('Result: {"noted": "<img src=/seen>"}')
    thread(page).locator("summary", has_text="note").click()

    expect(thread(page).locator("strong")).to_have_text("bold")
    expect(thread(page)).to_contain_text("& <b>tag</b> <i> <img")
    expect(thread(page)).to_contain_text("<script>")
    expect(thread(page).get_by_role("link")).to_have_text(["docs"])
    assert page.locator("main :is(img, script, b, i)").count() == 0
    assert not [url for url in fetched if "seen" in url]
    assert page.title() == "sample · Harnest Playground"


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_waits_and_failures_on_each_transport(page, transport):
    use(page, transport)
    say(page, calling("refund", amount=2**60 + 1, to="ana"))
    expect(page.get_by_role("region", name="Approval").locator("pre")).to_contain_text(str(2**60 + 1))
    button(page, "Approve").click()
    expect(thread(page)).to_contain_text("Result: refunded")

    say(page, calling("deploy", target="live"))
    button(page, "Deny").click()
    expect(thread(page)).to_contain_text("You denied: Deploy?")

    say(page, calling("locate", precision="city"))
    page.get_by_label("Output", exact=True).fill('{"town": "Oslo"}')
    button(page, "Send output").click()
    expect(page.get_by_role("region", name="Client tool").get_by_role("alert")).to_be_visible()
    page.get_by_label("Output", exact=True).fill('{"city": "Oslo"}')
    button(page, "Send output").click()
    expect(thread(page)).to_contain_text('Result: {"city": "Oslo"}')

    say(page, "fail")
    expect(thread(page).get_by_role("alert")).to_contain_text(re.compile("err_.*secret complaint", re.S))


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_stop_ends_the_turn_and_the_session_goes_on(page, server, root, transport):
    use(page, transport)
    say(page, calling("block", name=transport) if transport == "JSON" else "ramble")
    if transport == "JSON":
        expect(page.get_by_role("region", name="Trace").locator("summary", has_text="block")).to_be_visible()
    else:
        expect(thread(page)).to_contain_text("on and on")
    with page.expect_request("**/cancel"):
        button(page, "Stop").click()
    with (root / "marks.txt").open("a") as marks:  # A cancel waits a while for a tool's thread.
        page.wait_for_timeout(500 if transport == "JSON" else 0)
        marks.write(f"release {transport}\n")
    expect(thread(page)).to_contain_text("Stopped")
    assert statuses(page, server) == ["cancelled"]
    say(page, "again")
    # A stopped turn has no answer, so the model may get its message joined to this one.
    expect(thread(page)).to_contain_text(re.compile(r"You said: (ramble\s*)?again"))


def test_stop_cancels_a_turn_that_the_server_has_yet_to_accept(page, server):
    held = []
    page.route("**/responses", lambda route: held.append(route))
    say(page, "ramble")
    with page.expect_response(re.compile("/sessions/.")):
        button(page, "Stop").click()
    held[0].continue_()
    expect(thread(page)).to_contain_text("Stopped")
    assert statuses(page, server) == ["cancelled"]


def test_a_reload_and_a_second_tab_rejoin_a_running_turn(page):
    answers = lambda tab: thread(tab).locator(".markdown")  # noqa: E731
    say(page, "count")
    expect(thread(page)).to_contain_text("0 1")
    page.reload()
    second = page.context.new_page()
    second.goto(page.url)
    for tab in (page, second):
        expect(answers(tab)).to_have_text([COUNT])

    say(page, calling("refund", amount=1, to="slow"))
    expect(button(second, "Approve")).to_be_visible()
    with page.expect_response("**/approvals/*"):
        button(page, "Approve").click()
    page.reload()
    for tab in (page, second):
        expect(answers(tab)).to_have_text([COUNT, COUNT])
        expect(thread(tab)).to_contain_text("You approved: Refund 1 to slow?")
        expect(button(tab, "Approve")).to_be_hidden()


def test_a_lost_connection_is_rejoined_and_no_text_is_repeated(page, server):
    def cut_short(route):
        id = server.request(
            "/responses", route.request.post_data_json | {"stream": False, "background": True}
        )["id"]
        frame = {"type": "response.text.delta", "responseId": id, "delta": "You said"}
        route.fulfill(body=f"data: {json.dumps(frame)}\n\n")

    page.route("**/responses", cut_short)
    page.route("**/events", lambda route: route.abort(), times=1)
    say(page, "hello")
    expect(thread(page)).to_contain_text("Reconnecting")
    expect(thread(page).locator(".markdown")).to_have_text(["You said: hello"])


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_durable_wait_is_followed_to_its_answer(page, transport):
    use(page, transport)
    with page.expect_request("**/events"):
        say(page, calling("report"))
    expect(thread(page).locator(".markdown")).to_have_text(["Result: built"])


def test_a_card_goes_when_its_approval_expires_or_another_client_answers(page, server):
    with page.expect_response("**/responses"):
        say(page, calling("refund", amount=2, to="eve"))
    expect(button(page, "Approve")).to_be_visible()
    response = server.request(f"/sessions/{session_of(page)}")["metadata"]["openResponseId"]
    wait = server.request(f"/responses/{response}?sessionId={session_of(page)}")["requiredAction"]
    server.request(f"/approvals/{wait['id']}", {"decision": "approve"})
    expect(thread(page)).to_contain_text("Result: refunded")

    say(page, calling("hurry"))
    expect(thread(page)).to_contain_text("Nobody answered in time: Quick?")
    expect(button(page, "Approve")).to_be_hidden()
    expect(trace(page).locator(".badge")).to_have_text(["Expired", "Expired"])
    expect(page.get_by_text("Denied")).to_have_count(0)


def test_a_reopened_session_shows_how_each_turn_ended_and_offers_a_retry(page, server):
    say(page, "ramble")
    expect(thread(page)).to_contain_text("on and on")
    button(page, "Stop").click()
    say(page, calling("deploy", target="later"))
    button(page, "Deny").click()
    say(page, "fail")
    expect(button(page, "Retry")).to_be_visible()
    page.reload()
    endings = ["on and on.*Stopped", r"You denied: Deploy\?.*Denied", "err_.*secret complaint"]
    expect(thread(page).get_by_role("article")).to_have_text([re.compile(each, re.S) for each in endings])

    box(page).fill("half written")
    button(page, "Retry").click()
    expect(thread(page).get_by_role("alert")).to_have_count(2)
    expect(box(page)).to_have_value("half written")


def test_a_tools_events_are_shown_on_each_transport(page):
    for position, transport in enumerate(TRANSPORTS):
        use(page, transport)
        say(page, calling("sweep"))
        turn = page.get_by_role("article").nth(position)
        expect(turn).to_contain_text("sweep.progress2 of 2sweep.note<i>clean</i>")
        expect(turn.get_by_role("progressbar")).to_have_count(1)


def test_a_crashed_tool_is_not_green_and_leads_to_its_line(page):
    say(page, calling("crash"))
    button(page, "Close the inspector").click()
    page.get_by_role("button", name="Raised at tools/crash.py:").click()
    expect(trace(page).locator("header")).to_contain_text("A tool failed")
    expect(trace(page)).to_contain_text('in crash: raise LookupError("no such customer")')


def test_back_retraces_the_views_and_a_draft_outlasts_a_reload(page):
    say(page, "first")
    expect(thread(page)).to_contain_text("You said: first")
    box(page).fill("half written")
    page.reload()
    expect(box(page)).to_have_value("half written")
    button(page, "New session").click()
    expect(box(page)).to_have_value("")
    button(page, "Usage").click()
    page.go_back()
    expect(page.get_by_role("heading", name="New session")).to_be_visible()
    page.go_back()
    expect(thread(page)).to_contain_text("You said: first")
    expect(box(page)).to_have_value("half written")
    page.go_forward()
    expect(thread(page)).to_be_hidden()


def test_each_screen_passes_the_accessibility_check(page):
    faults = {}

    def check(name, ready):
        expect(ready).to_be_visible()
        faults[name] = accessibility_faults(page)

    check("welcome", box(page))
    for message in ("markup", "fail", calling("crash"), calling("refund", amount=3, to="flo")):
        say(page, message)
    check("chat", button(page, "Approve"))
    page.get_by_role("tab", name="State").click()
    say(page, calling("locate", precision="city"))
    check("client tool", button(page, "Send output"))
    button(page, "Edit state").click()
    check("state", page.get_by_role("dialog"))
    page.keyboard.press("Escape")
    say(page, calling("crash"))
    button(page, "Save as eval case").click()
    check("saving", page.get_by_label("Suite", exact=True))
    page.keyboard.press("Escape")
    button(page, "Traces").click()
    check("traces", trace(page))
    button(page, "Usage").click()
    check("usage", page.get_by_role("figure", name="Spend"))
    button(page, "Evals").click()
    button(page, "Run suite").click()
    check("evals", button(page, "Report"))
    assert not any(faults.values()), "\n".join(f"{name}: {each}" for name in faults for each in faults[name])


def test_a_reload_restores_the_session_with_its_pending_approval_and_its_trace(page):
    say(page, "hello")
    say(page, calling("refund", amount=5, to="ben"))
    expect(button(page, "Approve")).to_be_visible()
    page.reload()
    expect(thread(page)).to_contain_text("You said: hello")
    button(page, "Approve").click()

    expect(trace(page).locator("summary")).to_contain_text(["15 tokens", "waited", "refund", "15 tokens"])
    trace(page).locator("summary").first.click()
    expect(trace(page)).to_contain_text("refund({")
    page.get_by_role("button", name=re.compile("^Trace · ")).first.click()
    expect(trace(page).get_by_role("heading", level=3)).to_have_text("hello")

    button(page, "A bad answer").first.click()
    expect(button(page, "A bad answer").first).to_have_attribute("aria-pressed", "true")

    button(page, "Traces").click()
    listed = page.get_by_role("list", name="Turns").get_by_role("button")
    expect(listed.first).to_contain_text("30 tokens")
    page.get_by_label("Rating").select_option("Bad")
    expect(listed).to_have_text([re.compile("^hello.*rated bad")])
    page.get_by_label("Search").fill("no such words")
    expect(page.get_by_text("No trace matches")).to_be_visible()

    button(page, "Usage").click()
    expect(page.get_by_role("figure", name="Spend")).to_contain_text("Unknown")


def test_state_is_edited_and_a_session_deleted(page, server):
    page.get_by_role("tab", name="State").click()
    button(page, "Edit state").click()
    page.get_by_label("State as JSON").fill('{"plan": "gold"}')
    button(page, "Save state").click()
    expect(button(page, "Save state")).to_be_hidden()  # The page takes no typing until the dialog closes.
    say(page, "to be deleted")
    expect(thread(page)).to_contain_text("You said")
    address = page.url
    assert server.request(f"/sessions/{address.partition('session=')[2]}")["state"] == {"plan": "gold"}

    button(page, "Delete to be deleted").click()
    assert not accessibility_faults(page)
    button(page, "Delete").click()
    expect(thread(page)).to_be_hidden()
    page.goto(address)
    expect(page.get_by_text("Session not found")).to_be_visible()


def test_files_reach_the_model_and_come_back_with_the_session(page, tmp_path):
    def attach(name, content):
        (tmp_path / name).write_bytes(content)
        page.locator("input[type=file]").set_input_files(tmp_path / name)

    attach("huge.png", bytes(2**25 + 1))
    expect(page.get_by_role("alert")).to_contain_text("maxFileBytes")
    attach("dot.png", PIXEL)
    expect(button(page, "Remove dot.png")).to_be_visible()
    say(page, "What is it?")
    expect(thread(page)).to_contain_text("I got text and image_url")

    page.reload()
    expect(thread(page).locator("canvas")).to_be_visible()
    with page.expect_download() as download:
        button(page, "Download dot.png").click()
    assert download.value.path().read_bytes() == PIXEL

    attach("dot.png", PIXEL)
    expect(button(page, "Remove dot.png")).to_be_visible()
    say(page, "Fail once")
    expect(button(page, "Retry")).to_be_visible()
    page.reload()
    button(page, "Retry").click()
    expect(thread(page).get_by_role("article").nth(2)).to_contain_text("I got text and image_url")


def test_a_tools_files_are_shown_and_can_be_saved(page):
    say(page, calling("chart"))
    for _ in range(2):
        expect(thread(page).locator("canvas").first).to_be_visible()
        with page.expect_download() as download:
            button(page, "Download figures.csv").click()
        assert download.value.path().read_bytes() == b"a,b"
        expect(thread(page)).to_contain_text("I got text and image_url")
        page.reload()


def test_a_suite_shows_expected_beside_actual_and_links_to_the_trace(page):
    button(page, "Evals").click()
    button(page, "Run suite").click()
    expect(page.get_by_role("status")).to_have_text("1 passed, 1 failed")
    expect(button(page, "Report")).to_be_visible()
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text('argument text is "hi", expected "ho"')
    expect(page.get_by_role("group", name="Expected")).to_contain_text('text: "ho"')
    expect(page.get_by_role("group", name="Actual")).to_contain_text('text: "hi"')
    with page.expect_download() as download:
        button(page, "Report").click()
    assert "wrong" in download.value.path().read_text()

    button(page, "Trace").click()
    expect(page.get_by_role("dialog").get_by_role("heading", level=3)).to_contain_text("call note")
    expect(page.get_by_role("dialog").locator("summary")).to_contain_text(["15 tokens", "note", "15 tokens"])
    assert not accessibility_faults(page)


def test_a_saved_conversation_passes_and_does_not_refund_again(page, root):
    say(page, calling("refund", amount=7, to="cy"))
    button(page, "Approve").click()
    say(page, calling("deploy", target="saved"))
    button(page, "Approve").click()
    say(page, calling("refund", amount=8, to="di"))
    button(page, "Approve").click()
    button(page, "Save as eval case").click()
    page.get_by_label("Suite", exact=True).select_option("A new suite")
    page.get_by_label("Its name").fill("../outside")
    button(page, "Save case").click()
    expect(page.get_by_role("alert")).to_contain_text("must be a letter")
    page.get_by_label("Its name").fill("saved")
    button(page, "Save case").click()

    button(page, "Open evals").click()
    button(page, "Run suite").click()
    expect(page.get_by_role("status")).to_have_text("1 passed")
    marks = (root / "marks.txt").read_text().splitlines()
    assert [marks.count(mark) for mark in ("refund cy", "deploy saved", "refund di")] == [1, 1, 1]

    button(page, "Traces").click()
    button(page, "Export as eval case").click()
    page.get_by_label("The right answer").fill("Refunded.")
    assert not accessibility_faults(page)
    button(page, "Save case").click()
    expect(page.get_by_text("Saved in evals/regressions.evalset.json")).to_be_visible()
    assert "Refunded." in (root / "evals/regressions.evalset.json").read_text()


def test_a_phone_reaches_every_view_with_no_sideways_scrolling(browser, server):
    with open_page(browser, server.url, viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        say(page, "markup")
        expect(page.get_by_role("cell", name="bolt")).to_be_visible()
        for view in ("Traces", "Usage", "Evals", "Chat"):
            button(page, "Menu").click()
            button(page, view).click()
            expect(page.get_by_role("navigation")).to_be_hidden()
            assert page.evaluate("() => document.documentElement.scrollWidth") == 360


def test_a_token_stays_in_memory_and_a_schema_shapes_the_input(browser, tmp_path):
    agent = source("""
        class Claim(BaseModel):
            amount: int
            currency: str = "EUR"

        class Verdict(BaseModel):
            paid: bool

        root_agent = Agent(name="sample", model=MODEL, input_schema=Claim, output_schema=Verdict)
    """).replace("from support.projects import NOTES\n", "")
    root = write_project(tmp_path, "langgraph", {"agent.py": agent})
    with (
        ModelServer({"paid": True}) as model,
        serving("serve", root, env=model.environment | {"HARNEST_API_KEYS": "ana:key-of-ana"}) as server,
        open_page(browser, server.url) as page,
    ):
        token = page.get_by_label("Token", exact=True)
        token.fill("wrong")
        token.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("did not accept")
        token.fill("key-of-ana")
        token.press("Enter")

        assert json.loads(box(page).input_value()) == {"amount": 0, "currency": "EUR"}
        box(page).fill('{"amount": "many"}')
        button(page, "Send").click()
        expect(page.get_by_role("alert")).to_contain_text("input.amount")
        expect(box(page)).to_have_value('{"amount": "many"}')
        box(page).fill('{"amount": 3}')
        box(page).press("ControlOrMeta+Enter")
        expect(thread(page).locator("pre")).to_contain_text(['"amount": 3', '"paid": true'])

        assert "key-of-ana" not in json.dumps([page.context.storage_state(), page.url])
        page.reload()
        expect(token).to_have_value("")
