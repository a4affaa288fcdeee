import shutil

import pytest

from tests.support.commands import commit_with_the_plan, git
from tests.support.mcp_client import Agent, task, warning_codes


def worktree(agent, repository, name):
    folder = repository.parent / name
    git(repository, "worktree", "add", folder)
    return Agent(agent.server, folder)


def plan_path(agent, **arguments):
    return agent.data("apm_task", "get_all", **arguments)["tasksPath"]


def test_worktrees_and_their_subfolders_share_the_main_checkouts_plan(agent, repository):
    agent.create()
    commit_with_the_plan(repository)
    linked = worktree(agent, repository, "linked")
    (linked.root / "src").mkdir()
    inner = Agent(agent.server, linked.root / "src")
    assert [linked.create(), inner.create()] == ["2", "3"]
    assert (
        plan_path(linked)
        == plan_path(inner)
        == plan_path(linked, file="apm-artifacts/artifacts.json")
        == str(agent.plan_file)
    )
    assert [each.data("apm_work", "claim", agent="a")["task"]["id"] for each in (agent, linked, inner)] == [
        "1",
        "2",
        "3",
    ]
    assert linked.data("apm_task_generate")["artifactsDir"] == str(agent.plan_file.parent)
    assert git(linked.root, "status", "--short").stdout == ""
    assert git(repository, "status", "--short").stdout == " M apm-artifacts/artifacts.json\n"
    linked.create(file="mine.json")
    assert (linked.root / "mine.json").exists()


def test_a_package_with_a_plan_of_its_own_shares_that_one(agent, repository):
    (repository / "web").mkdir()
    Agent(agent.server, repository / "web").create("Web")
    agent.create("Root")
    commit_with_the_plan(repository)
    linked = Agent(agent.server, worktree(agent, repository, "linked").root / "web")
    assert plan_path(linked) == str(repository / "web/apm-artifacts/artifacts.json")


def test_git_config_chooses_where_the_plan_is(agent, repository):
    linked = worktree(agent, repository, "linked")
    git(repository, "config", "agentpm.plan", "worktree")
    assert [agent.create(), linked.create()] == ["1", "1"]
    assert plan_path(linked) == str(linked.plan_file)
    git(repository, "config", "agentpm.plan", "git-dir")
    assert [agent.create(), linked.create()] == ["1", "2"]
    assert plan_path(linked) == str(repository / ".git/agentpm/apm-artifacts/artifacts.json")
    git(repository, "config", "agentpm.plan", "elsewhere")
    assert "main, worktree or git-dir" in agent.error("apm_task", "get_all")["message"]


def test_the_worktrees_of_a_bare_repository_share_a_plan_inside_it(agent, repository):
    bare = repository.parent / "bare.git"
    git(repository, "clone", "--bare", ".", bare)
    agents = [worktree(agent, bare, "one"), worktree(agent, bare, "two"), Agent(agent.server, bare)]
    assert [each.create() for each in agents] == ["1", "2", "3"]
    assert plan_path(agents[0]) == str(bare / "agentpm/apm-artifacts/artifacts.json")


def test_a_moved_main_checkout_is_a_clear_error_until_it_is_repaired(agent, repository):
    agent.create()
    linked = worktree(agent, repository, "linked")
    held = linked.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    moved = repository.rename(repository.parent / "moved")
    error = linked.error("apm_task_modify", "create", title="x")
    assert (error["code"], "git worktree repair" in error["message"]) == ("CHECKOUT_NOT_FOUND", True)
    assert not (linked.root / "apm-artifacts").exists()
    git(moved, "worktree", "repair")
    reply = linked.call("apm_work", "complete", id="1", claimId=held, text="Done")
    assert warning_codes(reply) == ["NOTHING_COMMITTED"]
    shutil.rmtree(moved)
    assert linked.error("apm_task", "get_all")["code"] == "CHECKOUT_NOT_FOUND"


def test_a_submodule_is_its_own_project(agent, repository):
    library = repository.parent / "library"
    git(repository, "clone", ".", library)
    git(repository, "submodule", "add", library, "library")
    submodule = Agent(agent.server, repository / "library")
    assert [agent.create(), submodule.create()] == ["1", "1"]
    assert plan_path(worktree(agent, submodule.root, "../of-library")) == str(submodule.plan_file)


def test_claims_and_history_survive_git_init(agent):
    agent.create()
    agent.call("apm_work", "claim", agent="ana")
    git(agent.root, "init")
    assert agent.get("1")["claim"]["agent"] == "ana"
    assert len(agent.data("apm_plan", "history")["changes"]) == 2


@pytest.fixture
def busy(agent, repository):
    """A committed plan with uncommitted work on it: 1 is done, 2 is claimed, and 3 is new."""
    agent.create("One")
    agent.create("Two")
    commit_with_the_plan(repository)
    agent.call("apm_work", "complete", id="1", force=True, text="Done")
    held = agent.data("apm_work", "claim", agent="ana")["claim"]["claimId"]
    agent.create("Three", dependencies="2")
    return held


