"""The live plan stays out of git's way, and travels on a branch of its own."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.commands import agentpm, commit_file, git
from tests.support.mcp_client import Agent, warning_codes

PLAN = "apm-artifacts/artifacts.json"
AUTHOR = {f"GIT_{role}_{part}": "t@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


def changes(folder):
    return git(folder, "status", "--porcelain", "--untracked-files=all").stdout


def titles(agent):
    reply = agent.call("apm_task", "get_all")
    assert "PLAN_REWOUND" not in warning_codes(reply)
    return {task["id"]: task["title"] for task in reply["data"]["tasks"]}


def run(agent, *arguments, expect=0):
    return json.loads(agentpm(*arguments, "--json", cwd=agent.root, env=AUTHOR, expect=expect).stdout)


@pytest.fixture
def origin(agent, tmp_path):
    git(tmp_path, "init", "--bare", "origin.git")
    git(agent.root, "init")
    git(agent.root, "remote", "add", "origin", (tmp_path / "origin.git").as_uri())
    commit_file(agent.root, "code.py")
    git(agent.root, "push", "-u", "origin", "main")
    return tmp_path / "origin.git"


@pytest.fixture
def clone(server, origin, tmp_path):
    def make(name="clone", *options):
        git(tmp_path, "clone", *options, origin.as_uri(), name)
        return Agent(server, tmp_path.resolve() / name)

    return make


@pytest.fixture
def tracked(agent, origin):
    """A project as the first release left it."""
    agent.write_plan({"id": "1", "title": "Old"})
    agent.plan_file.with_name("project-brief.md").write_text("The old brief")
    git(agent.root, "add", "--all")
    git(agent.root, "commit", "-m", "Plan")
    git(agent.root, "push")
    git(agent.root, "branch", "old")
    return agent


def test_everyday_git_neither_changes_a_new_plan_nor_is_blocked_by_it(agent, origin, clone, tmp_path):
    (tmp_path / "prd.md").write_text("# Shop\n\n## Features\n\n- Cart: holds items\n- Checkout: takes payment\n")
    agentpm("plan", tmp_path / "prd.md", cwd=agent.root)
    other = clone().root
    commit_file(other, "theirs.py")
    git(other, "push")
    commit_file(agent.root, "ours.py")
    brief = agent.plan_file.with_name("project-brief.md")
    commands = ["stash", "stash -u", "checkout -b side HEAD~", "checkout main", "pull --rebase", "rebase main side"]
    for command in [*commands, "reset --hard HEAD~", "clean -fd"]:
        agent.create(command)
        before = agent.plan_file.read_bytes(), brief.read_bytes()
        assert changes(agent.root) == ""
        git(agent.root, *command.split())
        assert (agent.plan_file.read_bytes(), brief.read_bytes()) == before


def test_a_persons_own_file_beside_the_plan_is_not_hidden_from_git(agent, origin):
    agent.create()
    agent.plan_file.with_name("prd.md").write_text("Mine")
    assert changes(agent.root) == "?? apm-artifacts/prd.md\n"


def test_a_plan_made_before_git_init_is_ignored(agent):
    agent.create()
    git(agent.root, "init")
    assert changes(agent.root) == ""


def test_another_plan_is_ignored_and_has_its_own_branch(agent, clone):
    file = "my [plans]/next.json"
    agent.create("Later", file=file)
    assert changes(agent.root) == ""
    assert run(agent, "push", "--file", file)["data"]["branch"].startswith("agentpm/plan-")
    other = clone()
    assert other.data("apm_task", "get_single", id="1", file=file)["task"]["title"] == "Later"
    assert other.error("apm_task", "get_all")["code"] == "PLAN_NOT_FOUND"


@pytest.mark.parametrize("command", ["undo", "pull"])
def test_one_command_brings_the_plan_and_its_brief_back_after_clean_x(agent, origin, tmp_path, command):
    (tmp_path / "prd.md").write_text("# Shop\n\n## Features\n\n- Cart: holds items\n")
    agentpm("plan", tmp_path / "prd.md", cwd=agent.root)
    run(agent, "push")
    agent.create("Not pushed")
    edited = agent.plan_file.with_name("edited")
    edited.write_text(agent.plan_file.read_text().replace("Not pushed", "Saved by an editor"))
    edited.replace(agent.plan_file)
    before, brief = titles(agent), agent.plan_file.with_name("project-brief.md").read_bytes()
    git(agent.root, "clean", "-fdx")
    assert agent.error("apm_task", "get_all")["code"] == "PLAN_NOT_FOUND"
    run(agent, command)
    assert (titles(agent), changes(agent.root)) == (before, "")
    assert agent.plan_file.with_name("project-brief.md").read_bytes() == brief


def test_a_clone_that_only_read_the_plan_gets_it_back_too(agent, clone):
    agent.create("Shared")
    run(agent, "push")
    other = clone()
    titles(other)
    git(other.root, "clean", "-fdx")
    run(other, "undo")
    assert titles(other) == {"1": "Shared"}


@pytest.mark.parametrize("options", [[], ["--depth", "1"]])
def test_a_fresh_clone_finds_the_plan_on_its_first_call(agent, clone, options):
    agent.create("Shared")
    agent.plan_file.with_name("project-brief.md").write_text("The brief")
    run(agent, "push")
    other = clone("clone", *options)
    assert other.create("Second") == "2"
    assert (titles(other), changes(other.root)) == ({"1": "Shared", "2": "Second"}, "")
    assert other.plan_file.with_name("project-brief.md").read_text() == "The brief"
    run(other, "push")
    assert run(agent, "pull")["data"]["pulled"] == {"added": 1, "changed": 0, "removed": 0}


def test_a_fresh_clone_finds_the_plan_from_a_subfolder(agent, clone, server):
    agent.create("Shared")
    run(agent, "push")
    (below := clone().root / "src").mkdir()
    assert titles(Agent(server, below)) == {"1": "Shared"}
    assert list(below.iterdir()) == []


def test_status_says_when_there_is_something_to_push_or_pull(agent, clone):
    agent.create()
    assert "agentpm push" in agentpm("status", cwd=agent.root).stdout
    run(agent, "push")
    assert run(agent, "status")["data"]["branch"] == {"name": "origin/agentpm/plan", "toPush": False, "toPull": False}
    other = clone()
    other.set_status("1", "done")
    assert run(other, "status")["data"]["branch"]["toPush"]
    run(other, "push")
    git(agent.root, "fetch")
    assert "agentpm pull" in agentpm("status", cwd=agent.root).stdout
    run(agent, "pull")
    assert not run(agent, "push")["data"]["pushed"]


def test_clones_merge_by_task_and_field_and_git_is_left_as_it_was(agent, clone):
    agent.create("Log in")
    run(agent, "push")
    other = clone()
    other.call("apm_task_modify", "update", id="1", title="Log in by email", details="Their details")
    other.create("Theirs")
    run(other, "push")
    agent.call("apm_task_modify", "update", id="1", title="Log in by passkey", priority="high")
    agent.create("Ours", dependencies="1")
    (agent.root / "code.py").write_text("staged")
    git(agent.root, "add", "code.py")
    before = [(agent.root / ".git" / name).read_bytes() for name in ("index", "HEAD", "refs/heads/main")]

    pushed = run(agent, "push")["data"]

    assert [(agent.root / ".git" / name).read_bytes() for name in ("index", "HEAD", "refs/heads/main")] == before
    assert pushed["idMap"] == {"2": "3"}
    [conflict] = pushed["conflicts"]
    assert 'ours has "Log in by passkey", theirs has "Log in by email"' in conflict["message"]
    assert titles(agent) == {"1": "Log in by passkey", "2": "Theirs", "3": "Ours"}
    merged = agent.get("1")
    assert (merged["details"], merged["priority"]) == ("Their details", "high")
    assert merged["notes"][0]["text"].endswith("\n\nLog in by email")
    assert run(other, "pull")["data"]["conflicts"] == []
    assert other.stored() == agent.stored()


def test_a_claim_follows_its_task_through_a_pull(agent, clone):
    agent.create("First", status="done")
    run(agent, "push")
    other = clone()
    other.create("Theirs")
    run(other, "push")
    agent.create("Ours")
    claim = agent.data("apm_work", "claim", id="2", agent="a")["claim"]["claimId"]
    run(agent, "pull")
    done = agent.call("apm_work", "complete", id="2", claimId=claim, text="Built")
    assert (done["data"]["task"]["id"], agent.get("3")["title"]) == ("3", "Ours")
    assert warning_codes(done) == ["TASK_RENUMBERED"]
    assert (agent.get("2")["status"], agent.get("3")["status"]) == ("pending", "done")


def test_work_that_is_going_on_in_another_clone_is_not_offered_until_it_is_given_back(agent, clone):
    agent.create()
    run(agent, "push")
    other = clone()
    claim = other.data("apm_work", "claim", agent="remote")["claim"]["claimId"]
    run(other, "push")
    run(agent, "pull")
    assert agent.data("apm_work", "claim", agent="local")["task"] is None
    other.call("apm_work", "release", id="1", claimId=claim)
    run(other, "push")
    run(agent, "pull")
    assert agent.data("apm_work", "claim", agent="local")["task"]["id"] == "1"


def test_plain_undo_never_takes_back_what_was_pulled(agent, clone):
    agent.create("First")
    run(agent, "push")
    agentpm("add", "Typo", cwd=agent.root)
    other = clone()
    other.create("Theirs")
    run(other, "push")
    run(agent, "pull")
    run(agent, "undo")
    assert titles(agent) == {"1": "First", "2": "Theirs"}


def test_clones_that_each_began_a_plan_or_push_at_once_lose_nothing(agent, clone):
    agents = [agent, clone("b"), clone("c")]
    for number, each in enumerate(agents):
        each.create(f"From {number}")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: run(each, "push"), agents))
    for each in agents:
        run(each, "pull")
    assert sorted(titles(agent).values()) == ["From 0", "From 1", "From 2"]
    assert agents[1].stored() == agents[2].stored() == agent.stored()


def test_a_branch_that_someone_reset_or_moved_by_hand_takes_nothing_away(agent, clone, origin):
    agent.create("First")
    first = run(agent, "push")["data"]["commit"]
    other = clone()
    titles(other)
    agent.create("Second")
    run(agent, "push")
    git(other.root, "fetch", "origin", "agentpm/plan:agentpm/plan")
    git(origin, "update-ref", "refs/heads/agentpm/plan", first)
    run(agent, "pull")
    run(other, "push")
    assert titles(agent) == titles(other) == {"1": "First", "2": "Second"}


def test_a_refused_push_or_an_unreadable_branch_changes_nothing(agent, clone, origin):
    agent.create()
    run(agent, "push")
    other = clone().root
    git(other, "checkout", "agentpm/plan")
    commit_file(other, PLAN, "{ broken")
    hook = origin / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho Not today >&2\nexit 1\n")
    hook.chmod(0o755)
    agent.create()
    before = agent.plan_file.read_bytes()
    assert "Not today" in run(agent, "push", expect=1)["error"]["message"]
    hook.unlink()
    git(other, "push")
    assert run(agent, "push", expect=1)["error"]["code"] == "PLAN_UNREADABLE"
    assert "origin" in run(agent, "pull", "elsewhere", expect=2)["error"]["message"]
    assert agent.plan_file.read_bytes() == before


def test_a_rewound_plan_is_not_pushed(agent, origin):
    agent.create()
    stale = agent.plan_file.read_bytes()
    agent.set_status("1", "done")
    agent.plan_file.write_bytes(stale)
    assert "undo" in run(agent, "push", expect=4)["error"]["message"]
    assert git(origin, "branch", "--list", "agentpm/*").stdout == ""


def test_with_no_remote_the_plan_is_kept_on_the_local_branch(agent):
    git(agent.root, "init")
    agent.create("Kept")
    assert agentpm("push", cwd=agent.root).stdout.startswith("Saved the plan")  # and git knows no author here
    assert json.loads(git(agent.root, "show", f"agentpm/plan:{PLAN}").stdout) == agent.stored()


def test_a_tracked_plan_keeps_working_and_stays_tracked(tracked):
    tracked.create("New")
    assert f" M {PLAN}\n" in changes(tracked.root)
    assert run(tracked, "status")["data"]["branch"] is None


def test_untrack_is_one_step_and_commits_nothing_else(tracked):
    tracked.create("New")
    (tracked.root / "code.py").write_text("staged")
    git(tracked.root, "add", "code.py")
    before = tracked.plan_file.read_bytes()
    run(tracked, "untrack")
    assert (tracked.plan_file.read_bytes(), changes(tracked.root)) == (before, "M  code.py\n")
    assert git(tracked.root, "ls-tree", "-r", "--name-only", "HEAD").stdout == "code.py\n"
    assert git(tracked.root, "show", "HEAD:code.py").stdout == "text"
    assert run(tracked, "untrack")["data"]["commit"] is None


@pytest.mark.parametrize("works_there", [False, True])
def test_visiting_an_old_branch_that_tracks_the_plan_loses_nothing(tracked, works_there):
    brief = tracked.plan_file.with_name("project-brief.md")
    brief.write_text("The new brief")
    run(tracked, "untrack")
    tracked.set_status("1", "done")
    tracked.create("New")
    expected = {"1": "Old", "2": "New"}
    git(tracked.root, "checkout", "old")
    if works_there:
        assert titles(tracked) == expected
        reply = tracked.call("apm_work", "claim", agent="a")
        assert (reply["data"]["task"]["id"], warning_codes(reply)) == ("2", ["OLD_COPY_CHECKED_OUT"])
        expected[tracked.create("Made there")] = "Made there"
        assert changes(tracked.root) == ""
    git(tracked.root, "checkout", "main")
    assert titles(tracked) == expected
    assert [task["id"] for task in tracked.stored()["tasks"]] == list(expected)
    assert (tracked.get("1")["status"], brief.read_text(), changes(tracked.root)) == ("done", "The new brief", "")
    git(tracked.root, "clean", "-fdx")
    assert tracked.error("apm_task", "get_all")["code"] == "PLAN_NOT_FOUND"  # that was not git's checkout


def test_agents_lose_nothing_while_git_goes_to_and_fro(tracked):
    def visit(name):  # git shares no lock with us, so in a rare tie it may refuse
        return git(tracked.root, "checkout", name, check=False).returncode

    run(tracked, "untrack")
    with ThreadPoolExecutor() as pool:
        visits = pool.submit(lambda: [visit(name) for name in ["old", "main"] * 15])
        made = {"1": "Old"}
        while not visits.done():
            title = f"Task {len(made)}"
            made[tracked.create(title)] = title
    assert 0 in visits.result()
    assert titles(tracked) == made


CHECKS_OUT_AFTER_THE_RENAME = """
import os, subprocess
rename = os.replace
def check_out(source, target):
    rename(source, target)
    if str(target).endswith("apm-artifacts/artifacts.json"):
        os.replace = rename
        subprocess.run(["git", "checkout", "--quiet", "old"], check=True)
