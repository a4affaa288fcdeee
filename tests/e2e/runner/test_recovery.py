"""A run that is stopped or killed, and runs that share a plan."""

import json
import os
import signal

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
