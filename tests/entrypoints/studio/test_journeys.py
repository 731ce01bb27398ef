"""What a person does in Chromium, against the real server."""

import re

import pytest
from playwright.sync_api import expect

from support.accessibility import accessibility_faults
from support.browser import chromium, open_page
from support.commands import tree
from support.model_server import Reply, call
from support.projects import write_project
from support.studio import studio, studio_command
from support.waiting import eventually

SHOUT = 'from harnest.agent import tool\n\n\n@tool\ndef shout(text: str) -> str:\n    """Say it loudly."""\n    return text.upper()\n'


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, client):
    with open_page(browser, client.launch_url) as page:
        yield page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def run(page, item):
    button(page, "Run & test").click()
    page.get_by_role("menuitem", name=item).click()


def replace_text(page, path, text):
    page.get_by_role("textbox", name=path, exact=True).press("ControlOrMeta+a")
    page.keyboard.insert_text(text)


def warns_before_leaving(page):
    return page.evaluate("() => !dispatchEvent(new Event('beforeunload', { cancelable: true }))")


def test_create_add_a_tool_edit_test_preview_and_chat(browser, model, tmp_path):
    (tmp_path / "agents").mkdir()
    with (
        studio(tmp_path / "agents", **model.environment) as client,
        open_page(browser, client.launch_url) as page,
    ):
        button(page, "Create an agent").wait_for()
        assert not accessibility_faults(page)
        button(page, "Create an agent").click()
        assert "token" not in page.url
        assert not accessibility_faults(page)
        page.get_by_role("textbox", name="Folder").fill("town-crier")
        page.keyboard.press("Enter")

        button(page, "Add capability").click()
        page.get_by_label("Name").fill("shout")
        assert not accessibility_faults(page)
        button(page, "Add tool").click()
        expect(button(page, "Tool shout")).to_have_attribute("aria-current", "true")
        assert not accessibility_faults(page)

        button(page, "Edit source").click()
        replace_text(page, "tools/shout.py", SHOUT.replace("def shout", "def shot"))
        expect(page.get_by_text("does not define the tool 'shout'")).to_be_visible()
        assert not accessibility_faults(page)
        replace_text(page, "tools/shout.py", SHOUT)
        expect(button(page, "No problems")).to_be_visible()
        page.keyboard.press("ControlOrMeta+s")
        expect(page.get_by_text("Saved", exact=True)).to_be_visible()
        assert (tmp_path / "agents/town-crier/tools/shout.py").read_text() == SHOUT

        button(page, "New file").click()
        page.get_by_label("Path").fill("tests/unit/test_shout.py")
        assert not accessibility_faults(page)
        page.keyboard.press("Enter")
        replace_text(
            page,
            "tests/unit/test_shout.py",
            'def test_shout(tools):\n    assert tools["shout"]("a") == "a"\n',
        )
        run(page, "Run unit tests")
        expect(page.get_by_text("Failed after")).to_be_visible()
        assert not accessibility_faults(page)
        button(page, "tests/unit/test_shout.py:2").first.click()
        replace_text(
            page,
            "tests/unit/test_shout.py",
            'def test_shout(tools):\n    assert tools["shout"]("a") == "A"\n',
        )
        button(page, "Run again").click()
        expect(page.get_by_text("Succeeded in")).to_be_visible()
        expect(page.get_by_role("log", name="Output")).to_contain_text("passed")

        model.script(call("shout", text="hear ye"))
        run(page, "Start preview")
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Open Playground").click()
        opened.value.get_by_role("textbox", name="Message").fill("Announce it")
        opened.value.get_by_role("textbox", name="Message").press("Enter")
        expect(opened.value.get_by_text("Result: HEAR YE").first).to_be_visible()

        button(page, "Stop").click()
        expect(page.get_by_text("Stopped after")).to_be_visible()
        expect(page.get_by_role("link", name="Open Playground")).to_be_hidden()


