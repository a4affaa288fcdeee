import json
import time

import pytest

from tests.support.commands import agentpm, commit_file, git
from tests.support.mcp_client import Agent, mcp_server, task, warning_codes
from tests.support.postgres import shared_postgres
from tests.support.services import eventually


@pytest.fixture
def worktree(agent, repository):
    agent.write_plan(task("1", subtasks=[task("1.1")]), task("2"))
    git(repository, "worktree", "add", "-b", "feature", repository.parent / "feature")
    return repository.parent / "feature"


@pytest.fixture
def worker(server, worktree):
    return Agent(server, worktree)


@pytest.fixture
def set_check(repository, tmp_path):
    """Gives a function that counts the check's runs."""
    log = tmp_path / "runs"
    log.touch()

    def set_check(command):
        git(repository, "config", "agentpm.check", f"echo >>{log}; {command}")
        return lambda: len(log.read_text())

    return set_check


def claimed(agent, **more):
    claim = agent.data("apm_work", "claim", id="1", agent="ana", **more)["claim"]
    return {"id": "1", "claimId": claim["claimId"], "text": "Built it"}


def completion(agent, task_id="1"):
    return [note for note in agent.get(task_id)["notes"] if note["kind"] == "completion"][-1]


def test_it_records_the_worktrees_commit_and_that_no_check_ran(worker, worktree):
    report = claimed(worker)
    earlier, head = commit_file(worktree, "a.txt"), commit_file(worktree)
    for missing in ("deadbeef", "f" * 40, "--help", "^HEAD", "HEAD^{tree}"):
        assert "does not exist" in worker.error("apm_work", "complete", **report, commit=missing)["message"]
    worker.call("apm_work", "complete", **report, commit=earlier, evidence="The check passed")
    note = completion(worker)
    assert (note["commit"], note["branch"], note["check"]["outcome"]) == (head, "feature", "not-run")


def test_only_a_linked_worktree_must_be_committed(agent, worker, worktree, repository):
    git(repository, "config", "status.showUntrackedFiles", "no")
    report = claimed(worker)
    for folder in (worktree, repository):
        (folder / "new file.py").touch()
    error = worker.error("apm_work", "complete", **report, force=True)
    assert (error["code"], error["details"]["files"]) == ("UNCOMMITTED_WORK", ["new file.py"])
    assert worker.get("1")["claim"]["agent"] == "ana"
    agent.call("apm_work", "complete", id="2", force=True, text="Built it")
    assert (agent.get("2")["status"], completion(agent, "2")["branch"]) == ("done", "main")


def test_a_failure_keeps_the_claim_and_a_pass_is_stored_once(worker, worktree, set_check):
    runs = set_check(r"seq 5000; printf '\033[31mno work\033[0m\n' >&2; test -f work.txt")
    report = claimed(worker)
    for how in ({}, {"force": True}):
        error = worker.error("apm_work", "complete", **report, **how)
        assert error["code"] == "CHECK_FAILED"
        assert error["message"].endswith("5000\nno work")
    assert worker.error("apm_work", "complete", **report, override="Trust me")["code"] == "INVALID_ARGUMENT"
    head = commit_file(worktree)
    worker.call("apm_work", "complete", **report)
    check = completion(worker)["check"]
    assert check["outcome"] == "passed"
    assert check["detail"].endswith(f"at {head[:10]}")
    assert "The check passed" in worker.data("apm_work", "context", id="1")["context"]
    (worktree / "next.py").touch()
    assert "ALREADY_SAVED" in warning_codes(worker.call("apm_work", "complete", **report))
    assert "ALREADY_SAVED" in warning_codes(worker.call("apm_work", "complete", id="1", text="Built it", force=True))
    assert runs() == 3


def test_a_lost_claim_costs_no_check(worker, set_check):
    runs, report = set_check("true"), claimed(worker)
    worker.call("apm_work", "release", id="1", force=True)
    assert worker.error("apm_work", "complete", **report)["code"] == "CLAIM_LOST"
    assert runs() == 0


