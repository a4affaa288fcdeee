"""Work in a linked worktree is done once it lands."""

import json

import pytest

from tests.support.commands import git
from tests.support.mcp_client import Agent, task, warning_codes


@pytest.fixture
def worktree(agent, repository):
    def add(name):
        git(repository, "worktree", "add", repository.parent / name)
        return Agent(agent.server, repository.parent / name)

    return add


def finish(agent, task_id, **more):
    claim = agent.data("apm_work", "claim", agent=agent.root.name, id=task_id)["claim"]
    (agent.root / "code").write_text(f"As task {task_id} left it\n")
    git(agent.root, "add", "code")
    git(agent.root, "commit", "-m", f"Task {task_id}")
    return agent.call("apm_work", "complete", id=task_id, claimId=claim["claimId"], text="Done", **more)


def statuses(agent):
    return [each["status"] for each in agent.data("apm_task", "get_all")["tasks"]]


def squash(repository, branch):
    git(repository, "merge", "--squash", branch)
    git(repository, "commit", "-m", "Squashed")


def test_a_step_may_build_on_unlanded_work_only_where_that_is(agent, repository, worktree):
    agent.write_plan(task("1"), task("2", "1", subtasks=[task("2.1"), task("2.2")]))
    ana = worktree("ana")
    finish(ana, "1")
    start = {"status": "in-progress"}
    assert warning_codes(ana.call("apm_task_modify", "update_status", id="2.1", **start)) == []
    assert warning_codes(agent.call("apm_task_modify", "update_status", id="2.2", **start)) == ["OPEN_PREREQUISITES"]


def test_one_agent_goes_on_in_its_worktree_and_a_squash_makes_it_all_done(agent, repository, worktree):
    agent.write_plan(task("1"), task("2", "1"), task("3", "2"))
    ana, bo = worktree("ana"), worktree("bo")
    assert [each["id"] for each in finish(ana, "1")["data"]["unblocked"]] == ["2"]
    waiting = bo.data("apm_work", "claim", agent="bo")["waitingOn"]
    assert waiting == bo.data("apm_task", "get_next")["waitingOn"]
    commit = git(ana.root, "rev-parse", "HEAD").stdout[:10]
    advice = f"Task 1 waits for branch ana (commit {commit}) to be merged into main."
    assert advice in waiting["remedy"]
    assert advice in bo.call("apm_dependencies", "why", id="2")["message"]
    assert not ana.data("apm_dependencies", "why", id="2")["blocked"]
    assert ana.data("apm_task", "get_next")["nextTask"]["id"] == "2"
    assert warning_codes(finish(ana, "2")) == []
    assert statuses(agent) == ["review", "review", "pending"]

    squash(repository, "ana")
    behind = bo.call("apm_work", "claim", agent="bo")
    assert statuses(agent) == ["done", "done", "in-progress"]
    assert warning_codes(behind) == ["COMMIT_NOT_IN_CHECKOUT"]
    assert "so merge `main` first" in behind["data"]["context"].splitlines()[0]
    git(bo.root, "merge", "main")
    git(repository, "worktree", "remove", ana.root)
    git(repository, "branch", "-D", "ana")
    git(repository, "reflog", "expire", "--expire=now", "--all")
    git(repository, "gc", "--prune=now")
    assert warning_codes(bo.call("apm_work", "context", id="3")) == []


def test_a_checkout_that_merges_the_work_can_build_on_it(agent, worktree):
    agent.write_plan(task("1"), task("2", "1"))
    ana, bo = worktree("ana"), worktree("bo")
    finish(ana, "1")
    git(bo.root, "merge", "ana")
    reply = bo.call("apm_work", "claim", agent="bo")
    assert (reply["data"]["task"]["id"], warning_codes(reply)) == ("2", [])
    assert "Still waiting" not in reply["data"]["context"]


def test_work_in_the_main_checkout_on_the_target_or_with_no_changes_is_done_at_once(agent, repository, worktree):
    agent.write_plan(task("1"), task("2"), task("3"))
    ana = worktree("ana")
    git(repository, "config", "agentpm.target", "ana")
    finish(agent, "1")
    finish(ana, "2")
    git(repository, "config", "--unset", "agentpm.target")
    worktree("bo").call("apm_work", "complete", id="3", force=True, text="Nothing needed changing")
    assert statuses(agent) == ["done"] * 3


