"""The `Loopback` port on this machine."""

import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress

from harnest.domain.common.errors import RunFailed
from harnest.domain.studio.ports import StreamedReply


class LocalLoopback:
    """Finds free ports, and talks to servers on them."""

    def free_port(self) -> int:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            return int(probe.getsockname()[1])

    async def is_healthy(self, url: str) -> bool:
        import aiohttp  # Here, as Studio's start-up needs none of it.

        try:
            async with aiohttp.request("GET", url, timeout=aiohttp.ClientTimeout(total=5)) as response:
                return response.ok
        except (aiohttp.ClientError, TimeoutError):
            return False

    async def send(self, method: str, url: str, body: str | None) -> StreamedReply:
        import aiohttp

        request = aiohttp.request(
            method,
            url,
            data=body,
            headers={"Content-Type": "application/json"},
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(),  # None: a turn may take any time.
        )
        opened = AsyncExitStack()
        try:
            response = await opened.enter_async_context(request)
        except aiohttp.ClientError as error:
            raise RunFailed("The preview is not answering.") from error

        async def chunks() -> AsyncIterator[bytes]:
            async with opened:
                with suppress(aiohttp.ClientError):  # The page rejoins a turn whose stream ends early.
                    async for chunk in response.content.iter_any():
                        yield chunk

        return StreamedReply(response.status, response.content_type, chunks())
