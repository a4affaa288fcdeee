"""A server's paths stay on the server, however a call goes wrong."""

import json
import shutil
from contextlib import ExitStack

import pytest

from tests.support.http_client import remote_agent
from tests.support.mcp_client import Agent, mcp_server
from tests.support.services import running


@pytest.fixture(params=["one process", "a task service", "no http"])
def served(request, tmp_path, project):
    """An agent whose plan is on a server, and that plan's file."""
    data = {"APM_DATA_DIR": tmp_path / "hidden aside"}
    with ExitStack() as stack:
        settings = data
        if request.param != "one process":
            settings = {"APM_TASK_ADDR": stack.enter_context(running("task", data)).address}
        if request.param == "no http":
            agent = Agent(stack.enter_context(mcp_server(settings | {"APM_PROJECT": "shop"})), project)
        else:
            agent = stack.enter_context(
                remote_agent(f"{stack.enter_context(running('gateway', settings)).address}/mcp/shop")
            )
        yield agent, tmp_path / "hidden aside/shop/apm-artifacts/artifacts.json"


def test_errors_and_warnings_name_no_folder_and_users_text_is_kept(served, tmp_path):
    agent, plan = served
    agent.create(f"Clean {tmp_path}")
    assert agent.get("1")["title"] == f"Clean {tmp_path}"
    agent.call("apm_task_modify", "update", id="1", title="Cart")
    (plan.parent / "task_002.md").mkdir()
    warned = agent.call("apm_task_modify", "create", title="Blog")
    assert warned["warnings"]

    plan.write_text("{")
    unreadable = agent.error("apm_task", "get_all")
    assert "Can't read <server>/artifacts.json, line 1: it is cut short" in unreadable["message"]
    others = [agent.error("apm_dependencies", "validate")]
    plan.unlink()
    others.append(agent.error("apm_task", "get_all"))
    shutil.rmtree(plan.parents[1])
    plan.parents[1].write_text("")
    others.append(agent.error("apm_task_modify", "create", title="Shop"))
    said = json.dumps([warned, unreadable, others])
    assert "aside" not in said
    assert str(tmp_path / "hidden") not in said
