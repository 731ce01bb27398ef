"""A tool defers a task, and the task talks to the agent."""

from support.model_server import call

FILES = {
    "tasks/summarise.py": '''
        from harnest import context
        from harnest.task import task
        from support.projects import NOTES

        @task(max_retries=1)
        async def summarise(topic: str):
            """Ask the agent, and fail once afterwards."""
            session = await context.agent.create_session(state={"topic": topic}, key="main")
            reply = await session.invoke(f"Summarise {topic}")
            NOTES.append([context.metadata["attempt"], reply.output_text, await context.session.get("tone")])
            if context.metadata["attempt"] == 1:
                raise ConnectionError("the mail server hung up")
            events = [event async for event in session.stream("Shorter")]
            return {"summary": reply.output_text, "short": "".join(event.get("text", "") for event in events)}
    ''',
    "tools/start.py": '''
        from harnest import context
        from harnest.agent import tool
        from harnest.tasks.summarise import summarise

        @tool
        async def start(topic: str) -> dict:
            """Summarise in the background."""
            handle = await summarise.defer(topic)
            return {"name": handle.task_name, **await handle.result()}
    ''',
    "tools/remember.py": '''
        from harnest import context
        from harnest.agent import tool

        @tool
        async def remember() -> str:
            """Keep a preference."""
            await context.session.set("tone", "dry")
            return "kept"
    ''',
}


def test_a_retry_gets_the_same_session_and_repeats_no_finished_turn(on_both):
    script = [call("remember"), "Noted.", call("start", topic="bees"), "Bees dance.", "Dance.", "Done."]

    seen = on_both(FILES, script, ["Be dry", "Go"])

    assert seen.results() == [
        {"name": "harnest.sample.tasks.summarise", "summary": "Bees dance.", "short": "Dance."}
    ]
    assert seen.notes == [[1, "Bees dance.", "dry"], [2, "Bees dance.", "dry"]]
    assert seen.sent(4)[1:] == [("user", "Summarise bees"), ("assistant", "Bees dance."), ("user", "Shorter")]