def test_a_target_that_does_not_exist_is_refused(agent, repository, worktree):
    agent.write_plan(task("1"))
    git(repository, "config", "agentpm.target", "mian")
    error = worktree("ana").error("apm_work", "complete", id="1", force=True, text="Done")
    assert "'mian', but there is no such branch" in error["message"]
    assert statuses(agent) == ["pending"]


def test_a_landing_is_not_the_change_that_undo_means(agent, repository, worktree):
    agent.write_plan(task("1"))
    finish(worktree("ana"), "1")
    agent.create()
    git(repository, "merge", "ana")
    assert statuses(agent) == ["done", "pending"]
    agent.call("apm_plan", "undo")
    assert statuses(agent) == ["done"]


def test_setting_the_status_is_no_way_round_landing(agent, repository, worktree):
    agent.write_plan(task("1", subtasks=[task("1.1")]), task("2"), task("3"))
    ana = worktree("ana")
    git(ana.root, "commit", "--allow-empty", "-m", "The work")
    reply = ana.call("apm_task_modify", "update_status", id="1,3", status="done")
    assert "NOT_LANDED" in warning_codes(reply)
    ana.call("apm_task_modify", "update_status", id="2", status="review")
    assert statuses(agent) == ["review"] * 3
    agent.call("apm_task_modify", "update_status", id="3", status="done")  # a person's word that it has landed
    assert statuses(agent) == ["review", "review", "done"]
    git(repository, "merge", "ana")
    assert statuses(agent) == ["done", "review", "done"]
    assert agent.data("apm_task", "get_single", id="1.1")["task"]["status"] == "done"


def test_a_completion_with_no_commit_of_its_own_says_so(agent, repository, worktree):
    agent.write_plan(task("1"), task("2"), task("3"), task("4"))
    ana, bo = worktree("ana"), worktree("bo")

    def complete(worker, task_id, *meanwhile):
        claim = worker.data("apm_work", "claim", agent=worker.root.name, id=task_id)["claim"]
        for command in meanwhile:
            git(*command)
        reply = worker.call("apm_work", "complete", id=task_id, claimId=claim["claimId"], text="Done")
        is_recorded = "no commit was made for this task" in agent.data("apm_work", "context", id=task_id)["context"]
        return warning_codes(reply), is_recorded

    assert warning_codes(finish(ana, "1")) == []
    agent.call("apm_work", "reopen", id="1", text="It is wrong")
    assert complete(ana, "1") == (["NOTHING_COMMITTED"], True)
    assert complete(ana, "2") == (["NOTHING_COMMITTED"], True)
    assert complete(bo, "3", (repository, "merge", "ana"), (bo.root, "merge", "main")) == (["NOTHING_COMMITTED"], True)
    landed_by_itself = (bo.root, "commit", "--allow-empty", "-m", "Task 4"), (repository, "merge", "bo")
    assert complete(bo, "4", *landed_by_itself) == ([], False)


def test_a_completion_names_all_that_it_waits_for(agent, worktree):
    agent.write_plan(task("1"))
    assert finish(worktree("ana"), "1", review=True)["message"].endswith("until it is approved and merged into main")


FIRST_CALLS = {
    "get_all": ("apm_task", {}),
    "get_single": ("apm_task", {"id": "1"}),
    "get_next": ("apm_task", {}),
    "create": ("apm_task_modify", {"title": "New"}),
    "update_status": ("apm_task_modify", {"id": "3", "status": "deferred"}),
    "add": ("apm_dependencies", {"id": "3", "dependsOn": "2"}),
    "claim": ("apm_work", {"agent": "bo", "id": "2"}),
    "complete": ("apm_work", {"id": "3", "force": True, "text": "Done"}),
}


@pytest.mark.parametrize("action", FIRST_CALLS)
def test_a_server_that_last_saw_nothing_unlanded_records_a_landing_before_it_acts(agent, repository, worktree, action):
    agent.write_plan(task("1"), task("2", "1"), task("3"))
    finish(worktree("ana"), "1")
    squash(repository, "ana")
    tool, arguments = FIRST_CALLS[action]
    agent.call(tool, action, **arguments)
    plan = json.loads((repository / "apm-artifacts/artifacts.json").read_text())
    assert plan["tasks"][0]["status"] == "done"
    assert len(plan["tasks"]) == (4 if action == "create" else 3)
