"""A claim through repeats, renumbering and the loss of its lease, on both stores."""

import json
import secrets
import shutil

import pytest

from tests.support.commands import agentpm, git
from tests.support.mcp_client import Agent, mcp_server, task, warning_codes
from tests.support.postgres import shared_postgres
from tests.support.services import eventually
from tests.support.working import inbox, new_claim

WORK, MODIFY = "apm_work", "apm_task_modify"


@pytest.fixture(scope="module")
def postgres_server():
    with mcp_server({"APM_DATABASE_URL": shared_postgres().new_database()}) as running:
        yield running


@pytest.fixture(params=["server", "postgres_server"])
def either(request, repository):
    # Clones that start with the same commit would be taken for forks of one project.
    git(repository, "commit", "--amend", "--allow-empty", "-m", secrets.token_hex(8))
    git(repository, "remote", "add", "origin", f"https://example.com/team/{secrets.token_hex(4)}.git")
    return Agent(request.getfixturevalue(request.param), repository)


def load(agent, *tasks):
    agent.call("apm_plan", "import", content=json.dumps({"tasks": tasks, "metadata": {"apm": {"formatVersion": 1}}}))


def test_a_repeated_complete_succeeds_and_writes_nothing(either):
    load(either, task("1"), task("2", "1"))
    report = {"id": "1", "claimId": new_claim(either), "text": "Built"}
    first = either.data(WORK, "complete", **report)
    history = either.data("apm_plan", "history")["changes"]
    for force in (False, True):
        again = either.call(WORK, "complete", **report, force=force)
        assert (again["data"], warning_codes(again)) == (first, ["ALREADY_SAVED"])
    assert either.data("apm_plan", "history")["changes"] == history
    assert either.error(WORK, "release", id="1", claimId=report["claimId"])["code"] == "CLAIM_LOST"


def test_a_complete_that_says_more_is_no_repeat(either, repository):
    load(either, task("1"))
    report = {"id": "1", "claimId": new_claim(either), "text": "Built", "evidence": "3 passed"}
    either.call(WORK, "complete", **report)
    git(repository, "commit", "--allow-empty", "-m", "Someone else's work")
    assert warning_codes(either.call(WORK, "complete", **report)) == ["ALREADY_SAVED"]
    for more in ({"commit": "HEAD"}, {"evidence": "4 passed"}, {"review": True}):
        error = either.error(WORK, "complete", **report | more)
        assert (error["code"], "reopen" in error["message"]) == ("CLAIM_LOST", True)
    either.call(WORK, "complete", **report | {"evidence": "4 passed", "force": True})
    assert [note["evidence"] for note in either.get("1")["notes"]] == ["3 passed", "4 passed"]


def test_news_resuming_and_the_next_task_work_on_both_stores(either):
    load(either, task("1", priority="low"), task("2", "1"), task("3", "1", priority="low"))
    report = {"id": "1", "claimId": new_claim(either, priority="low"), "text": "Built", "next": True}
    assert new_claim(either, resume=True) == report["claimId"]
    either.call(MODIFY, "update", id="1", details="Use bcrypt")
    assert "Use bcrypt" in either.error(WORK, "complete", **report)["details"]["updates"][0]["text"]
    first, again = (either.data(WORK, "complete", **report)["next"] for _ in range(2))
    assert (first["task"]["id"], first["claim"]["claimId"]) == ("3", again["claim"]["claimId"])


def test_a_complete_that_was_undone_is_done_again(either):
    load(either, task("1"))
    report = {"id": "1", "claimId": new_claim(either), "text": "Built"}
    either.call(WORK, "complete", **report)
    either.call("apm_plan", "undo")
    done = either.data(WORK, "complete", **report)["task"] | {"notes": either.get("1")["notes"]}
    assert (done["status"], len(done["notes"])) == ("done", 1)


def test_a_repeated_release_leaves_the_next_holder_alone(either):
    load(either, task("1"))
    parting = {"id": "1", "claimId": new_claim(either), "text": "No key"}
    either.call(WORK, "release", **parting)
    later = new_claim(either, "bo")
    either.call(WORK, "release", **parting)
    again = either.get("1")
    assert (again["status"], again["claim"]["agent"], len(again["notes"])) == ("in-progress", "bo", 1)
    for _ in range(2):
        either.set_status("1", "done", claimId=later)


def test_a_completion_by_someone_else_is_not_the_holders(either):
    load(either, task("1"))
    held = new_claim(either)
    either.call(WORK, "complete", id="1", text="Built", force=True)
    assert either.error(WORK, "complete", id="1", text="Built", claimId=held)["code"] == "CLAIM_LOST"


@pytest.mark.parametrize("force", [False, True])
def test_a_claim_id_with_another_tasks_id_changes_neither(either, force):
    load(either, task("1"), task("2"))
    error = either.error(WORK, "complete", id="2", claimId=new_claim(either), text="Built", force=force)
    assert (error["code"], error["details"]["id"]) == ("CLAIM_LOST", "1")
    assert [either.get(each)["status"] for each in "12"] == ["in-progress", "pending"]


