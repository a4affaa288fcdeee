"""A run that is stopped or killed, and runs that share a plan."""

import json
import os
import signal

import pytest

from tests.support.mcp_client import task
from tests.support.runs import LANDING_ONLY, OWN_FILE, is_alive, script
from tests.support.services import eventually

HALFWAY = 'touch f$N; [ $N = 2 ] || { setsid sleep 300 & echo $! > "$OUT/daemon"; pause agent; }'


def processes(site):
    return [site.agents("1")[0], int((site.out / "daemon").read_text())]


def test_ctrl_c_saves_the_work_and_frees_the_task(site):
    site.plan(task("1"))
    running = site.start(HALFWAY)
    site.reached("agent")
    running.signal(signal.SIGINT)
    assert running.end(130).summary["keptBranches"] == ["agentpm/task-1"]
    assert not any(map(is_alive, processes(site)))
    assert (site.statuses(), site.files("agentpm/task-1")) == ({"1": "pending"}, {"f1"})
    site.assert_tidy("agentpm/task-1")


def test_a_kill_leaves_no_agent_and_the_next_run_goes_on_for_the_same_target(site):
    site.plan(task("1"))
    running = site.start(HALFWAY)
    site.reached("agent")
    running.kill()
    eventually(lambda: not any(map(is_alive, processes(site))))
    site.git("checkout", "-b", "elsewhere")
    assert site.run(HALFWAY, "--attempts", 1).kinds("1")[-1] == "landed"
    assert (site.files("main"), site.files("elsewhere")) == ({"f1", "f2"}, set())
    site.assert_tidy()


def test_an_agent_ends_even_if_its_supervisor_is_killed(site):
    site.plan(task("1"))
    running = site.start('touch f$N; [ $N = 2 ] || { echo $PPID > "$OUT/supervisor"; pause agent; }')
    site.reached("agent")
    os.kill(int((site.out / "supervisor").read_text()), signal.SIGKILL)
    assert running.end().kinds("1") == ["attempt", "failed", "attempt", "landed"]
    assert not is_alive(site.agents("1")[0])


def test_finished_work_needs_no_second_agent(site):
    site.plan(task("1"))
    check = script(f"test -e t1 || exit 0; if {LANDING_ONLY}; then pause landing; else pause checking; fi")
    for moment in ("checking", "landing"):
        running = site.start(OWN_FILE, "--check", check)
        site.reached(moment)
        running.kill()
        site.go(moment)
    site.run(OWN_FILE, "--check", check)
    assert (site.subjects(), len(site.agents("1"))) == (["Task 1: Task 1"], 1)
    site.assert_tidy()


def test_work_that_landed_unrecorded_is_not_landed_again_even_if_it_was_reverted(site):
    site.plan(task("1"))
    (site.root / "t1").write_text("in the way")
    site.run("echo $N > t1; [ $N = 2 ] || exit 137", expect=4)
    [record] = site.root.glob(".git/agentpm/*/runner/work/*.json")
    (site.root / "t1").unlink()
    site.git("merge", "--ff-only", json.loads(record.read_text())["landing_as"])  # the last step before a crash
    site.git("revert", "--no-edit", "HEAD")
    site.run()
    assert (site.statuses(), site.files()) == ({"1": "done"}, set())
    site.assert_tidy()


def test_a_killed_agents_git_locks_are_no_obstacle(site):
    site.plan(task("1"))
    locks = '"$(git rev-parse --git-path index.lock)" "$(git rev-parse --git-path refs/heads/agentpm/task-1.lock)"'
    site.run(f"{OWN_FILE}; touch {locks}; rm .git")
    assert site.files() == {"t1"}
    site.assert_tidy()


def test_a_record_from_a_newer_version_is_refused(site):
    site.plan(task("1"))
    site.run(OWN_FILE, "--review", expect=4)
    [record] = site.root.glob(".git/agentpm/*/runner/work/*.json")
    record.write_text('{"version": 2}')
    assert site.run(expect=1).events[-1]["error"]["code"] == "FORMAT_TOO_NEW"


def test_two_runners_and_a_person_share_a_plan(site):
    site.plan(*(task(str(n)) for n in range(1, 10)), task("10", "1"))
    claim = json.loads(site.apm("claim", "1", "--json"))["data"]["claim"]["claimId"]
    runs = [site.start(f"pause {name}; {OWN_FILE}", "--agents", 2, "--check", "true") for name in "ab"]
    for name in "ab":
        site.reached(name)
    for name in "ab":
        site.go(name)
    eventually(lambda: len(site.files()) == 8)
    site.apm("complete", "1", "By hand", "--claim-id", claim)
    assert sum(len(each.end().run["landed"]) for each in runs) == 9
    assert [len(site.agents(n)) for n in range(1, 11)] == [0, *[1] * 9]
    assert len(site.subjects()) == 9
    site.assert_tidy()


def test_a_runner_takes_over_from_one_that_is_killed_beside_it(site):
    site.plan(task("1"))
    first = site.start(HALFWAY)
    site.reached("agent")
    second = site.start(HALFWAY)
    eventually(lambda: second.has_said("waiting"))
    assert is_alive(site.agents("1")[0])
    first.kill()
    second.end()
    assert site.files() == {"f1", "f2"}


@pytest.mark.parametrize("theirs", ["second\n", "\0binary"])  # a binary file's conflict has no markers
def test_a_side_dropped_before_a_kill_still_waits_for_a_person(site, theirs):
    site.plan(task("1"))
    drops = "" if "\0" in theirs else "git checkout --ours shared;"
    agent = f"case $N in 1) echo mine > shared; pause first;; 2) {drops} pause second;; *) echo NO CHANGE: done;; esac"
    running = site.start(agent)
    site.reached("first")
    site.commit({"shared": theirs})
    site.go("first")
    site.reached("second")
    running.kill()
    [item] = site.run(agent, expect=4).summary["inbox"]
    assert "keeping only one side" in item["text"]
    assert (site.root / "shared").read_text() == theirs


@pytest.mark.parametrize("discarding", ["branch -D agentpm/task-1", "branch -f agentpm/task-1 main"])
def test_finished_work_that_a_person_threw_away_is_done_again(site, discarding):
    site.plan(task("1"))
    running = site.start(OWN_FILE, "--check", script("test -e t1 || exit 0; pause checking"))
    site.reached("checking")
    running.signal(signal.SIGINT)
    running.end(130)
    site.git(*discarding.split())
    site.run(OWN_FILE, "--attempts", 1)
    assert (site.files(), site.statuses()) == ({"t1"}, {"1": "done"})
    assert "in this folder already" not in site.prompt("1", 2)


def test_a_runs_changes_are_not_those_of_the_person_who_started_it(site):
    site.plan(task("1"))
    running = site.start(
        f"pause agent; {OWN_FILE}", "--attempts", 1, "--check", f"! {{ test -e t1 && {LANDING_ONLY}; }}"
    )
    site.reached("agent")
    site.apm("add", "A slip", "--status", "deferred")
    site.go("agent")
    running.end(4)

    site.apm("undo")
    assert site.statuses() == {"1": "deferred"}
    assert "Reopening by agentpm run" in site.apm("show", "1")
