"""Take the manual's pictures of Studio and the Playground, from copies of the examples."""

import io
import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Browser, Page, expect

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.browser import chromium, open_page
from support.commands import serving
from support.fused import Fused
from support.model_server import ModelServer
from support.playground import button, say, trace
from support.studio import studio

ROOT = Path(__file__).parents[1]
SCREEN = {"viewport": {"width": 1360, "height": 820}, "device_scale_factor": 1.5}
OFFLINE = {"OPENAI_MODEL": ""}
SETTLE_MS = 700
CANCEL_ORDER = '''from harnest.lib.shop import find_order

from harnest.agent import tool
from harnest.agent.approval import require_human_approval


@tool
@require_human_approval(message="Cancel order {order_id}?")
def cancel_order(order_id: str) -> str:
    """Cancel an order that has not shipped."""
    find_order(order_id).status = "cancelled"
    return "Cancelled."
'''


def take(page: Page, name: str, *, dark: bool = False) -> None:
    for dismiss in button(page, "Dismiss").all():
        dismiss.dispatch_event("click")
    page.emulate_media(color_scheme="dark" if dark else "light")
    page.mouse.move(0, 0)
    page.wait_for_timeout(SETTLE_MS)
    picture = Image.open(io.BytesIO(page.screenshot(caret="initial")))
    picture.save(ROOT / "docs/images" / name, quality=85, optimize=True)


def press(page: Page, *names: str) -> None:
    for name in names:
        button(page, name).click()


def running(browser: Browser, examples: Path) -> None:
    with studio(examples) as client, open_page(browser, "about:blank", **SCREEN) as page:
        page.goto(client.launch_url.replace("/#", "/?project=expenses#"))
        press(page, "Chat", "Start preview")
        say(page, "500 for meals")
        press(page, "Approve")
        expect(button(page, "Function node pay")).to_have_attribute("data-run", "completed")
        press(page, "Function node decide")
        take(page, "studio-graph.webp", dark=True)

        page.goto(f"{client.url}/?project=helpdesk")
        press(page, "Tool refund_order approval")
        take(page, "studio-canvas.webp")
        press(page, "Run tool", "Start preview")
        page.get_by_label("order_id", exact=True).fill("A-1001")
        press(page, "Run")
        button(page, "Approve").wait_for()
        take(page, "studio-tool.webp")


def editing(browser: Browser, root: Path) -> None:
    instructions = root / "instructions.md"
    before = instructions.read_text()
    with (
        ModelServer() as model,
        Fused() as fused,
        studio(root, **model.environment) as client,
        open_page(browser, client.launch_url, **SCREEN) as page,
    ):
        press(page, "Tool refund_order approval", "Delete capability…")
        take(page, "studio-deleting.webp")
        press(page, "Cancel", "Build with AI")
        changes = [
            {"path": "tools/cancel_order.py", "content": CANCEL_ORDER},
            {"path": "instructions.md", "content": f"{before}Cancel an order only if it has not shipped.\n"},
        ]
        model.script({"summary": "I added cancel_order, which asks for approval first.", "changes": changes})
        page.get_by_label("Describe a change").fill("Let customers cancel an order that has not shipped")
        page.keyboard.press("Enter")
        page.get_by_text("source files read").click()
        take(page, "studio-assistant.webp", dark=True)
        press(page, "Review changes")
        take(page, "studio-review.webp")

        press(page, "Cancel", "Build with AI")
        press(page, "MCP connections")
        page.get_by_label("Fused Engine URL").fill(fused.url)
        press(page, "Connect Fused")
        page.get_by_role("button", name="Create MCP with Fused").click()
        page.bring_to_front()
        page.get_by_label("Server name").fill("shop")
        page.get_by_label("Shop", exact=True).check()
        page.get_by_label("getOrder").check()
        press(page, "Review connection")
        button(page, "Apply connection").wait_for()
        take(page, "studio-connections.webp")

        press(page, "Cancel", "instructions.md")
        page.get_by_role("textbox", name="instructions.md").press("ControlOrMeta+End")
        page.keyboard.insert_text("Keep answers short.\n")
        instructions.write_text(f"{before}Answer in the customer's language.\n")
        press(page, "Compare and resolve")
        take(page, "studio-editing.webp")

        press(page, "Discard my edits", "Agent Builder")
        tool = root / "tools/look_up_order.py"
        tool.write_text(tool.read_text().replace("def look_up_order", "def lookup_order"))
        press(page, "Show problems", "Tool look_up_order")
        take(page, "studio-states.webp")


def playground(browser: Browser, examples: Path) -> None:
    with serving("serve", examples / "expenses") as server, open_page(browser, server.url, **SCREEN) as page:
        for claim in ("12 for books", "40 for cigars", "500 for meals"):
            say(page, claim)
        press(page, "Approve")
        button(page, "Completed pay").wait_for()
        press(page, "Traces", "Completed manager")
        take(page, "playground-graph.png")

    tool = examples / "helpdesk/tools/open_ticket.py"
    crash = '\n    raise ConnectionError("the ticket system is not answering")\n    return '
    tool.write_text(tool.read_text().replace("\n    return ", crash))
    with (
        serving("serve", examples / "helpdesk", env=OFFLINE) as server,
        open_page(browser, server.url, **SCREEN) as page,
    ):
        for message in ("Where is order A-1003?", "My brakes are broken"):
            say(page, message)
            button(page, "A bad answer").wait_for()
            press(page, "New session")
        say(page, "Where is order A-1002?")
        say(page, "Refund order A-1001")
        button(page, "Approve").wait_for()
        page.get_by_role("button", name=re.compile("^Trace · ")).first.click()
        trace(page).locator("summary", has_text="look_up_order").click()
        take(page, "playground.png")
        press(page, "Traces")
        page.get_by_role("list", name="Turns").get_by_role("button", name="brakes").click()
        take(page, "playground-traces.png")


def main() -> None:
    with TemporaryDirectory() as scratch, chromium() as browser:

        def examples(purpose: str) -> Path:
            copy = Path(scratch, purpose, "examples")
            return shutil.copytree(ROOT / "examples", copy, ignore=shutil.ignore_patterns(".harnest"))

        running(browser, examples("running"))
        editing(browser, examples("editing") / "helpdesk")
        playground(browser, examples("playground"))


if __name__ == "__main__":
    main()
