"""Sources and memories in the Playground, with the example that has both."""

import shutil

from playwright.sync_api import expect

from support.accessibility import accessibility_faults
from support.browser import chromium, open_page
from support.commands import serving
from support.manual import REPOSITORY


def test_an_answer_shows_its_sources_and_a_memory_can_be_forgotten(tmp_path):
    root = shutil.copytree(
        REPOSITORY / "examples/concierge", tmp_path / "a", ignore=shutil.ignore_patterns(".harnest")
    )
    with (
        serving("serve", root, env={"OPENAI_MODEL": ""}) as server,
        chromium() as browser,
        open_page(browser, server.url) as page,
    ):
        page.get_by_role("tab", name="Memory").click()
        inspector = page.get_by_role("complementary", name="Inspector")

        def say(text, answer):
            page.get_by_role("textbox", name="Message").fill(text)
            page.keyboard.press("Enter")
            expect(page.locator(".turn").last).to_contain_text(answer)
            expect(page.locator(".working")).to_have_count(0)

        say("I prefer tea.", "I will remember")
        expect(inspector).to_contain_text("I prefer tea.")
        say("How much is parking?", "6 euros")
        sources = page.get_by_role("region", name="Sources")
        sources.get_by_text("house/prices.csv").click()
        expect(sources).to_contain_text("Behind the house")
        assert not accessibility_faults(page)

        inspector.get_by_role("button", name="Forget preference").click()
        expect(inspector).to_contain_text("Nothing is remembered")
        say("I prefer coffee.", "I will remember")
        inspector.get_by_role("button", name="Forget everything").click()
        assert not accessibility_faults(page)
        page.get_by_role("button", name="Delete all memories").click()
        expect(inspector).to_contain_text("Nothing is remembered")
        page.reload()
        expect(sources).to_contain_text("house/prices.csv")
