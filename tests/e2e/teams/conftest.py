import secrets

import pytest

from tests.e2e.teams.deployment import Deployment
from tests.support.plane.team import fake_team, settings_for
from tests.support.plane.wire import Wire
from tests.support.postgres import shared_postgres
from tests.support.services import running


@pytest.fixture(scope="package")
def plane_team():
    with fake_team() as team, Wire(team.backend) as team.wire:
        yield team


@pytest.fixture(scope="package")
def deployment(tmp_path_factory, plane_team):
    settings = settings_for(plane_team, plane_team.wire)
    with Deployment(tmp_path_factory.mktemp("deployment"), shared_postgres().new_database(), settings) as servers:
        yield servers


@pytest.fixture(scope="package")
def lone_gateway(tmp_path_factory):
    """`agentpm serve --http` with nothing else set up: no tokens, its own services, and plans in files."""
    home = tmp_path_factory.mktemp("home")
    with running("gateway", {"XDG_DATA_HOME": home}) as gateway:
        gateway.data = home / "agentpm/projects"
        yield gateway


@pytest.fixture
def name():
    """Of a new project."""
    return f"shop-{secrets.token_hex(4)}"


@pytest.fixture
def remote(deployment, name):
    with deployment.agent(name) as agent:
        yield agent