def test_build_a_branching_graph_on_the_canvas_and_run_it(browser, tmp_path):
    with studio(tmp_path) as client, open_page(browser, client.launch_url) as page:

        def add_node(name, runs, text=None):
            button(page, "Add a node to desk_graph").click()
            page.get_by_label("Name").fill(name)
            page.get_by_label("Runs").select_option(label=runs)
            if text:
                page.get_by_label("Text to look for").fill(text)
                assert not accessibility_faults(page)
            button(page, "Add").click()
            expect(page.get_by_role("dialog")).to_be_hidden()

        button(page, "Create an agent").click()
        page.get_by_role("textbox", name="Folder").fill("desk")
        page.keyboard.press("Enter")
        page.get_by_role("button", name=re.compile("^desk.*Root agent")).click()
        button(page, "Turn into a graph").click()
        button(page, "Close the inspector").click()
        add_node("sort", "A branch on some text", "Echo")
        add_node("copy", "A new function")
        page.get_by_title("Drag the end of START → assistant").drag_to(button(page, "Function node sort"))
        expect(button(page, "Edge from START to sort")).to_be_visible()
        for kind, name, route in (("Function", "copy", "yes"), ("Agent", "assistant", "no")):
            page.get_by_title("Drag an edge from sort").drag_to(button(page, f"{kind} node {name}"))
            page.get_by_role("button", name=f"Edge from sort to {name}").click()
            page.get_by_label("Route").fill(route)
            assert route == "yes" or not accessibility_faults(page)
            page.keyboard.press("Enter")
            expect(page.get_by_role("dialog")).to_be_hidden()

        assert warns_before_leaving(page)
        built = (tmp_path / "desk/agent.py").read_text()
        button(page, "Function node copy").click()
        button(page, "Rename node").click()
        page.get_by_label("Name", exact=True).fill("repeat")
        page.keyboard.press("Enter")
        button(page, "Function node repeat").click()
        button(page, "Delete node").click()
        expect(page.get_by_role("button", name="Edge from sort to repeat")).to_be_hidden()
        for name in ("repeat", "copy"):
            button(page, "Undo graph edit").click()
            expect(page.get_by_role("button", name=f"Edge from sort to {name}")).to_be_visible()
        assert (tmp_path / "desk/agent.py").read_text() == built

        button(page, "Chat").click()
        assert not accessibility_faults(page)
        button(page, "Start preview").click()
        for text, answer, taken, skipped in (
            ("echo this", "echo this", "Function node copy", "Agent node assistant"),
            ("Hello", "Words in your message: 1.", "Agent node assistant", "Function node copy"),
        ):
            page.get_by_role("textbox", name="Message").fill(text, timeout=40_000)
            page.keyboard.press("Enter")
            expect(button(page, taken)).to_have_attribute("data-run", "completed")
            expect(button(page, skipped)).not_to_have_attribute("data-run", "completed")
            expect(page.get_by_role("log", name="Conversation")).to_have_attribute("aria-busy", "false")
            expect(page.get_by_role("article").last.get_by_text(answer).last).to_be_visible()
        expect(button(page, "Tool count_words")).to_have_attribute("data-run", "completed")
        button(page, "Function node sort").click()
        expect(page.get_by_label("Inspector", exact=True)).to_contain_text(re.compile("Hello.*Route.*no"))
        assert not accessibility_faults(page)
        add_node("unconnected", "A join")
        expect(page.get_by_text("no path from START reaches 'unconnected'")).to_be_visible()
        expect(page.get_by_text("Your latest edit did not load")).to_be_visible(timeout=20_000)


