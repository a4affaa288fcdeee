"""The limits of a request, a message between services, and Plane. `just limits` runs them."""

import json

import httpx
import pytest

from tests.e2e.limits.capped import MB, capped_command, capped_server
from tests.e2e.limits.refusals import only_on_request, refused
from tests.support.http_client import remote_agent
from tests.support.mcp_client import Agent
from tests.support.plane.team import fake_team, settings_for
from tests.support.plane.wire import Wire
from tests.support.services import running

pytestmark = only_on_request

CAP = 2048 * MB


def test_a_request_over_http(tmp_path):
    def posted(size):
        arguments = {"action": "create", "title": "A"}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        body = json.dumps(call | {"params": {"name": "apm_task_modify", "arguments": arguments}}).ljust(size)
        headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
        return httpx.post(url, content=body, headers=headers, timeout=60, trust_env=False).status_code

    with running("gateway", {"APM_DATA_DIR": tmp_path}, command=capped_command(CAP)) as gateway:
        url = f"{gateway.address}/mcp/shop"
        assert [posted(32 * MB), posted(32 * MB + 1)] == [200, 413]
        with remote_agent(url) as agent:
            assert agent.create() == "2"


def test_a_message_between_services(project, tmp_path):
    entries = [{"title": str(number), "details": "x" * (MB - 1000)} for number in range(65)]
    with capped_server(CAP, tmp_path, {}) as server:
        agent = Agent(server, project)
        refused(agent, "apm_plan", "submit", tasks=entries)
        agent.call("apm_plan", "submit", tasks=entries[:64])
        assert len(agent.stored()["tasks"]) == 64
        print(f"\n64 MB in one call: peak {server.peak():,} MB")


@pytest.fixture
def plane(project, tmp_path):
    with (
        fake_team() as team,
        Wire(team.backend) as wire,
        capped_server(CAP, tmp_path, settings_for(team, wire)) as server,
    ):
        yield Agent(server, project), team.new_project(), wire


def test_a_text_for_plane(plane):
    agent, board, wire = plane
    key = board.add_item()["key"]
    assert agent.server.error("plane_add_comment", key=key, text="x" * (MB + 1))["code"] == "LIMIT_EXCEEDED"
    assert not wire.writes
    agent.server.call("plane_add_comment", key=key, text="x" * MB)
    assert len(wire.writes) == 1


def test_the_items_of_an_import_from_plane(plane):
    agent, board, _ = plane
    full, over = board.add_item(), board.add_item()
    for parent, children in ((full, 199), (over, 200)):
        for _ in range(children):
            board.add_item(parent=parent["id"])
    refused(agent, "plane_sync", "import", key=over["key"])
    agent.call("plane_sync", "import", key=full["key"])
    assert len(agent.stored()["tasks"][0]["subtasks"]) == 199
