"""The fixtures of `harnest test`: `agent` and `tools` in both lanes, `client` and `smoke` in tests/smoke."""

from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import pytest

from harnest.domain.errors import HarnestError
from harnest.entrypoints.agent.smoke import SmokeClient
from harnest.entrypoints.containers.agent import AgentContainer

if TYPE_CHECKING:
    import httpx

SMOKE_MARKER = "harnest_smoke"


class HarnestPlugin:
    def __init__(self, container: AgentContainer) -> None:
        self._container = container
        self.interrupted = False

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line(
            "markers", f"{SMOKE_MARKER}: a test in tests/smoke, which may use the network"
        )

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if item.path.is_relative_to(self._container.root() / "tests" / "smoke"):
            item.add_marker(SMOKE_MARKER)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.interrupted = excinfo.type is KeyboardInterrupt  # errors in collection come here as a subclass

    @pytest.fixture(scope="session")
    def agent(self) -> Any:
        """The framework's own object: an ADK agent or workflow, or a LangGraph graph."""
        return self._container.application().target

    @pytest.fixture(scope="session")
    def tools(self) -> Mapping[str, Callable[..., Any]]:
        """The root agent's tools by name, to call as they were written."""
        return MappingProxyType(dict(self._container.application().tools))

    @pytest.fixture
    def client(self, request: pytest.FixtureRequest) -> Iterator["httpx.Client"]:
        """An HTTP client on the served agent. Its headers and cookies last for one test."""
        if request.node.get_closest_marker(SMOKE_MARKER) is None:
            pytest.fail("`client` and `smoke` are only for tests in tests/smoke", pytrace=False)
        client: httpx.Client = request.getfixturevalue("_harnest_served")
        headers = client.headers.copy()
        yield client
        client.headers = headers
        client.cookies.clear()

    @pytest.fixture
    def smoke(self, client: "httpx.Client") -> SmokeClient:
        """`respond` and `stream`, through `client`."""
        return SmokeClient(client)

    @pytest.fixture(scope="session")
    def _harnest_served(self) -> Iterator["httpx.Client"]:
        from harnest.entrypoints.agent.served import served

        try:
            with served(self._container) as client:
                yield client
        except HarnestError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