def test_rename_delete_and_restore_a_file(page, client, root):
    for path, to, reason in (
        ("config.yaml", "a.yaml", "has to stay"),
        ("agent.py", "instructions.md", "already exists"),
        ("agent.py", "../agent.py", "not a path inside"),
        ("agent.py", ".env", "hidden"),
    ):
        assert reason in client.refusal("file/rename", path=path, to=to)
    button(page, "instructions.md").click()
    replace_text(page, "instructions.md", "Unsaved.")
    button(page, "Close instructions.md").click()
    assert not accessibility_faults(page)
    button(page, "Cancel").click()
    button(page, "Rename this file").click()
    page.get_by_label("Path").fill("notes/old.md")
    assert not accessibility_faults(page)
    page.keyboard.press("Enter")
    expect(page.get_by_role("textbox", name="notes/old.md")).to_have_text("Unsaved.")
    button(page, "Delete this file").click()
    button(page, "Delete file").click()
    expect(page.get_by_text("No file is open")).to_be_visible()
    assert not (root / "notes/old.md").exists()
    button(page, "Undo").click()
    expect(page.get_by_text("Restored notes/old.md")).to_be_visible()
    assert (root / "notes/old.md").read_text() == "Unsaved."


def test_pick_the_framework_and_the_model_and_set_a_key(page, client, root):
    (root / ".env").write_text("# Mine\nOPENAI_MODEL=old\nOTHER=1")
    button(page, "Agent settings").click()
    page.get_by_label("Framework").select_option("langgraph")
    page.get_by_label("Model", exact=True).fill("new")
    page.get_by_label("Value", exact=True).fill("it's-${A}")
    assert not accessibility_faults(page)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Saved the settings")).to_be_visible()
    assert client.get("project")["framework"] == "langgraph"
    assert "one line" in client.refusal("settings", framework="adk", variables={"A": "1\nB=2"})
    written = "# Mine\nOTHER=1\nOPENAI_MODEL='new'\nOPENAI_API_KEY='it\\'s-${A}'\n"
    assert (root / ".env").read_text() == written
    assert (root / ".gitignore").read_text() == ".env\n"


def test_add_a_task_and_a_schedule(page):
    for kind, name in (("Task", "send_report"), ("Schedule", "digest")):
        button(page, "Add capability").click()
        page.get_by_role("radio", name=re.compile(f"^{kind}")).check()
        page.get_by_label("Name").fill(name)
        page.keyboard.press("Enter")
        expect(button(page, f"{kind} {name}")).to_have_attribute("aria-current", "true")
    expect(page.get_by_label("Inspector", exact=True)).to_contain_text("0 9 * * *Time zoneUTC")
    expect(button(page, "No problems")).to_be_visible()


def test_memory_and_knowledge_are_capabilities(page, root):
    before = (root / "agent.py").read_text()
    button(page, "Add capability").click()
    page.get_by_role("radio", name=re.compile("^Knowledge base")).check()
    page.get_by_label("Name").fill("handbook")
    page.keyboard.press("Enter")
    expect(button(page, "Knowledge base handbook")).to_have_attribute("aria-current", "true")
    button(page, "Add capability").click()
    page.get_by_role("radio", name=re.compile("^Memory")).check()
    button(page, "Add memory").click()
    expect(button(page, "Memory long_term")).to_have_attribute("aria-current", "true")
    assert (root / "agent.py").read_text().replace(", memory=True)", ")") == before
    assert not accessibility_faults(page)
    button(page, "Turn memory off").click()
    expect(button(page, "Memory long_term")).to_be_hidden()
    assert (root / "agent.py").read_text() == before