def test_a_claim_follows_its_task_through_the_merge_driver(agent, repository):
    def commit(message):
        git(repository, "add", "--force", ".")
        git(repository, "commit", "-m", message)

    agent.create("Base")
    agentpm("merge-driver", "--install", cwd=repository)
    commit("Plan")
    other = Agent(agent.server, repository.parent / "other")
    git(repository, "clone", ".", other.root)
    other.create("Theirs")
    git(other.root, "commit", "-am", "Theirs")
    agent.create("Mine")
    agent.call(MODIFY, "add_subtask", id="2", title="Part")
    held = new_claim(agent, id="2")
    commit("Mine")
    git(repository, "pull", "--rebase", other.root, "main")
    assert [agent.get(each)["title"] for each in "23"] == ["Theirs", "Mine"]
    new_claim(agent, "bo", id="2")

    renewed = agent.call(WORK, "claim", agent="ana", id="2", claimId=held)
    assert (renewed["data"]["task"]["id"], warning_codes(renewed)) == ("3", ["TASK_RENUMBERED"])
    assert agent.set_status("2.1", "done", claimId=held)["data"]["updatedTasks"][0]["id"] == "3.1"
    agent.call(WORK, "note", id="2", claimId=held, text="Half")
    for _ in range(2):
        done = agentpm("complete", "2", "Built", "--claim-id", held, cwd=repository)
        assert "task 2 is now 3" in done.stdout + done.stderr
    assert [note["text"] for note in agent.get("3")["notes"]] == ["Half", "Built"]
    assert (agent.get("2")["claim"]["agent"], agent.get("2").get("notes")) == ("bo", None)


def test_a_claim_follows_its_task_through_fix(agent):
    agent.create("Mine")
    held = new_claim(agent)
    agent.write_plan(task("1", title="Pasted above"), *agent.stored()["tasks"])
    agent.call(WORK, "note", id="1", claimId=held, text="While the id is shared")
    agent.call("apm_dependencies", "fix")
    released = agent.get(agent.data(WORK, "release", id="1", claimId=held)["task"]["id"])
    assert (released["id"], released["title"], len(released["notes"])) == ("2", "Mine", 1)


def test_a_claim_follows_its_task_through_the_undo_of_a_rewind(agent):
    agent.create("Mine")
    held = new_claim(agent)
    agent.write_plan(task("1", title="Of another branch"))
    report = {"id": "1", "claimId": held, "text": "Built"}
    assert agent.error(WORK, "complete", **report, force=True)["code"] == "CLAIM_LOST"
    agent.undo_latest()
    assert agent.get(agent.data(WORK, "complete", **report)["task"]["id"])["title"] == "Mine"
    assert agent.get("1")["status"] == "pending"


def test_the_plan_file_has_no_claim_id_and_a_late_renewal_leaves_it_alone(agent):
    agent.create()
    held = new_claim(agent, leaseSeconds=1)
    assert "claim-" not in agent.plan_file.read_text()
    eventually(lambda: inbox(agent) == [("expired", "1")])
    written = agent.plan_file.stat().st_mtime_ns
    assert new_claim(agent, claimId=held, leaseSeconds=600) == held
    assert agent.plan_file.stat().st_mtime_ns == written


def test_lost_leases_strand_no_task_and_take_none_from_a_person(agent, repository):
    agent.write_plan(*(task(each) for each in "12345"))
    kept, taken, _ = new_claim(agent), new_claim(agent), new_claim(agent)
    agent.set_status("4", "in-progress")
    shutil.rmtree(repository / ".git/agentpm")
    agent.set_status("3", "in-progress")
    agent.call(WORK, "complete", id="1", claimId=kept, text="Built")
    assert agent.get("1")["notes"][0]["author"] == "ana"
    replies = [agent.call(WORK, "claim", agent="bo") for _ in range(3)]
    assert [each["data"]["task"] and each["data"]["task"]["id"] for each in replies] == ["5", "2", None]
    assert warning_codes(replies[1]) == ["TASK_TAKEN_OVER", "ALREADY_HOLDING"]
    assert agent.error(WORK, "complete", id="2", claimId=taken, text="Late")["code"] == "CLAIM_LOST"


def test_a_create_that_repeats_an_open_title_names_the_twin(either):
    load(either, task("1", title="Add login", subtasks=[task(1, title="Test")]), task("2", title="Ship", status="done"))
    [warning] = either.call(MODIFY, "create", title=" add  LOGIN")["warnings"]
    assert (warning["code"], "3 has the same title as 1" in warning["message"]) == ("DUPLICATE_TITLE", True)
    assert warning_codes(either.call(MODIFY, "create", title="Ship")) == []
    assert warning_codes(either.call(MODIFY, "add_subtask", id="3", title="Test")) == []
    assert warning_codes(either.call(MODIFY, "add_subtask", id="1", title="Test")) == ["DUPLICATE_TITLE"]
    either.set_status("1,3", "cancelled")
    assert warning_codes(either.call(MODIFY, "create", title="Add login")) == []


@pytest.mark.parametrize("status", ["in-progress", "review", "done", "pending"])
def test_removing_started_done_or_claimed_subtasks_needs_confirm(either, status):
    load(either, task("1", subtasks=[task(1, status=status)]), task("2", subtasks=[task(1)]))
    if status == "pending":
        new_claim(either, id="1")
    ways = [("clear_subtasks", {"all": True}), ("clear_subtasks", {"id": "2,1"})]
    for action, arguments in [*ways, ("remove_subtask", {"id": "1.1"}), ("delete", {"id": "1.1"})]:
        error = either.error(MODIFY, action, **arguments)
        assert (error["code"], error["details"]["subtasks"]) == ("CONFIRMATION_REQUIRED", ["1.1"])
    either.call(MODIFY, "remove_subtask", id="2.1")
    assert either.data(MODIFY, "clear_subtasks", id="1", confirm=True)["updatedTasks"][0]["subtasks"] == []
