import pytest

from harnest.domain.conversation.errors import Refusal
from support.model_server import call
from support.projects import NOTES
from support.sources import ADD, REFUND, source

WATCHING = {
    "lifecycle/watch.py": source("""
        @lifecycle.agent.before
        @lifecycle.model.before
        def watch(ctx, value):
            NOTES.append(type(value).__name__)

        @lifecycle.tool.before
        def cap(ctx, request):
            NOTES.append(f"before {request.name}")
            if request.name == "refund":
                return ctx.next(dataclasses.replace(request, kwargs={**request.kwargs, "amount": 3}))
            return ctx.next()
    """)
}


@pytest.mark.parametrize("stream", [False, True])
def test_an_approval_survives_a_restart_and_repeats_nothing(on_both, stream):
    async def scenario(chat):
        wait = (await chat.say("Refund it")).wait
        assert (wait.action, wait.arguments) == ("tool:refund", {"order": "{amount}", "amount": 3})
        assert wait.message == "Refund 3.0 for {amount}?"
        assert not any(note.startswith("refund") for note in NOTES)
        await chat.restart()
        await chat.decide()

    script = [call("add", a=1), call("refund", order="{amount}", amount=900), "Refunded"]
    seen = on_both(ADD | REFUND | WATCHING, script, scenario, stream=stream)

    assert seen.notes == [
        *("InvocationRequest", "ModelCallRequest", "before add", "add 1 1"),
        *("ModelCallRequest", "before refund", "refund {amount} 3.0", "ModelCallRequest"),
    ]
    assert (seen.last.text, seen.results(), len(seen.requests)) == ("Refunded", [2, "refunded"], 3)
    assert len([event for event in seen.streamed if event["type"] == "tool_call"]) == (2 if stream else 0)


def test_a_running_sibling_finishes_before_the_turn_waits(on_both):
    files = REFUND | {
        "tools/slow.py": source('''
            @tool
            async def slow():
                """Take a while."""
                await asyncio.sleep(0.05)
                NOTES.append("slow")
        ''')
    }

    async def scenario(chat):
        await chat.say("Go")
        assert NOTES == ["slow"]
        await chat.decide()

    seen = on_both(files, [[call("slow"), call("refund", order="a")], "Done"], scenario)

    assert seen.notes == ["slow", "refund a 5"]


def test_each_guarded_call_needs_its_own_approval(on_both):
    async def scenario(chat):
        assert (await chat.say("Go")).wait.arguments["order"] == "a"
        assert (await chat.decide()).wait.arguments["order"] == "b"
        assert (await chat.decide(approved=False)).status == "denied"
        await chat.say("And now?")

    seen = on_both(REFUND, [[call("refund", order="a"), call("refund", order="b")], "One refund"], scenario)

    assert (seen.notes, seen.last.text) == (["refund a 5"], "One refund")


def test_a_subagents_tool_is_guarded_too(on_both):
    files = {
        "subagents/billing/agent.py": source("billing = Agent('billing', MODEL)"),
        "subagents/billing/instructions.md": "You do billing.",
        "subagents/billing/tools/refund.py": REFUND["tools/refund.py"],
    }

    async def scenario(chat):
        assert (await chat.say("Go")).status == "requires_action"
        await chat.restart()
        await chat.decide()

    script = [call("transfer_to_agent", agent_name="billing"), call("refund", order="a"), "Refunded"]
    seen = on_both(files, script, scenario)

    assert (seen.notes, seen.last.text) == (["refund a 5"], "Refunded")
    assert [event["activity"] for event in seen.events("agent_activity")] == [
        "started",
        "handoff",
        "started",
        "completed",
    ]


@pytest.mark.parametrize("decorators", ["@client_tool\n@guard", "@guard\n@client_tool"])
def test_a_client_tool_is_approved_then_answered_by_the_caller(on_both, decorators):
    locate = source(f'''
class Place(BaseModel):
    city: str
guard = require_human_approval(message="Locate?")

{decorators}
def locate(precise: bool) -> Place:
    """Ask the device where it is."""
    NOTES.append("never")
''')

    async def scenario(chat):
        assert (await chat.say("Where?")).wait.kind == "approval"
        wait = (await chat.decide()).wait
        assert (wait.kind, wait.action, wait.arguments) == ("client_tool", "locate", {"precise": True})
        await chat.restart()
        with pytest.raises(Refusal):
            await chat.submit({"town": "Oslo"})
        await chat.submit({"city": "Oslo"})

    seen = on_both({"tools/locate.py": locate}, [call("locate", precise=True), "In Oslo"], scenario)

    assert (seen.results(), seen.notes) == ([{"city": "Oslo"}], [])


@pytest.mark.parametrize(("approved", "status"), [(True, "completed"), (False, "denied")])
def test_a_block_and_a_guarded_function_called_by_a_tool_ask_first(on_both, approved, status):
    files = {
        "tools/wipe.py": source('''
            @require_human_approval(message="Erase {disk}?")
            def _erase(disk):
                NOTES.append(f"erased {disk}")

            @tool
            async def wipe():
                """Wipe the disk."""
                NOTES.append("planned")
                async with request_human_approval(action="wipe", message="Wipe {n}?", arguments={"n": 2}):
                    await _erase("b")
        ''')
    }

    async def scenario(chat):
        wait = (await chat.say("Wipe")).wait
        assert (wait.action, wait.message) == ("dynamic:wipe", "Wipe 2?")
        assert (await chat.decide()).wait.message == "Erase b?"
        await chat.decide(approved)

    seen = on_both(files, [call("wipe"), "Wiped"], scenario)

    assert (seen.last.status, seen.notes) == (status, ["planned", "erased b"] if approved else ["planned"])


def test_an_approved_call_gets_the_arguments_that_any_call_would(on_both):
    tool = source('''
        from typing import Annotated
        from pydantic import AfterValidator, SecretStr

        @tool
        @require_human_approval(message="Pay {cents}?")
        def pay(cents: Annotated[int, AfterValidator(lambda euros: euros * 100)], pin: SecretStr, note: str = None):
            """Pay."""
            NOTES.append([cents, pin.get_secret_value(), note])
    ''')

    async def scenario(chat):
        assert (await chat.say("Pay")).wait.message == "Pay 300?"
        await chat.decide()

    seen = on_both({"tools/pay.py": tool}, [call("pay", cents=3, pin="12"), "Paid"], scenario)

    assert seen.notes == [[300, "12", None]]


def test_a_hook_changes_one_argument_and_a_loose_default_stays(on_both):
    files = {
        "tools/find.py": source(
            "@tool(description='Find.')\ndef find(n: int, tag: str = None): return [n, tag]"
        ),
        "lifecycle/cap.py": source("""
            @lifecycle.tool.before
            def cap(ctx, request):
                return ctx.next(dataclasses.replace(request, kwargs=request.kwargs | {"n": 10}))
        """),
    }

    assert on_both(files, [call("find", n=99), "Found"]).results() == [[10, None]]