def test_the_active_tab_stays_in_view_and_edits_outlast_a_restart(browser, root, tmp_path):
    names = [f"a_module_with_a_long_name_{n}.py" for n in range(7)]
    outside = write_project(tmp_path / "outside", files={f"lib/{name}": "" for name in names})
    with open_page(browser, "about:blank") as page:

        def open_outside():
            page.get_by_label("Agent folder").fill("~/outside")
            button(page, "Open").click()
            expect(page.get_by_role("dialog")).to_be_hidden()

        with studio_command(root, HOME=str(tmp_path)) as first:
            page.goto(first.launch_url)
            button(page, "Open folder").click()
            open_outside()
            expect(page.get_by_role("button", name="Library: 7")).to_be_visible()
            for name in (*names, names[0]):
                page.keyboard.press("ControlOrMeta+k")
                page.get_by_role("combobox", name="Go to").fill(f"lib/{name}")
                page.keyboard.press("Enter")
                expect(button(page, f"Close lib/{name}")).to_be_in_viewport(ratio=0.9)
            expect(button(page, f"Close lib/{names[-1]}")).not_to_be_in_viewport()
            replace_text(page, f"lib/{names[0]}", "MINE = 1")

        with studio_command(root, port=first.port, HOME=str(tmp_path)) as second:
            page.context.new_page().goto(second.launch_url)
            button(page, "Find its folder").wait_for()
            assert not accessibility_faults(page)
            button(page, "Find its folder").click()
            open_outside()
            button(page, "Save").click()
            expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert (outside / "lib" / names[0]).read_text() == "MINE = 1"


def test_a_new_capability_is_shown_when_another_change_overtakes_it(page, root):
    held = []

    def until_held(count):
        eventually(lambda: page.wait_for_timeout(20) or len(held) >= count)

    button(page, "Add capability").click()
    page.get_by_role("radio", name=re.compile("^Task")).check()
    page.get_by_label("Name").fill("send_report")
    page.route(re.compile(r"/project\?"), lambda route: held.append(route))
    with page.expect_response(re.compile(r"/capabilities\?")):
        page.keyboard.press("Enter")
    until_held(2)  # The dialog reads the project, and so does the watcher of its files.
    (root / "instructions.md").write_text("Changed elsewhere.\n")
    until_held(len(held) + 1)
    for route in held:
        route.continue_()
        page.wait_for_timeout(300)

    expect(button(page, "Task send_report")).to_have_attribute("aria-current", "true")


def test_unsaved_edits_go_with_a_deleted_capability_and_come_back(page, root):
    button(page, "Tool greet").dblclick()
    expect(page.get_by_role("textbox", name="tools/greet.py", exact=True)).to_contain_text("Hello")
    replace_text(page, "tools/greet.py", "# Mine\n")
    for name in ("Agent Builder", "Tool greet", "Delete capability…", "Delete capability", "Undo"):
        button(page, name).click()
    expect(page.get_by_text("Restored tools/greet.py")).to_be_visible()
    assert (root / "tools/greet.py").read_text() == "# Mine\n"


def test_delete_restart_and_restore(browser, root):
    (root / "instructions.md").write_text("Always greet first.\n")
    before = tree(root / "tools")
    with open_page(browser, "about:blank") as page:
        with studio_command(root) as first:
            page.goto(first.launch_url)
            button(page, "Tool greet").click()
            button(page, "Delete capability…").click()
            expect(page.get_by_role("dialog")).to_contain_text(
                re.compile("tools/greet.py.*instructions.md:1")
            )
            assert not accessibility_faults(page)
            button(page, "Delete capability").click()
            expect(button(page, "Tool greet")).to_be_hidden()
        assert not (root / "tools/greet.py").exists()
        expect(page.get_by_text("server is not answering")).to_be_visible()

        with studio_command(root, port=first.port) as second:
            expect(page.get_by_text("Open Studio with its private URL")).to_be_visible()
            assert not accessibility_faults(page)
            page.goto(second.launch_url)
            page.get_by_role("button", name="Deleted capabilities").click()
            button(page, "Restore").click()
            expect(page.get_by_text("Nothing to restore")).to_be_visible()
            assert not accessibility_faults(page)
            page.keyboard.press("Escape")
            expect(button(page, "Tool greet")).to_be_visible()
    assert tree(root / "tools") == before


