"""The real coding clients, headless, with only what `init` wrote."""

import json
import shlex

import pytest

from tests.support.coding_clients import CLAUDE, CLIENTS, CODEX
from tests.support.commands import agentpm, git
from tests.support.mcp_client import AGENTPM
from tests.support.scripted_model import Shell, Tool, reply_in

SANDBOX = {"enabled": True, "autoAllowBashIfSandboxed": True, "allowUnsandboxedCommands": False}
SANDBOXED = [
    (CLAUDE, ["--settings", json.dumps({"sandbox": SANDBOX | {"failIfUnavailable": True}})]),
    (CODEX, ["--sandbox", "workspace-write"]),
    (CODEX, ["--sandbox", "read-only"]),
]


def set_up(project, client):
    git(project, "init")
    agentpm("init", "--client", client.name, "--guide", cwd=project)
    git(project, "add", ".")
    git(project, "commit", "-m", "Set up AgentPM")
    agentpm("add", "Write the greeting", cwd=project)


def tasks_of(project):
    return json.loads((project / "apm-artifacts/artifacts.json").read_bytes())["tasks"]


@pytest.mark.parametrize("client", CLIENTS, ids=lambda client: client.name)
def test_after_init_a_client_claims_and_completes_a_task(client, project, tmp_path):
    def script():
        claimed = reply_in((yield Tool("apm_work", action="claim", agent=client.name)))["data"]
        report = {"id": claimed["task"]["id"], "claimId": claimed["claim"]["claimId"], "text": "Greeted"}
        yield Tool("apm_work", action="complete", **report)
        yield Tool("apm_task_modify", action="create", title="Found on the way")  # hinted as destructive

    set_up(project, client)
    results = client.run(script, cwd=project, home=tmp_path / "home")
    found = [(task["title"], task["status"]) for task in tasks_of(project)]
    assert found == [("Write the greeting", "done"), ("Found on the way", "pending")], results


@pytest.mark.parametrize(("client", "arguments"), SANDBOXED, ids=["claude", "codex", "codex read-only"])
def test_in_a_sandbox_commands_read_and_send_writes_to_mcp(client, arguments, project, tmp_path):
    command = shlex.join(AGENTPM)

    def script():
        yield Shell(f"{command} show 1")  # no process has the state open yet
        yield Shell(f"{command} add Forbidden")
        yield Tool("apm_task_modify", action="create", title="Allowed")
        yield Shell(f"{command} list")

    set_up(project, client)
    agentpm("claim", "--agent", "early-bird", cwd=project)
    git(project, "worktree", "add", worktree := tmp_path / "worktree")
    shown, refused, _, listed = client.run(script, *arguments, cwd=worktree, home=tmp_path / "home")
    assert "early-bird" in shown
    assert "use AgentPM's MCP tools" in refused
    assert "Allowed" in listed
    assert [task["title"] for task in tasks_of(project)] == ["Write the greeting", "Allowed"]
