"""Every test here runs one project on ADK and on LangGraph, and fails unless both did the same."""

import asyncio
import json
import re
from dataclasses import dataclass

import pytest

from support.model_server import ModelServer
from support.projects import FRAMEWORKS, NOTES, Chat, write_project


@dataclass
class Seen:
    responses: list
    streamed: list
    requests: list
    """The JSON bodies that the model got."""
    notes: list
    session: object
    transcript: list

    @property
    def last(self):
        return self.responses[-1]

    def events(self, kind):
        return [event for event in self.last.events if event["type"] == kind]

    def results(self):
        return [event["result"] for event in self.events("tool_result")]

    def sent(self, index=-1):
        return [(message["role"], message.get("content")) for message in self.requests[index]["messages"]]

    def offered(self, index=-1):
        return [tool["function"]["name"] for tool in self.requests[index].get("tools", [])]

    def comparable(self, ordered):
        def arranged(items):
            texts = [_without_ids(item) for item in items]
            return texts if ordered else sorted(texts)

        return {
            "outcomes": [
                (r.status, r.text, r.result, r.usage, type(r.exception).__name__) for r in self.responses
            ],
            "events": [arranged(response.events) for response in self.responses],
            "streamed": arranged(self.streamed),
            "requests": arranged(self.requests),
            "notes": arranged(self.notes),
            "state": (self.session.state, self.session.application_data),
        }


def _without_ids(value):
    text = json.dumps(value, sort_keys=True, default=repr)
    return re.sub(r'call_\w+|"(adk|langgraph)"', "_", text)


@pytest.fixture
def on_both(tmp_path):
    def run(files, script, scenario="Hello", *, stream=False, ordered=True):
        """`scenario` is one message, a list of them, or an async function of a `Chat`."""

        async def observe(framework, server):
            folder = write_project(tmp_path / framework, framework, files)
            async with Chat(folder, server.environment, stream=stream) as chat:
                if callable(scenario):
                    await scenario(chat)
                else:
                    for text in scenario if isinstance(scenario, list) else [scenario]:
                        await chat.say(text)
                session, transcript = await chat.session(), await chat.transcript()
                return Seen(chat.responses, chat.streamed, server.requests, NOTES[:], session, transcript)

        seen = []
        for framework in FRAMEWORKS:
            NOTES.clear()
            with ModelServer(*script) as server:
                seen.append(asyncio.run(observe(framework, server)))
        assert seen[0].comparable(ordered) == seen[1].comparable(ordered)
        return seen[0]

    return run
