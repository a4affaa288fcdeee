import json

from tests.support.commands import agentpm
from tests.support.mcp_client import task


def test_a_person_finds_and_mends_damage(agent, project):
    agent.write_plan(task("1", "2"), task("2", "1", "9"), task("2", title="Twin"))
    found = agentpm("validate", cwd=project, expect=1).stdout
    assert found.splitlines()[:3] == ["Cycle: 1 → 2 → 1", "Missing: 2 depends on 9", "Repeated: 2 tasks have the id 2"]
    assert "Would remove 1 → 2 (cycle)" in agentpm("fix", "--dry-run", cwd=project).stdout
    assert "Renumbered 2 as 3: Twin" in agentpm("fix", cwd=project).stdout
    assert json.loads(agentpm("validate", "--json", cwd=project).stdout)["data"]["validationResults"]["valid"]


def test_a_person_edits_edges_and_asks_about_them(agent, project):
    agent.write_plan(task("1", title="[red]Schema\x1b[2J"), task("2"))
    assert "2 now depends on task 1" in agentpm("depend", 2, 1, cwd=project).stdout
    assert "CIRCULAR_DEPENDENCY" in agentpm("depend", 1, 2, cwd=project, expect=4).stderr
    why = agentpm("why", 2, cwd=project).stdout
    assert "1 [red]Schema\ufffd[2J (pending)" in why
    assert "1 can start now" in why
    drawn = agentpm("graph", cwd=project).stdout.splitlines()
    assert (drawn[0], drawn[-1]) == ("flowchart LR", "  t1 --> t2")
    assert "no longer depends" in agentpm("undepend", 2, 1, cwd=project).stdout


def test_a_schedule_of_several_pages_is_printed_whole(agent, project):
    ids = [str(number) for number in range(1, 1_001)]
    agent.write_plan(*(task(each, title="x" * 80) for each in ids))
    reply = json.loads(agentpm("schedule", "--agents", 300, "--json", cwd=project).stdout)
    assert reply["data"]["waves"] == [ids[:300], ids[300:600], ids[600:900], ids[900:]]
    assert "nextCursor" not in json.dumps(reply)
    lines = agentpm("schedule", "--agents", 300, cwd=project).stdout.splitlines()
    assert (lines[0], lines[301], len(lines)) == ("Wave 1", "Wave 2", 1_006)
    assert lines[-1] == "With 300 agents, work of weight 1,000 takes 4. No order takes less than 4."
