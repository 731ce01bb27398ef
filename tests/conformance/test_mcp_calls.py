import sys

import pytest

from harnest.domain.conversation.identity import ANONYMOUS
from support.model_server import call
from support.protocols import PNG_BASE64, PNG_URL
from support.sources import source

SERVER = '''
import base64
from mcp.server.mcpserver import Image, MCPServer
from mcp_types import BlobResourceContents, EmbeddedResource

server = MCPServer("shop")

@server.tool()
def price(item: str) -> str:
    """Quote a price."""
    return f"{item} costs 3"

@server.tool()
def buy(item: str) -> str:
    """Buy an item."""
    return f"bought {item}"

@server.tool(structured_output=False)
def photograph(data: str):
    """Show an item, with its label."""
    label = BlobResourceContents(uri="shop://labels/a%20b.txt", blob="YWJj", mime_type="text/plain")
    return ["Here", Image(data=base64.b64decode(data), format="png"), EmbeddedResource(resource=label)]

server.run()
'''


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop.py").write_text(SERVER)

    def files(guarded):
        client = f"""
            from harnest.mcp import MCPClient

            @require_human_approval(message="Buy {{item}}?", tools=[{guarded!r}])
            def client():
                return MCPClient.stdio({sys.executable!r}, {str(tmp_path / "shop.py")!r}, prefix="shop")
        """
        return {"mcp/shop.py": source(client)}

    return files


def test_a_models_and_a_tools_calls_pass_the_same_hooks_and_approval(on_both, shop):
    files = shop("buy") | {
        "lifecycle/hooks.py": source("""
            @lifecycle.mcp.before
            def shout(ctx, request):
                NOTES.append(f"{ctx.client_name}.{ctx.tool_name}")
                return ctx.next(dataclasses.replace(request, arguments={"item": request.arguments["item"].upper()}))
        """),
        "tools/restock.py": source('''
            @tool
            async def restock():
                """Buy more."""
                return await context.mcp("shop").call_tool("buy", {"item": "milk"})
        '''),
    }

    async def scenario(chat):
        wait = (await chat.say("Go")).wait
        assert (wait.action, wait.message) == ("mcp:shop.buy", "Buy TEA?")
        assert (await chat.decide()).wait.message == "Buy MILK?"
        await chat.decide()

    seen = on_both(
        files,
        [call("shop_price", item="tea"), call("shop_buy", item="tea"), call("restock"), "Done"],
        scenario,
    )

    assert seen.offered() == ["restock", "shop_price", "shop_buy", "shop_photograph"]
    assert [result["result"] for result in seen.results()] == ["TEA costs 3", "bought TEA", "bought MILK"]
    assert seen.notes == ["shop.price", "shop.buy", "shop.buy"]


def test_a_misspelt_guard_fails_the_turn(on_both, shop):
    seen = on_both(shop("purchase"), [])

    assert (
        str(seen.last.exception)
        == "mcp/shop.py: approval names 'purchase', but the tools are price, buy, photograph"
    )


def test_a_servers_image_is_shown_to_the_model_and_its_files_are_linked(on_both, shop):
    async def scenario(chat):
        chat.session_id = (await chat.conversations.sessions.create(ANONYMOUS, "s")).id
        await chat.say("Show me")

    script = [call("shop_photograph", data=PNG_BASE64), call("shop_photograph", data=PNG_BASE64[:48]), "Done"]
    seen = on_both(shop("buy"), script, scenario)

    (text, image, label), cut_off = seen.results()
    assert (text["text"], image["width"], label["name"], label["sizeBytes"]) == ("Here", 1, "a b.txt", 3)
    assert label["url"] == f"/sessions/s/assets/{label['assetId']}"
    assert seen.sent(1)[-1][1][1:] == [{"type": "image_url", "image_url": {"url": PNG_URL}}]
    assert "error" in cut_off and "cut off or damaged" in seen.sent()[-1][1]


def test_code_connects_to_a_server_that_no_model_is_given(on_both, shop, tmp_path):
    look = f"""
        from harnest.mcp import MCPClient

        @tool
        async def look():
            "Look."
            async with MCPClient.stdio({sys.executable!r}, {str(tmp_path / "shop.py")!r}, tools=["price"]).connect() as shop:
                NOTES.append([each["name"] for each in (await shop.list_tools())["tools"]])
                NOTES.append(await shop.call_tool("price", {{"item": "tea"}}))
            await shop.list_tools()
    """
    seen = on_both({"tools/look.py": source(look)}, [call("look"), "Done"])
    assert (seen.offered(), seen.notes) == (["look"], [["price"], {"result": "tea costs 3"}])
    assert "block has ended" in seen.sent()[-1][1]
