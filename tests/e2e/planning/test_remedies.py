"""What planning says to do next is a tool call for an agent, and a command in a terminal."""

import pytest

from tests.e2e.planning.steps import CREATE, MODIFY, many_features, warned
from tests.support.commands import agentpm
from tests.support.mcp_client import task
from tests.support.model_server import refusing


@pytest.mark.parametrize(
    ("task_id", "call", "command"),
    [
        ("1", "repeat the call with force: true", "`agentpm expand 1 --force`"),
        ("1.1", 'apm_task_modify remove_subtask with id "1.1" and convert: true', "`agentpm move 1.1`"),
        ("2", 'update_status with id "2" and status "pending"', "`agentpm status 2 pending`"),
    ],
)
def test_a_task_that_cannot_be_expanded(agent, task_id, call, command):
    agent.write_plan(task("1", subtasks=[task("1.1")]), task("2", status="done"))
    assert call in agent.error(MODIFY, "expand", id=task_id)["message"]
    assert command in " ".join(
        agentpm("expand", task_id, cwd=agent.root, expect=4 if task_id == "1" else 2).stderr.split()
    )


def test_a_warning_keeps_its_remedy(agent):
    reply = agent.call(CREATE, content=many_features(400), stage="review")
    assert f'sessionId "{reply["sessionId"]}" and exportFormat "markdown"' in warned(reply, "REPLY_SHORTENED")


def test_a_failure_among_many_keeps_its_remedy(claude, model):
    claude.write_plan(task("1"), task("2"))
    model.usual = refusing("2")
    [failed] = claude.data(MODIFY, "expand_all")["failedTasks"]
    assert "call apm_plan submit" in failed["message"]


def test_a_warning_shows_the_code_by_which_the_manual_lists_it(agent):
    (agent.root / "prd.md").write_text("# Shop\n## Features\n- Cart. Depends on Magic.\n")
    assert "“Magic”. [DEPENDENCY_NOT_FOUND]" in " ".join(agentpm("plan", "prd.md", cwd=agent.root).stderr.split())
