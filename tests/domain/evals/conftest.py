import pytest

from support.evals import obedient
from support.model_server import ModelServer


@pytest.fixture
def model():
    with ModelServer(obedient) as server:
        yield server