@pytest.mark.parametrize(
    ("meddling", "code"),
    [
        ("git -c user.name=T -c user.email=t@example.com commit --allow-empty -m Late", "CONFLICT"),
        ("echo more >>work.txt", "UNCOMMITTED_WORK"),
    ],
)
def test_a_pass_does_not_vouch_for_work_that_changed_meanwhile(worker, worktree, set_check, meddling, code):
    commit_file(worktree)
    set_check(meddling)
    assert worker.error("apm_work", "complete", **claimed(worker))["code"] == code
    assert worker.get("1")["status"] == "in-progress"


def test_work_in_a_worktree_is_not_completed_from_the_main_checkout(agent, worker, worktree, repository, set_check):
    runs, report, head = set_check("test -f work.txt"), claimed(worker), commit_file(worktree)
    assert str(worktree) in agent.error("apm_work", "complete", **report, commit=head)["message"]
    assert runs() == 0
    env = {"PROJECT_ROOT": str(repository)}
    agentpm("complete", "1", "Built it", "--claim-id", report["claimId"], cwd=worktree, env=env)
    assert completion(agent)["commit"] == head


def test_a_status_is_no_way_round_it_but_a_person_can_override(agent, worktree, set_check):
    runs = set_check("false")
    for status in ("done", "review"):
        error = agent.error("apm_task_modify", "update_status", id="1.1,1", status=status, force=True)
        assert error["code"] == "CHECK_REQUIRED"
    assert agent.get("1.1")["status"] == "pending"
    agent.set_status("1.1", "done")
    assert "--override" not in agentpm("status", "1", "done", cwd=worktree, expect=4).stderr
    agentpm("status", "1", "done", "--override", "Only words", cwd=worktree)
    agentpm("complete", "2", "Built it", "--force", "--override", "The suite is broken", cwd=worktree)
    assert completion(agent)["check"] == {"outcome": "overridden", "detail": "Only words"}
    assert "The suite is broken" in agentpm("show", "2", cwd=worktree).stdout
    assert runs() == 0


@pytest.mark.parametrize("store", ["files", "postgres"])
def test_a_long_check_is_an_operation_that_a_repeat_joins(repository, tmp_path, set_check, store):
    runs = set_check(f"until test -f {tmp_path}/go; do sleep 0.05; done")
    env = {"APM_WAIT_SECONDS": "0.2", "APM_PROJECT": "shop"}
    env |= {"APM_DATABASE_URL": shared_postgres().new_database()} if store == "postgres" else {}
    with mcp_server(env) as server:
        agent = Agent(server, repository)
        agent.create()
        report = claimed(agent, leaseSeconds=1)
        operation = {"operationId": agent.call("apm_work", "complete", **report)["operationId"]}
        assert agent.call("apm_work", "complete", **report)["operationId"] == operation["operationId"]
        time.sleep(1)  # the lease as it was given has ended
        assert agent.error("apm_work", "claim", id="1", agent="bo")["code"] == "TASK_CLAIMED"
        (tmp_path / "go").touch()
        eventually(lambda: agent.call("apm_project_brief_status", **operation)["status"] != "running")
        assert agent.data("apm_project_brief_result", **operation)["task"]["status"] == "done"
        assert (completion(agent)["check"]["outcome"], runs()) == ("passed", 1)


def test_init_suggests_a_check_and_never_sets_one(repository):
    (repository / "package.json").write_text('{"scripts": {"test": "vitest run"}}')

    def steps():
        done = agentpm("init", "--client", "none", "--yes", "--json", cwd=repository)
        return " ".join(json.loads(done.stdout)["data"]["nextSteps"])

    assert "outside the agent's sandbox: git config agentpm.check 'npm test'" in steps()
    assert git(repository, "config", "agentpm.check", check=False).returncode == 1
    git(repository, "config", "agentpm.check", "true")
    assert "agentpm.check" not in steps()