def test_propose_review_conflict_apply_and_undo(page, model, root):
    def proposal(instructions):
        changes = [
            {"path": "tools/shout.py", "content": SHOUT},
            {"path": "instructions.md", "content": instructions},
        ]
        return {"summary": "Added <b>shout</b>.", "changes": changes}

    button(page, "Build with AI").click()
    expect(page.get_by_label("Allow AI to read related project source")).to_be_checked()
    expect(
        page.get_by_label("Allow Fused service and operation metadata to be shared with the model")
    ).not_to_be_checked()
    page.get_by_title("Choose the model").click()
    assert not accessibility_faults(page)
    button(page, "Cancel").click()
    page.get_by_role("button", name="Source context").click()
    page.get_by_role("checkbox", name="agent.py").uncheck()
    assert not accessibility_faults(page)
    button(page, "Share these files").click()

    model.script({"read": ["tools/greet.py"]}, proposal("Be brief. Shout.\n"), proposal("Be kind. Shout.\n"))
    page.get_by_label("Describe a change").fill("Let it shout")
    page.keyboard.press("Enter")
    page.get_by_text("2 source files read").click()
    expect(page.locator("details")).to_contain_text("instructions.mdtools/greet.py")
    expect(page.get_by_text("Added <b>shout</b>.")).to_be_visible()
    assert not accessibility_faults(page)
    button(page, "Review changes").click()
    expect(page.get_by_label("instructions.md before")).to_have_text("Be brief.")
    expect(page.get_by_label("instructions.md after")).to_have_text("Be brief. Shout.")
    assert not accessibility_faults(page)

    (root / "instructions.md").write_text("Be kind.\n")
    button(page, "Apply to project").click()
    expect(page.get_by_role("alert")).to_contain_text("instructions.md changed")
    assert not (root / "tools/shout.py").exists()

    expect(page.get_by_text("Out of date")).to_be_visible()

    button(page, "Ask again").click()
    button(page, "Review changes").nth(1).click()
    expect(page.get_by_label("instructions.md before")).to_have_text("Be kind.")
    button(page, "Apply to project").click()
    expect(button(page, "Tool shout")).to_be_visible()
    assert (root / "instructions.md").read_text() == "Be kind. Shout.\n"

    assert warns_before_leaving(page)
    button(page, "Start a new conversation").click()
    assert not accessibility_faults(page)
    for name in ("Cancel", "Undo"):
        button(page, name).click()
    expect(button(page, "Tool shout")).to_be_hidden()
    assert (root / "instructions.md").read_text() == "Be kind.\n"
    assert not warns_before_leaving(page)

    page.get_by_label("Describe a change").fill("x" * 50_000)
    button(page, "Propose changes").click()
    expect(page.get_by_text("The request should have at most")).to_be_visible()
    expect(page.get_by_label("Describe a change")).to_have_value("x" * 50_000)

    model.script(Reply("late", delay=600))
    page.get_by_label("Describe a change").fill("Think hard")
    button(page, "Propose changes").click()
    expect(page.get_by_text("Asking the model")).to_be_visible()
    button(page, "Stop").click()
    expect(page.get_by_text("Stopped before there was a proposal")).to_be_visible()