os.replace = check_out
from apm_launcher.main import main
main()
"""


def test_a_checkout_just_as_a_write_lands_loses_nothing(tracked):
    run(tracked, "untrack")
    subprocess.run([sys.executable, "-c", CHECKS_OUT_AFTER_THE_RENAME, "add", "New"], cwd=tracked.root, check=True)
    assert git(tracked.root, "branch", "--show-current").stdout == "old\n"
    git(tracked.root, "checkout", "main")
    assert titles(tracked) == {"1": "Old", "2": "New"}


def test_teammates_follow_an_untrack(tracked, clone):
    idle, busy = clone("idle"), clone("busy")
    busy.call("apm_task_modify", "update", id="1", details="From the teammate")
    tracked.set_status("1", "done")
    run(tracked, "untrack")
    run(tracked, "push")
    git(tracked.root, "push")

    git(idle.root, "pull")
    assert (idle.get("1")["status"], changes(idle.root)) == ("done", "")

    run(busy, "untrack")
    git(busy.root, "pull", "--rebase")
    assert run(busy, "push")["data"]["conflicts"] == []
    assert (busy.get("1")["status"], busy.get("1")["details"]) == ("done", "From the teammate")


def test_a_person_can_choose_to_track_it_again(agent, origin):
    agent.create()
    run(agent, "push")
    git(agent.root, "add", "--force", PLAN)
    git(agent.root, "commit", "-m", "Track the plan")
    assert warning_codes(agent.call("apm_task_modify", "create", title="Second")) == []
    assert changes(agent.root) == f" M {PLAN}\n"


def test_an_old_branch_is_not_the_plan_in_a_clone_that_has_made_no_call_since_the_move(tracked, clone):
    git(tracked.root, "push", "origin", "old")
    teammate = clone("teammate")
    teammate.call("apm_task_modify", "update", id="1", details="Theirs")
    git(teammate.root, "commit", "-am", "Details")
    tracked.set_status("1", "done")
    run(tracked, "untrack")
    run(tracked, "push")
    git(tracked.root, "push")
    fresh = clone("fresh")
    git(fresh.root, "checkout", "old")
    assert fresh.data("apm_work", "claim", agent="a")["task"] is None
    run(teammate, "untrack")
    run(teammate, "push")
    assert run(fresh, "pull")["data"]["conflicts"] == []
    git(fresh.root, "checkout", "main")
    assert (fresh.get("1")["status"], fresh.get("1")["details"]) == ("done", "Theirs")


def test_the_plans_branch_is_left_alone_while_it_is_checked_out(agent, origin):
    agent.create()
    run(agent, "push")
    agent.create("Second")
    git(agent.root, "checkout", "agentpm/plan")
    assert run(agent, "push")["data"]["pushed"]
    assert run(agent, "untrack", expect=4)["error"]["code"] == "CONFLICT"
    assert changes(agent.root) == ""
    git(agent.root, "checkout", "main")
    assert titles(agent)["2"] == "Second"


def test_a_plan_that_was_emptied_in_place_comes_back_from_the_branch_and_the_history(agent, clone):
    agent.create("Pushed")
    run(agent, "push")
    other = clone()
    other.create("Not pushed")
    other.plan_file.write_text("")
    assert "move it away" in other.error("apm_task", "get_all")["message"]
    other.plan_file.unlink()
    assert warning_codes(other.call("apm_task", "get_all")) == ["PLAN_REWOUND"]
    other.undo_latest()
    assert titles(other) == {"1": "Pushed", "2": "Not pushed"}
