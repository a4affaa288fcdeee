"""How finished work reaches the target, and what keeps it off."""

import json

import pytest

from tests.support.mcp_client import task
from tests.support.runs import LANDING_ONLY, OWN_FILE, script
from tests.support.services import eventually

KEEP_BOTH = "sed -i '/^[<=>]\\{7\\}/d' shared"
BOTH_BEGUN = 'touch "$OUT/b$APM_TASK_ID"; until [ -e "$OUT/b1" ] && [ -e "$OUT/b2" ]; do sleep 0.05; done'


def appending(then):
    return f'if [ $N = 1 ]; then {BOTH_BEGUN}; echo "from $APM_TASK_ID" >> shared; else {then}; fi'


def test_a_plan_lands_in_order_with_the_reports(site):
    site.plan(task("1"), task("2", "1"), task("3"))
    ended = site.run(f"[ $APM_TASK_ID != 2 ] || test -e t1 || exit; {OWN_FILE}", "--agents", 2, "--check", "true")
    assert site.statuses() == dict.fromkeys("123", "done")
    assert sorted(site.subjects()) == ["Task 1: Task 1", "Task 2: Task 2", "Task 3: Task 3"]
    assert (site.root / "t2").read_text() == "work 2\n"
    assert site.git("status", "--porcelain") == ""
    assert "Wrote t1" in site.prompt("2", 1)
    report, landing = json.loads(site.apm("show", "2", "--json"))["data"]["task"]["notes"]
    assert (report["text"], report["check"]["outcome"]) == ("Wrote t2", "passed")
    assert report["evidence"].startswith("1 attempt, ")
    assert landing["commit"] == site.git("log", "-1", "--format=%H", "--", "t2")
    assert ended.kinds("2") == ["attempt", "landed"]
    site.assert_tidy()


def test_an_agents_own_commits_are_kept_and_no_hook_runs(site):
    hook = site.root / ".git/hooks/post-merge"
    hook.write_text('#!/bin/sh\ntouch "$OUT/hooked"\n')
    hook.chmod(0o755)
    site.plan(task("1"))
    site.run("echo a > a; git add a; git commit -qm 'Add a'; git checkout -qb mine; echo b > b; rm shared; exit 3")
    assert site.subjects() == ["Add a", "Task 1: Task 1"]
    assert site.git("ls-files").split() == [".gitignore", "a", "b"]
    assert not (site.out / "hooked").exists()


def test_a_conflict_goes_back_to_an_agent_and_costs_no_attempt(site):
    site.plan(task("1"), task("2"))
    ended = site.run(appending(KEEP_BOTH), "--agents", 2, "--attempts", 1)
    assert sorted((site.root / "shared").read_text().splitlines()) == ["first", "from 1", "from 2"]
    second = site.subjects()[1][-1]
    assert ended.kinds(second) == ["attempt", "returned", "attempt", "landed"]
    assert "> shared\n" in site.prompt(second, 2).partition("## Conflicts")[2]
    assert site.git("rev-list", "--merges", "main") == ""
    site.assert_tidy()


@pytest.mark.parametrize("evasion", ["true", "git commit -qam Markers", "git merge --abort"])
def test_a_conflict_that_is_left_never_lands(site, evasion):
    site.plan(task("1"), task("2"))
    ended = site.run(appending(evasion), "--agents", 2, "--attempts", 1, expect=4)
    [(second, kind)] = ended.inbox().items()
    assert kind == "parked"
    assert (site.root / "shared").read_text().count("\n") == 2
    assert site.git("show", f"agentpm/task-{second}:shared") == f"first\nfrom {second}"


def test_dropping_a_side_waits_for_a_person(site):
    site.plan(task("1"), task("2"))
    ended = site.run(appending("git checkout --ours shared"), "--agents", 2, expect=4)
    [item] = ended.summary["inbox"]
    assert item["kind"] == "review"
    assert "keeping only one side" in item["text"]
    assert f"from {item['id']}" not in (site.root / "shared").read_text()


def test_waiting_work_is_checked_together_and_split_on_failure(site):
    site.plan(*map(task, "1234"))
    site.run(OWN_FILE, "--agents", 4, "--review", expect=4)
    assert site.files() == set()
    for name in "1234":
        site.apm("approve", name)
    check = f'{LANDING_ONLY} && echo t? >> "$OUT/checked"; ! {{ test -e t2 && test -e t3; }}'
    ended = site.run("true", "--check", check, "--attempts", 1, expect=4)
    [loser] = ended.inbox()
    assert loser in "23"
    assert site.files() == {"t1", "t2", "t3", "t4"} - {f"t{loser}"}
    assert max(len(line.split()) for line in (site.out / "checked").read_text().splitlines()) > 2
    assert "It fails once rebased on main" in ended.summary["inbox"][0]["text"]
    site.assert_tidy(f"agentpm/task-{loser}")


def test_a_pass_that_needs_an_ignored_file_is_no_pass(site):
    site.plan(task("1"))
    check = "! test -e t1 || test -e build/made"
    site.run(f"mkdir build; touch build/made; {OWN_FILE}", "--check", check, "--attempts", 1, expect=4)
    assert site.files() == set()


@pytest.mark.parametrize("name", ["shared", "untracked", "build/ignored", None])
def test_a_persons_changes_are_never_overwritten(site, name):
    site.plan(task("1"), task("2"))
    mine = site.root / (name or "shared")
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("mine\n") if name else mine.unlink()
    path = name or "shared"
    agent = f"{OWN_FILE}; [ $APM_TASK_ID = 2 ] || {{ mkdir -p build; echo theirs > {path}; git add -f {path}; }}"
    ended = site.run(agent, expect=4)
    assert (mine.read_text() == "mine\n") if name else not mine.exists()
    assert (site.statuses(), ended.inbox()) == ({"1": "review", "2": "done"}, {"1": "landing"})
    assert path in ended.summary["inbox"][0]["text"].partition("can't land")[2].splitlines()[0]
    assert site.git("stash", "list") == ""

    site.git("checkout", "shared") if path == "shared" else mine.unlink()
    site.run(agent)
    assert mine.read_text() == "theirs\n"
    assert len(site.agents("1")) == 1


