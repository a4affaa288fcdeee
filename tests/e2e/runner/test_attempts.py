"""Judging what an agent did, and the bounds on a run."""

import json
import shlex
import sys

import pytest

from tests.support.mcp_client import task
from tests.support.runs import OWN_FILE, is_alive, script


def test_a_failed_check_goes_back_with_its_output_and_stays_out_of_the_history(site):
    site.plan(task("1"))
    agent = "if [ $N = 1 ]; then touch good bad; else rm bad; fi"
    ended = site.run(agent, "--check", "! ls bad")
    assert ended.kinds("1") == ["attempt", "failed", "attempt", "landed"]
    assert site.prompt("1", 2).count("> The check exited with 1.\n> bad") == 1
    assert site.apm("logs", "1", "--attempt", "1").endswith("== Checking\nbad\n== The check exited with 1.\n")
    assert (site.files(), site.subjects()) == ({"good"}, ["Task 1: Task 1"])
    site.assert_tidy()


def test_a_task_that_runs_out_of_attempts_is_parked_with_its_work_and_others_go_on(site):
    site.plan(task("1"), task("2", "1"), task("3"))
    agent = f"{OWN_FILE}; [ $APM_TASK_ID != 1 ] || echo $N >> bad"
    ended = site.run(agent, "--check", "! ls bad", "--attempts", 4, expect=4)
    assert (len(site.agents("1")), ended.inbox()) == (4, {"1": "parked"})
    assert site.statuses() == {"1": "deferred", "2": "pending", "3": "done"}
    assert site.git("show", "agentpm/task-1:bad").split() == ["1", "2", "3", "4"]
    site.assert_tidy("agentpm/task-1")

    site.apm("answer", "1", "Remove it")
    site.run(f"rm -f bad; {OWN_FILE}", "--check", "! ls bad")
    assert "Remove it" in site.prompt("1", 5)
    assert site.files() == {"t1", "t2", "t3"}


def test_changing_nothing_is_a_failure_unless_the_agent_says_why(site):
    site.plan(task("1"), task("2"), task("3"))
    agent = 'case $APM_TASK_ID in 1) echo Done!;; 2) echo "NO CHANGE: it is there";; 3) cat "$OUT/prompt-3-$N";; esac'
    ended = site.run(agent, "--attempts", 1, expect=4)
    assert (ended.inbox(), site.statuses()["2"]) == ({"1": "parked", "3": "parked"}, "done")
    assert site.subjects() == []
    site.assert_tidy()


@pytest.mark.parametrize("asking", ['echo "QUESTION: Euros?"', 'apm ask 1 "Euros?" --claim-id "$APM_CLAIM_ID"'])
def test_a_question_parks_the_task_at_once(site, asking):
    site.plan(task("1"))
    [item] = site.run(f"{OWN_FILE}; {asking}", expect=4).summary["inbox"]
    assert (item["kind"], item["text"], len(site.agents("1"))) == ("question", "Euros?", 1)
    assert site.files("agentpm/task-1") == {"t1"}


def test_an_agent_that_runs_out_of_time_is_ended_with_all_it_started_and_does_not_land(site):
    site.plan(task("1"))
    agent = f"{OWN_FILE}; trap '' TERM; setsid sleep 300 & echo $! > \"$OUT/daemon\"; sleep 300"
    ended = site.run(agent, "--timeout", 2, "--attempts", 1, expect=4)
    assert "ran out of time" in ended.summary["inbox"][0]["text"]
    assert not any(map(is_alive, [*site.agents("1"), int((site.out / "daemon").read_text())]))
    assert (site.files(), site.files("agentpm/task-1")) == (set(), {"t1"})


@pytest.mark.parametrize(
    "finishing",
    [
        "git add .; git commit -qm Mine; apm complete 1 Finished --claim-id $APM_CLAIM_ID",
        "cd $PROJECT_ROOT; apm complete 1 Finished --claim-id $APM_CLAIM_ID",
        "cd $PROJECT_ROOT; apm status 1 done --claim-id $APM_CLAIM_ID",
    ],
)
def test_an_agent_that_finishes_its_own_task_gets_round_nothing(site, finishing):
    site.plan(task("1"))
    ended = site.run(f"{OWN_FILE}; {finishing}", "--review", expect=4)
    assert (ended.inbox(), site.files(), len(site.agents("1"))) == ({"1": "review"}, set(), 1)
    site.apm("approve", "1")
    site.run()
    assert (site.files(), site.statuses()) == ({"t1"}, {"1": "done"})