def test_sign_in_to_fused_create_apply_and_the_agent_calls_the_server(page, model, fused):
    button(page, "MCP connections").click()
    page.get_by_label("Fused Engine URL").fill(fused.url)
    assert not accessibility_faults(page)
    with page.context.expect_page() as opened:
        button(page, "Connect Fused").click()
    expect(opened.value.get_by_text("Connected to Fused")).to_be_visible()
    assert not accessibility_faults(opened.value)
    opened.value.close()

    page.get_by_role("button", name="Create MCP with Fused").click()
    page.get_by_label("Server name").fill("desk")
    page.get_by_label("Shop", exact=True).check()
    button(page, "Review connection").click()
    expect(page.get_by_role("alert")).to_contain_text("or All operations")
    page.get_by_label("getOrder").check()
    assert not accessibility_faults(page)
    button(page, "Review connection").click()
    expect(page.get_by_label("config.json")).to_contain_text('"getOrder"')
    assert not accessibility_faults(page)
    expect(page.get_by_label("mcp/desk.py after")).to_contain_text(
        "Bearer ${HARNEST_MCP_DESK_15236D26_TOKEN}"
    )
    button(page, "Apply connection").click()
    button(page, "Done").wait_for()
    assert not accessibility_faults(page)
    button(page, "Done").click()
    expect(button(page, "MCP client desk")).to_be_visible()

    model.script(call("desk_execute", operation="getOrder"))
    run(page, "Send a message")
    page.get_by_role("textbox", name="Message").fill("Where is order 42?")
    assert not accessibility_faults(page)
    page.keyboard.press("Enter")
    expect(page.get_by_role("log", name="Output")).to_contain_text("Result: Order 42 has shipped")
    assert fused.tool_calls == [("execute", {"operation": "getOrder"})]

    button(page, "MCP connections").click()
    expect(page.get_by_text("Token expires in 7 days")).to_be_visible()
    assert not accessibility_faults(page)
    button(page, "Renew token").click()
    expect(page.get_by_text("The token is renewed")).to_be_visible()
    button(page, "Disconnect").click()
    expect(button(page, "Connect Fused")).to_be_visible()
    assert not any(secret in page.content() for secret in fused.issued)


def test_an_http_endpoint_and_a_plan_from_the_assistant_go_through_the_same_review(
    page, client, model, fused
):
    server = fused.add_server("desk")
    fused.tokens["my-own-token"] = {"app_family_id": fused.families["desk"]}
    button(page, "MCP connections").click()
    page.get_by_role("button", name="Add HTTP MCP endpoint").click()
    page.get_by_label("Server URL").fill(server["transport_urls"]["versioned_streamable_http"])
    button(page, "Test connection").click()
    expect(page.get_by_role("alert")).to_contain_text("401")
    page.get_by_label("Bearer token").fill("my-own-token")
    button(page, "Test connection").click()
    expect(page.get_by_text("search_docs")).to_be_visible()
    page.get_by_label("Client name").fill("desk")
    assert not accessibility_faults(page)
    for name in ("Review connection", "Apply connection", "Done", "MCP client desk", "Build with AI"):
        button(page, name).click()

    client.sign_in(fused)
    services = [{"slug": "chat", "version": "v1", "operations": ["postMessage"]}]
    model.script(
        {"connection": {"kind": "create", "resource": "alerts", "name": "alerts", "services": services}}
    )
    page.get_by_label("Allow Fused service").check()
    page.get_by_label("Describe a change").fill("Post alerts to the team")
    button(page, "Propose changes").click()
    button(page, "Open MCP plan").click()
    expect(page.get_by_label("postMessage")).to_be_checked()
    assert ("alerts", "1.0.0") not in fused.servers
    held = []
    page.route(re.compile("connections/apply"), lambda route: held.append(route))
    for name in ("Review connection", "Apply connection"):
        button(page, name).click()
    expect(button(page, "Cancel")).to_be_disabled()
    page.keyboard.press("Escape")
    expect(page.get_by_text("Applying cannot be stopped")).to_be_visible()
    held[0].continue_()
    expect(page.get_by_text("The connection was applied")).to_be_visible()
    expect(button(page, "MCP client alerts")).to_be_visible()

    for name in ("MCP connections", "Change…"):
        button(page, name).click()
    page.get_by_label("Bearer token").fill("my-next-token")
    assert not accessibility_faults(page)
    for name in ("Save connection", "MCP connections"):
        button(page, name).click()
    button(page, "Remove…").first.click()
    assert not accessibility_faults(page)
    button(page, "Remove connection").click()
    expect(page.get_by_text("The connection is removed")).to_be_visible()
    assert [each["path"] for each in client.get("connections")] == ["mcp/desk.py"]