def test_a_watching_run_lands_once_the_way_is_clear_and_takes_new_work(site):
    site.plan(task("1"))
    (site.root / "t1").write_text("mine")
    running = site.start(OWN_FILE, "--watch")
    eventually(lambda: running.has_said("blocked"))
    (site.root / "t1").unlink()
    site.apm("add", "Another")
    eventually(lambda: site.statuses() == {"1": "done", "2": "done"})
    assert running.process.poll() is None


def test_it_lands_on_the_branch_of_the_start_whatever_is_checked_out_by_now(site):
    site.plan(task("1"))
    running = site.start(f"pause agent; {OWN_FILE}")
    site.reached("agent")
    site.git("checkout", "-b", "elsewhere")
    site.go("agent")
    running.end()
    assert (site.files("main"), site.files("elsewhere")) == ({"t1"}, set())
    assert not (site.root / "t1").exists()


def test_what_a_person_does_during_the_check_stands(site):
    site.commit({"regret": "x"})
    site.plan(task("1"), task("2"))
    check = script(f"if {LANDING_ONLY}; then for t in t?; do [ -e $t ] && pause $t; done; fi; true")
    running = site.start(OWN_FILE, "--check", check)
    site.reached("t1")
    site.git("reset", "--hard", "HEAD~")
    site.commit({"mine": "x"})
    site.go("t1")
    site.reached("t2")
    site.apm("status", "2", "cancelled")
    site.go("t2")
    assert running.end().summary["keptBranches"] == ["agentpm/task-2"]
    assert site.files() == {"mine", "t1"}


def test_a_target_that_fails_by_itself_stops_the_run_before_any_agent(site):
    site.plan(task("1"), task("2"))
    ended = site.run(OWN_FILE, "--agents", 2, "--check", "echo broken; false", expect=1)
    assert "main fails with no task's work on it" in ended.summary["text"]
    assert "broken" in ended.summary["text"]
    assert (site.statuses(), site.agents("1")) == ({"1": "pending", "2": "pending"}, [])
    site.assert_tidy()


def test_what_the_set_up_makes_is_not_the_agents_work(site):
    site.plan(task("1"), task("2"))
    setup = "echo secret > .env; echo touched >> shared; mkdir src; touch src/generated"
    agent = "[ $APM_TASK_ID = 2 ] || cp .env src/own"
    site.run(agent, "--setup", setup, "--check", "test -e .env", "--attempts", 1, expect=4)
    assert (site.files(), site.statuses()) == ({"src/own"}, {"1": "done", "2": "deferred"})
    assert (site.root / "shared").read_text() == "first\n"


def test_a_commit_taken_off_the_target_does_not_come_back_with_a_later_attempt(site):
    site.commit({"regret": "x"})
    site.plan(task("1"))
    site.run("touch f$N; echo 'QUESTION: Go on?'", expect=4)
    site.git("reset", "--hard", "HEAD~")
    site.apm("answer", "1", "Yes")
    site.run("touch f$N")
    assert (site.files(), site.subjects()) == ({"f1", "f2"}, ["Task 1: Task 1"])


def test_a_commit_taken_off_the_target_does_not_come_back_after_a_conflict_was_left(site):
    site.commit({"shared": "first\nregretted\n", "secret": "regretted"})
    site.plan(task("1"))
    agent = "case $N in 1) echo mine >> shared;; 3) printf 'first\\nmine\\n' > shared; touch t1;; esac"
    site.run(agent, "--review", expect=4)
    site.git("reset", "--hard", "HEAD~")
    site.apm("approve", "1")
    assert site.run(agent).kinds("1")[1::2] == ["returned", "failed", "landed"]
    assert (site.files(), site.git("show", "main:shared")) == ({"t1"}, "first\nmine")


def test_a_target_that_breaks_during_the_run_is_no_fault_of_the_task(site):
    site.plan(task("1"))
    running = site.start(f"pause agent; {OWN_FILE}", "--check", "! ls broken", "--attempts", 1)
    site.reached("agent")
    site.commit({"broken": "x"})
    site.go("agent")
    running.end(expect=1)
    site.git("revert", "--no-edit", "HEAD")
    site.run(OWN_FILE, "--check", "! ls broken", "--attempts", 1)
    assert (site.files(), len(site.agents("1"))) == ({"t1"}, 1)


def test_work_that_a_run_is_landing_is_not_in_the_inbox_until_that_run_is_gone(site):
    def kinds():
        return [item["kind"] for item in json.loads(site.apm("inbox", "--json"))["data"]["items"]]

    def told_to_idle_agents():
        replies = (json.loads(site.apm(verb, "--json"))["data"]["waitingOn"] for verb in ("next", "claim"))
        return [(len(each.get("inbox", [])), "inbox" in each["remedy"]) for each in replies]

    site.plan(task("1"))
    running = site.start(OWN_FILE, "--check", script(f"if {LANDING_ONLY} && [ -e t1 ]; then pause landing; fi"))
    site.reached("landing")
    assert (site.statuses(), kinds()) == ({"1": "review"}, [])
    assert told_to_idle_agents() == [(0, False)] * 2
    running.kill()
    eventually(lambda: kinds() == ["landing"])
    assert told_to_idle_agents() == [(1, True)] * 2
