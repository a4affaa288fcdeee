"""Requirements in, a task graph out, worked to the end over MCP."""

import re

from tests.support.commands import agentpm, git
from tests.support.paths import ROOT


def test_the_example_is_planned_and_worked_to_the_end_with_the_files_up_to_date(agent):
    git(agent.root, "init")
    printed = agentpm("plan", ROOT / "examples/prd.md", cwd=agent.root, fresh=True).stdout
    assert "Next task: 1" in printed
    finished = []

    def assert_recorded(task_id, status):
        number = task_id.partition(".")[0]
        [stored] = [each for each in agent.stored()["tasks"] if each["id"] == number]
        assert {each["id"]: each["status"] for each in (stored, *stored["subtasks"])}[task_id] == status
        page = agent.plan_file.with_name(f"task_{number:0>3}.md").read_text()
        assert re.search(rf"# (Task )?{re.escape(task_id)}: .*\n\n- \*\*Status:\*\* {status}\n", page)

    while (claimed := agent.data("apm_work", "claim", agent="worker"))["task"]:
        task = agent.get(claimed["task"]["id"])
        assert set(task["dependencies"]) <= set(finished)
        assert_recorded(task["id"], "in-progress")
        for subtask in task["subtasks"]:
            agent.set_status(subtask["id"], "done")
            assert_recorded(subtask["id"], "done")
        agent.call("apm_work", "complete", id=task["id"], claimId=claimed["claim"]["claimId"], text="Built")
        assert_recorded(task["id"], "done")
        finished.append(task["id"])

    assert (claimed["waitingOn"]["reason"], len(finished)) == ("ALL_DONE", 10)
    coverage = agent.data("apm_plan", "coverage")
    assert (coverage["uncovered"], {each["percentage"] for each in coverage["covered"]}) == ([], {100})
    assert git(agent.root, "status", "--porcelain").stdout == ""
    agentpm("push", cwd=agent.root)
    shared = git(agent.root, "ls-tree", "-r", "--name-only", "agentpm/plan").stdout.split()
    assert shared == ["apm-artifacts/artifacts.json", "apm-artifacts/project-brief.md"]
