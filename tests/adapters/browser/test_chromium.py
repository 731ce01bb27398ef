import asyncio
import os

import pytest

from harnest.adapters.browser.chromium import Chromium
from harnest.domain.harness.ports import PageError
from support.harness import serving

PAGE = b"""<input id="key"><p id="echo"></p><p hidden>Unseen</p>
<select onchange="echo.innerText = confirm('Sure?') && this.value"><option>One<option>Two</select>
<script>key.oninput = () => echo.innerText = key.value; missing()</script>"""


def test_a_page_is_used_read_and_pictured_without_its_secret():
    async def use(url):
        browser = Chromium(os.environ)
        try:
            async with browser.page() as page:
                await page.open(url)
                await page.fill("select", "Two")
                assert (await page.text("p"), await page.text("table")) == ("Two", None)
                outline = await page.outline()
                assert "Uncaught error: missing is not defined" in outline and "dialog: Sure?" in outline
                with pytest.raises(PageError, match="resolved to 2 elements"):
                    await page.click("p")

                pictures = []
                for secret, hiding in (
                    ("key1", None),
                    ("key2", None),
                    ("key1", r"KEY\d"),
                    ("key2", r"KEY\d"),
                ):
                    await page.fill("#key", secret)
                    pictures.append(await page.screenshot(hiding=hiding))
                assert pictures[0] != pictures[1] and pictures[2] == pictures[3]
        finally:
            await browser.close()

    with serving(lambda path, body: (200, "text/html", PAGE)) as url:
        asyncio.run(use(url))


def test_a_browser_that_is_not_there_is_named():
    assert "no-such-browser" in asyncio.run(Chromium({"HARNEST_CHROMIUM": "no-such-browser"}).missing())