def test_an_agent_that_completes_its_own_task_with_no_change_must_say_why_too(site):
    site.plan(task("1"), task("2"))
    agent = '[ $APM_TASK_ID = 1 ] && said=Done! || said="NO CHANGE: it is there"'
    ended = site.run(f'{agent}; apm complete $APM_TASK_ID "$said" --claim-id $APM_CLAIM_ID', "--attempts", 1, expect=4)
    assert (ended.inbox(), site.statuses()["2"]) == ({"1": "parked"}, "done")
    assert "changed nothing" in ended.summary["inbox"][0]["text"]


def test_an_edit_of_the_task_reaches_an_agent_before_it_lands_but_its_own_note_does_not(site):
    site.plan(task("1"))
    running = site.start("apm note 1 Halfway$N; echo $N > t1; pause agent", "--attempts", 1)
    site.reached("agent")
    site.apm("edit", "1", "--description", "In blue")
    site.go("agent")
    assert running.end().kinds("1") == ["attempt", "returned", "attempt", "landed"]
    assert "In blue" in site.prompt("1", 2)


def test_cancelling_a_task_stops_its_agent_and_keeps_its_work(site):
    site.plan(task("1"))
    running = site.start(f"{OWN_FILE}; pause agent")
    site.reached("agent")
    site.apm("status", "1", "cancelled", "--force")
    assert running.end().summary["keptBranches"] == ["agentpm/task-1"]
    assert not is_alive(site.agents("1")[0])
    assert (site.files(), site.files("agentpm/task-1")) == (set(), {"t1"})


def test_releasing_a_task_stops_its_agent_and_the_next_goes_on(site):
    site.plan(task("1"))
    running = site.start("touch f$N; [ $N = 2 ] || pause agent")
    site.reached("agent")
    site.apm("release", "1", "--force")
    running.end()
    assert site.files() == {"f1", "f2"}


def test_a_reviewer_sends_work_back_and_a_person_still_has_the_last_word(site):
    site.plan(task("1"), task("2"))
    reviewer = script(
        'cat > "$OUT/review"; touch scribble; git add .; git commit -qm Scribble; [ $APM_TASK_ID = 2 ] && exit;'
        "test -e f2 && echo 'VERDICT: approve' || printf 'Needs f2\\nVERDICT: reject\\n'"
    )
    ended = site.run("echo $APM_TASK_ID > f$N$(echo $APM_TASK_ID | tr -d 1)", "--reviewer-command", reviewer, expect=4)
    assert "Needs f2" in site.prompt("1", 2)
    assert "VERDICT" not in site.prompt("1", 2)  # the reason comes last, where a line of the run's output finds it
    assert "> +2" in (site.out / "review").read_text()
    assert (site.files(), ended.inbox()) == ({"f1", "f2"}, {"2": "review"})


def test_work_that_a_person_reopens_must_change(site):
    site.plan(task("1"))
    site.run(OWN_FILE, "--review", expect=4)
    site.apm("reopen", "1", "Say more")
    ended = site.run(f"{OWN_FILE}; [ $N = 2 ] || echo more >> t1")
    assert ended.kinds("1") == ["attempt", "failed", "attempt", "landed"]
    assert "Say more" in site.prompt("1", 2)


def test_labels_and_a_limit_select(site):
    site.plan(task("1"), task("2", labels=["api"]), task("3", labels=["API"]), task("4", "1", labels=["ui"]))
    site.run(OWN_FILE, "--labels", "api", "--max-tasks", 1, "--agents", 3)
    assert site.files() == {"t2"}
    site.run(OWN_FILE, "--labels", "api")
    site.run(OWN_FILE, "--labels", "ui", expect=4)
    assert site.files() == {"t2", "t3"}


