from contextlib import ExitStack

import pytest

from harnest.entrypoints.containers.tool import ToolContainer
from support.fused import Fused
from support.model_server import ModelServer
from support.projects import write_project
from support.studio import studio


@pytest.fixture(scope="session", autouse=True)
def built_pages():
    ToolContainer().assets().pages("studio")


@pytest.fixture
def root(tmp_path):
    tool = 'from harnest.agent import tool\n\n\n@tool\ndef greet(name: str) -> str:\n    """Greet someone."""\n    return f"Hello, {name}"\n'
    return write_project(tmp_path / "desk", files={"tools/greet.py": tool})


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def fused():
    with Fused() as engine:
        yield engine


@pytest.fixture
def start(root, model):
    with ExitStack() as stack:
        yield lambda **variables: stack.enter_context(studio(root, **model.environment | variables))


@pytest.fixture
def client(start):
    return start()
