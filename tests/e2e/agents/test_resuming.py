"""A claim across restarts, checkouts and terminals, and changes that are made outside AgentPM."""

import json
import shlex
import subprocess

import pytest

from tests.support.commands import agentpm, git
from tests.support.mcp_client import AGENTPM, Agent, mcp_server, task


@pytest.fixture(autouse=True)
def plan(agent):
    agent.write_plan(task("1", details="Use md5"), task("2", "1"), task("3", priority="low"))


def in_another_shell(folder, *arguments):
    return subprocess.run([*AGENTPM, *arguments], cwd=folder, capture_output=True, text=True, start_new_session=True)


def authors(agent, name):
    return [note["author"] for note in agent.get(name)["notes"]]


def test_an_edit_in_the_file_reaches_a_holder_that_restarted_in_its_own_checkout(agent, repository):
    git(repository, "worktree", "add", linked := repository.parent / "linked")
    held = agent.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    agent.plan_file.write_text(agent.plan_file.read_text().replace("Use md5", "Use bcrypt"))
    with mcp_server() as restarted:
        assert Agent(restarted, linked).data("apm_work", "claim", agent="ana", resume=True)["task"]["id"] == "3"
        resumed = Agent(restarted, repository).data("apm_work", "claim", agent="ana", resume=True)
    assert resumed["claim"]["claimId"] == held
    assert ["Use bcrypt" in each["text"] for each in resumed["updates"]] == [True]


def test_a_changed_task_is_refused_before_its_check_runs(agent, repository):
    git(repository, "config", "agentpm.check", "echo ran >> ran.txt")
    own = {"id": "1", "text": "Did it", "claimId": agent.data("apm_work", "claim", agent="ana")["claim"]["claimId"]}
    agent.call("apm_work", "note", id="1", text="Mind UTC")
    assert agent.error("apm_work", "complete", **own)["code"] == "TASK_CHANGED"
    assert not (repository / "ran.txt").exists()
    assert agent.data("apm_work", "complete", next=True, **own)["next"]["task"]["id"] == "2"
    assert (repository / "ran.txt").read_text() == "ran\n"


def test_a_terminal_works_its_own_claim_and_hears_other_shells(agent, project):
    assert in_another_shell(project, "claim", "3", "--agent", "bo").returncode == 0
    agentpm("complete", "3", "Not mine", cwd=project, expect=4)
    script = [("claim", "--agent", "ana"), ("note", "1", "Started"), ("complete", "1", "Did it", "--next")]
    script = " && ".join(shlex.join([*AGENTPM, *words]) for words in script)
    printed = subprocess.run(["sh", "-c", script], cwd=project, capture_output=True, text=True, check=True).stdout
    assert authors(agent, "1") == ["ana", "ana"]
    assert "agentpm complete 2 " in printed
    assert in_another_shell(project, "note", "2", "Mind UTC").returncode == 0
    assert "Mind UTC" in agentpm("complete", "2", "Did it", cwd=project, env={"APM_ACTOR": "ana"}, expect=4).stderr
    agentpm("release", "2", cwd=project, env={"APM_ACTOR": "cy"}, expect=4)
    agentpm("release", "2", cwd=project, env={"APM_ACTOR": "ana"})


def test_a_terminal_never_acts_as_an_agent_that_claimed_over_mcp(agent, project):
    agent.call("apm_work", "claim", agent="ana")
    agentpm("complete", "1", "Did it", cwd=project, env={"APM_ACTOR": "ana"}, expect=4)
    agentpm("note", "1", "Mind UTC", cwd=project, env={"APM_ACTOR": "ana"})
    assert authors(agent, "1") == ["ana (cli)"]


def test_a_terminals_report_is_kept_after_its_claim_was_taken(agent, project):
    agentpm("claim", cwd=project, env={"APM_ACTOR": "ana"})
    agent.call("apm_work", "release", id="1", force=True)
    agent.call("apm_work", "claim", agent="bo", id="1")
    assert "CLAIM_LOST" in agentpm("complete", "1", "Did it", cwd=project, env={"APM_ACTOR": "ana"}, expect=4).stderr
    assert authors(agent, "1") == ["ana"]


def test_the_printed_command_keeps_the_plans_file(project):
    agentpm("add", "Elsewhere", "--file", "other plan.json", cwd=project)
    printed = agentpm("claim", "--file", "other plan.json", cwd=project).stdout.splitlines()[-1]
    assert "Set task 1 to done" in agentpm(*shlex.split(printed)[1:], cwd=project).stdout


def test_a_claim_waits_for_work_and_its_exit_code_tells_when_none_is_left(agent, project):
    agent.set_status("3", "done")
    held = agent.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    agentpm("claim", cwd=project)
    agentpm("claim", "--exit-code", cwd=project, expect=5)
    command = [*AGENTPM, "claim", "--wait", "--exit-code", "--json"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) as waiting:
        with pytest.raises(subprocess.TimeoutExpired):
            waiting.wait(4)
        agent.call("apm_work", "complete", id="1", text="Did it", claimId=held)
        assert json.loads(waiting.communicate(timeout=60)[0])["data"]["task"]["id"] == "2"
    assert waiting.returncode == 0
    agent.set_status("2", "done", force=True)
    agentpm("claim", "--wait", "--exit-code", cwd=project, expect=3)


def test_a_plain_undo_never_guesses_between_a_person_and_the_agent_in_their_terminal(agent, project):
    agent.write_plan(task("1", subtasks=[task("1.1"), task("1.2")]), task("2"))
    agentpm("edit", "2", "--title", "Mine", cwd=project)
    held = json.loads(in_another_shell(project, "claim", "1", "--agent", "ana", "--json").stdout)["data"]["claim"]
    agentpm("status", "1.1", "done", "--claim-id", held["claimId"], cwd=project)
    agentpm("undo", cwd=project)
    assert (agent.get("2")["title"], agent.get("1.1")["status"]) == ("Task 2", "done")
    for unsigned in (("status", "1.2", "done"), ("note", "1", "Half way")):
        agentpm(*unsigned, cwd=project)
        before = agent.stored()
        assert "may be yours or that of ana" in in_another_shell(project, "undo").stderr
        assert agent.stored() == before
