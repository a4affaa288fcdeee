import pytest

from tests.support.mcp_client import Agent, mcp_server
from tests.support.model_server import model_server


@pytest.fixture(scope="session")
def _model_server():
    with model_server() as running:
        yield running


@pytest.fixture
def model(_model_server):
    _model_server.reset()
    return _model_server


@pytest.fixture(scope="session")
def _server_with_keys(_model_server):
    with mcp_server(_model_server.env) as running:
        yield running


@pytest.fixture
def claude(_server_with_keys, model, project):
    """Like `agent`, but its server has keys for the loopback model."""
    return Agent(_server_with_keys, project)
