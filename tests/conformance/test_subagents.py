from support.model_server import Reply, call
from support.sources import ADD, source

TEAM = ADD | {
    "subagents/billing/agent.py": source("billing = Agent('billing', MODEL, description='Invoices.')"),
    "subagents/billing/instructions.md": "You do billing.",
    "subagents/billing/tools/whoami.py": source('''
        @tool
        def whoami():
            """Say who is asking."""
            return [context.agent_name, context.parent_agent_name, context.depth, context.is_root]
    '''),
    "subagents/billing/subagents/tax.py": source("tax = Agent('tax', MODEL, instruction='You do tax.')"),
    "subagents/sales.py": source("sales = Agent('sales', MODEL, instruction='You sell.')"),
}


def transfer(name):
    return call("transfer_to_agent", agent_name=name)


def delegates(seen, index):
    return seen.requests[index]["tools"][-1]["function"]["parameters"]["properties"]["agent_name"]["enum"]


def test_location_decides_tools_instructions_and_delegates(on_both):
    seen = on_both(TEAM, [transfer("billing"), call("whoami"), transfer("tax"), "No tax."])

    assert [seen.sent(n)[0][1] for n in range(4)] == ["Be brief.", *["You do billing."] * 2, "You do tax."]
    assert seen.offered(0) == ["add", "transfer_to_agent"]
    assert seen.offered(1) == ["whoami", "transfer_to_agent"]
    assert [delegates(seen, n) for n in (0, 1, 3)] == [
        ["billing", "sales"],
        ["tax", "sample", "sales"],
        ["billing"],
    ]
    assert seen.results()[1] == ["billing", "sample", 1, False]
    assert [
        (e["agent"], e["target"]) for e in seen.events("agent_activity") if e["activity"] == "handoff"
    ] == [
        ("sample", "billing"),
        ("billing", "tax"),
    ]
    assert seen.events("message") == [
        {"type": "message", "role": "assistant", "text": "No tax.", "agent": "tax"}
    ]


def test_the_active_agent_keeps_the_conversation_across_a_restart(on_both):
    async def scenario(chat):
        await chat.say("One")
        await chat.restart()
        await chat.say("Two")
        await chat.say("Three")

    seen = on_both(TEAM, [transfer("sales"), "Buy", transfer("sample"), "Back", "Still here"], scenario)

    assert [seen.sent(n)[0][1] for n in (2, 3, 4)] == ["You sell.", "Be brief.", "Be brief."]


def test_a_transfer_to_a_stranger_is_refused(on_both):
    seen = on_both(TEAM, [transfer("tax"), "Sorry"])

    assert seen.results() == [{"error": "agent_name must be one of: billing, sales."}]


def test_calls_beside_a_transfer_still_finish(on_both):
    seen = on_both(TEAM, [[transfer("sales"), call("add", a=1)], "Sold"], ordered=False)

    assert (seen.notes, seen.last.text, seen.sent()[-1]) == (["add 1 1"], "Sold", ("tool", "2"))


def test_agents_that_pass_the_turn_back_and_forth_are_stopped(on_both):
    seen = on_both(
        TEAM | {"agent.py": source("root_agent = Agent('sample', MODEL, max_model_calls=4)")},
        [lambda body: transfer("sample" if body["messages"][0]["content"] == "You sell." else "sales")],
    )

    assert (seen.last.status, len(seen.requests)) == ("failed", 4)


NARRATING = [transfer("billing"), Reply(text="Checking. ", calls=[call("whoami")]), "Paid."]


def streamed_text(seen):
    return [event["text"] for event in seen.streamed if event["type"] == "message"]


def test_a_subagents_answer_streams(on_both):
    seen = on_both(TEAM, [*NARRATING[:2], "It is paid."], stream=True)
    assert (streamed_text(seen), seen.last.text) == (["Checking. ", "It ", "is ", "paid."], "It is paid.")


def test_a_hook_sees_a_subagents_answer_before_the_stream_does(on_both):
    hook = source(
        "@lifecycle.model.after\ndef hide(ctx, reply): return ctx.finish(reply.text.replace('is', '*'))"
    )
    seen = on_both(TEAM | {"lifecycle/hide.py": hook}, [transfer("billing"), "It is paid."], stream=True)
    assert streamed_text(seen) == ["It * paid."]


def test_a_subagents_narration_can_be_hidden_from_a_stream(on_both):
    policy = source("""
        from harnest.output import OutputPolicy
        @lifecycle.output_policy
        def policy():
            return OutputPolicy(subagent_messages=False)
    """)
    seen = on_both(TEAM | {"lifecycle/policy.py": policy}, NARRATING, stream=True)
    assert (streamed_text(seen), seen.transcript[3].public_text) == (["Paid."], "")


def test_the_output_policy_shows_narration_and_hides_tools(on_both):
    policy = source("""
        from harnest.output import AgentMetadataMode, OutputPolicy

        @lifecycle.output_policy
        def policy():
            return OutputPolicy(subagent_messages=True, tool_activity=False, agent_metadata=AgentMetadataMode.SUPPRESS)
    """)
    seen = on_both(TEAM | {"lifecycle/policy.py": policy}, NARRATING, stream=True)

    assert ([event["text"] for event in seen.events("message")], seen.last.text) == (
        ["Checking. ", "Paid."],
        "Paid.",
    )
    assert [event["text"] for event in seen.streamed if event.get("newMessage")] == ["Paid."]
    assert {event["type"] for event in seen.streamed} == {"message", "agent_activity"}
