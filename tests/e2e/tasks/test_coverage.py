from tests.support.commands import agentpm
from tests.support.mcp_client import task


def test_the_command_names_a_requirement_that_no_task_serves(agent):
    requirements = [{"id": "R1", "title": "Sign in"}, {"id": "R2", "title": "Pay"}]
    agent.write_plan(task("1", apm={"requirements": ["R1"]}), metadata={"apm": {"requirements": requirements}})
    assert [each["id"] for each in agent.data("apm_plan", "coverage")["uncovered"]] == ["R2"]
    assert "no task" in agentpm("coverage", cwd=agent.root).stdout