def test_edits_made_elsewhere_appear_and_never_replace_unsaved_ones(page, root):
    button(page, "Tool greet").wait_for()
    write_project(root, files={"tools/shout.py": SHOUT, "tools/notes.txt": ""})
    expect(button(page, "Tool shout")).to_be_visible()
    expect(page.get_by_text("This agent cannot run: it has 1 error")).to_be_visible()

    page.keyboard.press("ControlOrMeta+k")
    page.get_by_role("combobox").fill("instr")
    assert not accessibility_faults(page)
    page.keyboard.press("Enter")
    editor = page.get_by_role("textbox", name="instructions.md", exact=True)
    expect(editor).to_be_focused()
    (root / "instructions.md").write_text("From elsewhere.")
    expect(editor).to_have_text("From elsewhere.")

    replace_text(page, "instructions.md", "Mine.")
    (root / "instructions.md").write_text("Theirs.")
    expect(page.get_by_text("was changed on disk")).to_be_visible()
    button(page, "Save").click()
    expect(page.get_by_text("so it was not saved")).to_be_visible()
    assert (root / "instructions.md").read_text() == "Theirs."

    button(page, "Compare and resolve").click()
    (root / "instructions.md").write_text("Theirs again.")
    expect(page.get_by_label("instructions.md before")).to_have_text("Theirs again.")
    assert not accessibility_faults(page)
    button(page, "Save mine over it").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert (root / "instructions.md").read_text() == "Mine."

    replace_text(page, "instructions.md", "Ours.")
    (root / "instructions.md").write_text("Yours.")
    expect(page.get_by_role("navigation").get_by_label("unsaved, and changed on disk")).to_be_visible()
    for name in ("Compare and resolve", "Merge by hand", "Save"):
        button(page, name).click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert (root / "instructions.md").read_text() == "Ours."


def test_a_missing_file_is_created_and_its_unsaved_edits_follow_a_renamed_folder(browser, root, tmp_path):
    (root / "instructions.md").unlink()
    with studio(tmp_path) as client, open_page(browser, client.launch_url) as page:
        button(page, "1 problem").click()
        assert not accessibility_faults(page)
        page.get_by_role("button", name="instructions.md is missing").click()
        button(page, "Create file").click()
        replace_text(page, "instructions.md", "Mine.")
        moved = root.rename(tmp_path / "moved")
        for name in ("Refresh", "Find its folder"):
            button(page, name).click()
        page.get_by_label("Agent folder").fill("moved")
        assert not accessibility_faults(page)
        for name in ("Open", "Save"):
            button(page, name).click()
        expect(page.get_by_text("Saved", exact=True)).to_be_visible()
        expect(button(page, "Find its folder")).to_be_hidden()
    assert (moved / "instructions.md").read_text() == "Mine."


def test_a_graph_is_drawn_and_the_canvas_works_from_the_keyboard(page, root):
    graph = """
        from harnest.graph import START, Edge, Graph

        def sort(text):
            "Pick a queue."

        root_agent = Graph("desk", {"sort": sort, "hello": "greet"}, [Edge(START, "sort"), Edge("sort", "hello", "<i>new</i>"), Edge("hello", "hello", 2)])
    """
    write_project(root, files={"agent.py": graph, "tools/shout.py": SHOUT})
    expect(page.get_by_text("<i>new</i>")).to_be_visible()
    button(page, "Function node sort").press("Enter")
    expect(page.get_by_label("Inspector", exact=True)).to_contain_text("Pick a queue.")
    assert not accessibility_faults(page)

    button(page, "Tool greet").press("ArrowDown")
    expect(button(page, "Tool shout")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_label("Inspector", exact=True)).to_be_hidden()
    button(page, "Tools: 2 in desk").press("Space")
    expect(button(page, "Tool greet")).to_be_hidden()
    page.get_by_label("Find a capability").fill("SHO")
    expect(page.get_by_role("button", name=re.compile("^Tool (greet|shout)"))).to_have_text(["shout"])