@pytest.mark.parametrize("command", ["stash", "checkout -- .", "reset --hard"])
def test_what_git_drops_is_reported_and_brought_back_while_claims_hold(agent, repository, busy, command):
    before = agent.plan_file.read_bytes()
    git(repository, *command.split())
    git(repository, "clean", "-fdx")
    reply = agent.call("apm_task", "get_all")
    assert [each["status"] for each in reply["data"]["tasks"]] == ["pending", "pending"]
    assert warning_codes(reply) == ["PLAN_REWOUND"]
    assert agent.error("apm_work", "claim", agent="bo", id="2")["code"] == "TASK_CLAIMED"
    assert warning_codes(agent.undo_latest()) == []
    assert agent.plan_file.read_bytes() == before
    agent.call("apm_work", "complete", id="2", claimId=busy, text="Done")


@pytest.mark.usefixtures("busy")
def test_popping_the_stash_ends_the_warning(agent, repository):
    git(repository, "stash")
    assert warning_codes(agent.call("apm_task", "get_next")) == ["PLAN_REWOUND"]
    git(repository, "stash", "pop")
    assert warning_codes(agent.call("apm_task", "get_next")) == []


def test_work_done_after_a_rewind_is_kept_when_it_is_undone(agent, repository, busy):
    git(repository, "stash")
    assert agent.create("Four") == "4"
    reply = agent.call("apm_work", "complete", id="2", claimId=busy, text="Finished all the same")
    [rewind] = [each["changeId"] for each in agent.data("apm_plan", "history")["changes"] if each["action"] == "rewind"]
    assert f"changeId {rewind}" in reply["warnings"][0]["message"]
    assert warning_codes(agent.call("apm_plan", "undo", changeId=rewind)) == ["LATER_EDITS_KEPT"]
    tasks = [(each["id"], each["status"]) for each in agent.stored()["tasks"]]
    assert tasks == [("1", "done"), ("2", "done"), ("3", "pending"), ("4", "pending")]


def test_a_plan_that_git_cleaned_away_comes_back_whole(agent, repository):
    agent.write_plan(task("1", owner="ana"), task("2", "1"), metadata={"projectName": "Shop", "team": "web"})
    agent.call("apm_work", "claim", agent="ana")
    before = agent.plan_file.read_bytes()
    git(repository, "clean", "-fdx")
    error = agent.error("apm_task", "get_all")
    assert (error["code"], "undo" in error["message"]) == ("PLAN_NOT_FOUND", True)
    agent.call("apm_plan", "undo")
    assert agent.plan_file.read_bytes() == before
    assert agent.get("1")["claim"]["agent"] == "ana"


def test_restored_tasks_give_way_to_another_branchs_ids(agent, repository):
    agent.create("Shared")
    agent.create("Mine")
    agent.create("After mine", dependencies="2")
    agent.write_plan(agent.stored()["tasks"][0], task("2", title="Theirs"))
    agent.undo_latest()
    stored = {each["title"]: (each["id"], each["dependencies"]) for each in agent.stored()["tasks"]}
    assert stored == {"Shared": ("1", []), "Theirs": ("2", []), "Mine": ("4", []), "After mine": ("3", ["4"])}


def test_an_error_that_a_rewind_causes_says_so(agent, repository, busy):
    git(repository, "stash")
    error = agent.error("apm_work", "note", id="3", text="Where has it gone?")
    assert (error["code"], warning_codes(error["details"])) == ("TASK_NOT_FOUND", ["PLAN_REWOUND"])
    assert "undo" in error["message"]


def test_the_warning_ends_when_git_brings_the_changes_back_after_other_work(agent, repository, busy):
    everything = agent.stored()
    git(repository, "stash")
    agent.create("Four")
    agent.write_plan(*everything["tasks"], agent.stored()["tasks"][-1], metadata=everything["metadata"])
    assert warning_codes(agent.call("apm_task", "get_next")) == []


def test_a_subtasks_id_is_not_given_again_after_a_rewind(agent, repository, busy):
    agent.call("apm_task_modify", "add_subtask", id="2", title="Dropped")
    git(repository, "stash")
    assert agent.data("apm_task_modify", "add_subtask", id="2", title="New")["subtask"]["id"] == "2.2"


def test_a_failed_call_does_not_tie_a_subfolder_to_a_plan_of_its_own(agent, repository):
    (repository / "src").mkdir()
    inner = Agent(agent.server, repository / "src")
    assert "tasks are: none" in inner.error("apm_task_modify", "create", title="x", dependencies="9")["message"]
    assert [agent.create(), inner.create()] == ["1", "2"]


def test_a_commit_given_by_name_is_stored_by_hash(agent, repository):
    agent.create()
    agent.call("apm_work", "complete", id="1", force=True, text="Done", commit="HEAD")
    [note] = agent.get("1")["notes"]
    assert note["commit"] == git(repository, "rev-parse", "HEAD").stdout.strip()
