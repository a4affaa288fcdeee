"""A client gives a call up, as it does at its time-out, and goes on using the server."""

from contextlib import contextmanager

import filelock
import pytest
from mcp.shared.exceptions import MCPError

from apm_workspace.layout import locate
from tests.support.http_client import remote_agent
from tests.support.mcp_client import Agent, mcp_server
from tests.support.services import running


@contextmanager
def over_stdio(project, mode):
    with mcp_server(mode=mode) as server:
        yield Agent(server, project)


@contextmanager
def over_http(project, mode):
    with running("gateway", {"APM_DATA_DIR": project.parent}) as gateway:
        with remote_agent(f"{gateway.address}/mcp/{project.name}", mode=mode) as agent:
            yield agent
        assert not gateway.logged(level="error")


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("connected", [over_stdio, over_http])
def test_the_server_outlives_a_cancelled_call(project, connected, mode):
    with connected(project, mode) as agent:
        agent.create("First")
        stuck = {"action": "create", "title": "Given up", "projectRoot": str(project)}
        with filelock.FileLock(locate(project).state_dir / "plan.lock"):
            for _ in range(2):
                with pytest.raises(MCPError, match="timed out"):
                    agent.server.request("call_tool", "apm_task_modify", stuck, read_timeout_seconds=1)
                assert agent.get("1")["title"] == "First"
        assert agent.get(agent.create("Later"))["title"] == "Later"