def test_an_epic_is_done_in_parts_and_a_task_with_its_steps(site):
    parts = [task("1.1"), task("1.2", "1.1")]
    site.plan(task("1", type="epic", subtasks=parts), task("2", "1", subtasks=[task("2.1")]))
    order = json.loads(site.apm("run", "--command", "true", "--dry-run", "--json"))["data"]["tasks"]
    site.run(OWN_FILE, "--agents", 2)
    assert [subject.split()[-1] for subject in site.subjects()] == [each["id"] for each in order] == ["1.1", "1.2", "2"]
    assert set(site.statuses().values()) == {"done"}


def test_no_key_reaches_an_agent_a_set_up_or_a_check(site):
    site.plan(task("1", title="$(touch $OUT/ran) `x`"))
    keys = dict.fromkeys(["ANTHROPIC_API_KEY", "PERPLEXITY_API_KEY", "PLANE_API_KEY"], "dummy-secret")
    show = 'env >> "$OUT/env"'
    site.run(f"{show}; {OWN_FILE}", "--setup", show, "--check", show, env=keys)
    assert "dummy-secret" not in (site.out / "env").read_text()
    assert not (site.out / "ran").exists()


def test_a_repository_inside_the_worktree_is_not_deleted(site):
    site.plan(task("1"))
    ended = site.run("[ $N = 1 ] || exit 0; git init -q app; echo only > app/copy", expect=4)
    assert "a repository of its own" in ended.summary["inbox"][0]["text"]
    [kept] = site.state.glob("agentpm/worktrees/*/task-1/app")
    site.run(expect=4)
    (kept / ".git").rename(site.out / "gone")
    site.apm("answer", "1", "Go on")
    site.run("echo NO CHANGE: the files are there")
    assert site.files() == {"app/copy"}


def test_a_branch_of_that_name_is_left_alone(site):
    site.git("checkout", "-b", "agentpm/task-1")
    site.commit({"old": "x"})
    site.git("checkout", "main")
    site.plan(task("1"))
    site.run()
    assert (site.files(), site.files("agentpm/task-1")) == ({"t1"}, {"old"})


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("exit 137", "echo I cannot do this"),
        ("apm release 1 --claim-id $APM_CLAIM_ID", "true"),
        ("exit 137", "apm complete 1 Finished --claim-id $APM_CLAIM_ID"),
    ],
)
def test_half_done_work_lands_only_when_an_agent_finishes_it_or_vouches_for_it(site, first, later):
    site.plan(task("1"))
    agent = f"if [ $N = 1 ]; then touch half; {first}; else {later}; fi"
    [item] = site.run(agent, "--attempts", 2, expect=4).summary["inbox"]
    assert (item["kind"], "changed nothing" in item["text"], site.files()) == ("parked", True, set())
    site.apm("answer", "1", "Look again")
    site.run("echo NO CHANGE: all of it is there")
    assert site.files() == {"half"}


def test_work_that_was_sent_back_does_not_land_unchanged_on_an_agents_word(site):
    site.plan(task("1"))
    site.run(OWN_FILE, "--review", expect=4)
    site.apm("reopen", "1", "Say more")
    [item] = site.run("echo NO CHANGE: it is fine", expect=4).summary["inbox"]
    assert (item["kind"], "left it as it was" in item["text"], site.files()) == ("review", True, set())
    site.apm("approve", "1")
    site.run()
    assert site.files() == {"t1"}


@pytest.mark.parametrize("program", ["sh", shlex.quote(sys.executable)], ids=["sh", "python"])
def test_a_script_that_is_not_committed_stops_the_run_and_parks_nothing(site, program):
    site.plan(task("1"), task("2"))
    ended = site.run(f"{program} agent-script", expect=1)
    assert "only committed files" in json.dumps(ended.summary)
    assert site.statuses() == {"1": "pending", "2": "pending"}


def test_approved_work_of_a_run_that_has_ended_says_to_run_again(site):
    site.plan(task("1"))
    site.run(OWN_FILE, "--review", expect=4)
    assert "The next `agentpm run` lands it" in " ".join(site.apm("approve", "1").split())
    [item] = json.loads(site.apm("inbox", "--json"))["data"]["items"]
    assert item["text"].endswith("The next `agentpm run` lands it.")
