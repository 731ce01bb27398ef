"""What `init` and `add` write runs as it is, with no key."""

import asyncio
import socket

import pytest

from harnest.domain.formats.server import resolve_settings
from harnest.domain.project.editing.capabilities import KINDS
from harnest.entrypoints.server.serve import serve
from harnest.errors import HarnestError
from support.commands import harnest_in_process
from support.folders import harnest
from support.projects import FRAMEWORKS, Chat, agent_container


@pytest.mark.parametrize("mode", ["managed", "advanced"])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_new_project_with_one_of_everything_calls_its_tool(tmp_path, framework, mode):
    harnest("init", tmp_path, "--framework", framework, "--mode", mode)
    additions = [
        ["add", noun, f"my-{noun}"]
        for noun, kind in KINDS.items()
        if mode == "managed" or not kind.is_managed
    ]
    additions += [["add", "subagent", "own", "--folder"]] if mode == "managed" else []
    for addition in [*additions, ["extensions", "init", "warehouse"]]:
        assert harnest(*addition, "--project", tmp_path).code == 0

    async def converse():
        async with Chat(tmp_path) as chat:
            if mode == "managed":
                assert (await chat.say("Try my_tool hello")).text.startswith("my_tool returned: ")
            return await chat.say("one two three")

    assert asyncio.run(converse()).text.startswith("Words in your message: 3. I am an offline stand-in")


@pytest.mark.parametrize("mode", ["managed", "advanced"])
def test_a_remote_server_refuses_the_stand_in(tmp_path, monkeypatch, mode):
    monkeypatch.delenv("OPENAI_MODEL", raising=False)
    harnest_in_process("init", str(tmp_path / "shop"), "--framework", "langgraph", "--mode", mode)
    settings = resolve_settings({"http": {"allowRemote": True, "allowedHosts": ["shop.test"]}}, {})
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        pytest.raises(HarnestError, match="Set OPENAI_MODEL"),
    ):
        serve(agent_container(tmp_path / "shop", {}), settings, listener=listener)
