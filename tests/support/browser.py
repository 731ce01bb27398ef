"""Playwright on the system's Chromium."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, expect, sync_playwright

from harnest.adapters.browser.chromium import FLAGS

PATIENCE_MS = 90_000


@contextmanager
def chromium() -> Iterator[Browser]:
    """Playwright holds this thread's event loop meanwhile, so a fixture of it may last a module at most."""
    program = os.environ.get("HARNEST_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "Install Chromium, or name it in HARNEST_CHROMIUM"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@contextmanager
def open_page(browser: Browser, url: str, **options) -> Iterator[Page]:
    """A page with storage of its own. An uncaught exception or a breach of the content policy fails the test."""
    options = {"viewport": {"width": 1440, "height": 900}, "reduced_motion": "reduce"} | options
    faults = []
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on(
            "console", lambda note: "Content Security Policy" in note.text and faults.append(note.text)
        )
        page = context.new_page()
        page.goto(url)
        yield page
    assert not faults, "\n".join(faults)
