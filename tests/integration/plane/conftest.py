import os
import shutil

import pytest

from tests.support.mcp_client import mcp_server
from tests.support.plane.fake_plane import GUEST
from tests.support.plane.syncing import Synced
from tests.support.plane.team import contract_team, settings_for
from tests.support.plane.wire import Wire


@pytest.fixture(scope="session")
def team():
    with contract_team() as found:
        yield found


@pytest.fixture(scope="session")
def shared_wire(team):
    with Wire(team.backend) as running:
        yield running


@pytest.fixture
def wire(shared_wire):
    """What stands between the bridge and Plane, with nothing recorded and no fault set."""
    shared_wire.reset()
    yield shared_wire
    deletes = [request for request in shared_wire.requests if request.method == "DELETE"]
    shared_wire.reset()
    assert not deletes


@pytest.fixture(scope="session")
def temp_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("temp")


@pytest.fixture(scope="session")
def plane(team, shared_wire, temp_folder):
    """One `agentpm serve` that is set up for Plane."""
    temp = dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(temp_folder))
    with mcp_server(settings_for(team, shared_wire, **temp)) as running:
        yield running


@pytest.fixture
def board(team, wire):
    """A new Plane project."""
    yield team.new_project()
    team.delete_projects()


@pytest.fixture
def mate(team, board):
    """Another member of the project, whose key is `team.other_key`."""
    board.add_member(user := team.owner_of(team.other_key))
    return user


@pytest.fixture
def guest(team, board):
    board.add_member(user := team.owner_of(team.guest_key), GUEST)
    return user


@pytest.fixture
def people_may_change(team):
    """Give everyone their role back afterwards, and the other member their name."""
    if os.environ.get("CONTRACT_PLANE_URL") and os.environ.get("PYTEST_XDIST_WORKER"):
        pytest.skip("needs -n0, since it changes people whom other tests use")
    before, other = team.everyone, team.owner_of(team.other_key)
    team.browser()  # skips now if nobody can sign in
    yield
    roles = {user["id"]: user["role"] for user in team.ok("GET", "members/")}
    for user in (user for user in before if user["role"] != roles[user["id"]]):
        team.set_role(user, user["role"])
    team.set_display_name(team.other_key, other["display_name"])


@pytest.fixture
def clone(synced, tmp_path):
    def cloned():
        shutil.copytree(synced.root, tmp_path / "clone", ignore=shutil.ignore_patterns(".state"))
        return Synced(synced.server, tmp_path / "clone", synced.board)

    return cloned


@pytest.fixture
def synced(plane, project, board):
    return Synced(plane, project, board)
