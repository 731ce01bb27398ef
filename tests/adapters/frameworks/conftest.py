import asyncio

import pytest

from support.model_server import ModelServer
from support.projects import NOTES, Chat, write_project


@pytest.fixture
def converse(tmp_path):
    """Run a scenario against a project. Returns its chat and what the model was sent."""

    def run(framework, files, script, scenario, *, mode="managed", stream=False):
        async def main(server):
            async with Chat(
                write_project(tmp_path, framework, files, mode=mode), server.environment, stream=stream
            ) as chat:
                await scenario(chat)
                return chat

        NOTES.clear()
        with ModelServer(*script) as server:
            chat = asyncio.run(main(server))
        return chat, [
            [(m["role"], m.get("content")) for m in request["messages"]] for request in server.requests
        ]

    return run
