import json

from tests.support.commands import agentpm
from tests.support.mcp_client import task


def test_a_person_adds_edits_and_finishes_tasks_from_a_subfolder(agent):
    agentpm("add", "Schema", "--priority", "high", cwd=agent.root)
    inner = agent.root / "src/deep"
    inner.mkdir(parents=True)
    agentpm("add", "API", "--after", "1", cwd=inner)
    agentpm("add", "Routes", "--parent", "2", cwd=inner)
    agentpm("edit", "2", "--details", "Use REST", cwd=inner)
    agentpm("status", "1", "done", cwd=inner)
    shown = agentpm("next", cwd=inner).stdout
    assert all(part in shown for part in ("2  API", "Use REST", "Start with 2.1"))
    assert "1 of 2 tasks done" in agentpm("status", "--project", agent.root, cwd="/").stdout
    listed = json.loads(agentpm("list", "--status", "pending", "--subtasks", "--json", cwd=inner).stdout)
    assert [each["subtasks"][0]["title"] for each in listed["data"]["tasks"]] == ["Routes"]


def test_a_person_claims_reports_and_undoes(agent):
    agent.write_plan(task("1"), task("2", "1"))
    claim_id = agentpm("claim", "--agent", "ana", cwd=agent.root).stdout.split()[-1]
    refused = agentpm("status", "1", "done", cwd=agent.root, expect=4).stderr
    assert "claimed by ana" in refused
    assert "--force" in refused
    assert "unblocks 2" in agentpm("complete", "1", "Built it", "--claim-id", claim_id, cwd=agent.root).stdout
    assert "Built it" in agentpm("context", "2", cwd=agent.root).stdout
    assert "in-progress → done" in agentpm("history", "1", cwd=agent.root).stdout
    agentpm("undo", cwd=agent.root)
    agentpm("release", "1", "--claim-id", claim_id, cwd=agent.root)
    assert agent.get("1")["status"] == "pending"


def test_mistakes_get_a_message_and_a_meaningful_exit_code(agent):
    assert "`agentpm plan`" in agentpm("list", cwd=agent.root, expect=3).stderr
    agent.create()
    assert "one of pending" in agentpm("status", "1", "finished", cwd=agent.root, expect=2).stderr
    failure = json.loads(agentpm("show", "9", "--json", cwd=agent.root, expect=3).stdout)
    assert failure["error"]["code"] == "TASK_NOT_FOUND"


def test_task_text_cannot_drive_the_terminal(agent):
    hostile = "[red]x[/] \x1b]0;owned\x07\x1b[2J\x9b1m\r\u202e"
    agent.write_plan(task("1", hostile, title=hostile, details=hostile, **{hostile: hostile}))
    for arguments in (["list"], ["show", "1"], ["context", "1"], ["show", "1", "--json"]):
        done = agentpm(*arguments, cwd=agent.root, env={"NO_COLOR": "1"})
        assert "[red]x[/]" in done.stdout
        assert not set("\x1b\x07\x9b\u202e") & set(done.stdout + done.stderr)
