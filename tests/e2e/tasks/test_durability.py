"""Nothing acknowledged is lost: to other writers, to kill -9 or to a full disk."""

import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import filelock
import pytest

from apm_errors import ApmError
from apm_task.adapters.file_store.store import FileStore
from apm_task.application.editing import apply_changes
from apm_task.application.plans import Plans, Write
from apm_task.application.ports import PlanRef
from apm_task.domain.edit.changes import ChangeResult, CreateTask
from benchmarks.plans import generated_tasks, write_plan
from benchmarks.stdio_client import StdioClient
from tests.support.mcp_client import task, warning_codes


def serve(agent, command=None):
    return StdioClient(*filter(None, [command]), env={"PROJECT_ROOT": str(agent.root)})


def create(client, title):
    return client.call("apm_task_modify", action="create", title=title).reply["data"]["task"]["id"]


def titles(agent):
    return {each["id"]: each["title"] for each in agent.stored()["tasks"]}


def test_eight_processes_creating_25_each_end_with_all_200(agent):
    together = threading.Barrier(8)

    def work(number):
        with serve(agent) as client:
            together.wait(120)
            return [(create(client, f"{number}-{n}"), f"{number}-{n}") for n in range(25)]

    with ThreadPoolExecutor(8) as pool:
        acknowledged = dict(pair for pairs in pool.map(work, range(8)) for pair in pairs)
    assert len(acknowledged) == 200
    assert titles(agent) == acknowledged
    assert len(list(agent.plan_file.parent.glob("task_*.md"))) == 200
    assert warning_codes(agent.call("apm_task", "get_next")) == []


def test_kills_at_random_moments_lose_nothing(agent):
    write_plan(agent.root, generated_tasks(500))
    chance, acknowledged = random.Random(7), {}
    for round_number in range(4):
        with serve(agent) as client, suppress(ConnectionError):
            acknowledged[create(client, "first")] = "first"
            threading.Timer(chance.uniform(0.02, 0.3), client.process.kill).start()
            for n in range(10_000):
                acknowledged[create(client, f"{round_number}-{n}")] = f"{round_number}-{n}"
        assert titles(agent).items() >= acknowledged.items()
    assert warning_codes(agent.call("apm_task_modify", "create", title="after")) == []


DIES_AT_RENAME = """
import os, signal, sys
rename = os.replace
def die(source, target):
    if str(target).endswith("artifacts.json"):
        if {after}:
            rename(source, target)
        os.kill(os.getpid(), signal.SIGKILL)
    rename(source, target)
os.replace = die
from apm_launcher.main import main
main()
"""


@pytest.mark.parametrize("after", [False, True], ids=["before the rename", "after the rename"])
def test_a_kill_in_mid_write_leaves_plan_claims_and_history_agreeing(agent, after):
    agent.create()
    command = [sys.executable, "-c", DIES_AT_RENAME.format(after=after), "serve"]
    with serve(agent, command) as doomed, pytest.raises(ConnectionError):
        doomed.call("apm_work", action="claim", agent="doomed")
    assert warning_codes(agent.call("apm_task_modify", "create", title="Next")) == []
    first = agent.get("1")
    assert (first["status"], "claim" in first) == (("in-progress", True) if after else ("pending", False))
    actions = [change["action"] for change in agent.data("apm_plan", "history")["changes"]]
    assert actions == (["create", "claim", "create"] if after else ["create", "create"])
    assert not list(agent.plan_file.parent.glob(".*.tmp"))


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process with prlimit")
@pytest.mark.parametrize("size", [2, 2_000], ids=["the history can't grow", "the plan can't be written"])
def test_a_full_disk_fails_the_write_and_the_next_one_works(agent, size):
    import resource

    write_plan(agent.root, generated_tasks(size))
    with serve(agent) as client:
        create(client, "before")
        before = agent.plan_file.read_bytes()
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
        failed = client.request("tools/call", name="apm_task_modify", arguments={"action": "create", "title": "lost"})
        assert failed.reply["error"]["code"] == "WRITE_FAILED"
        assert agent.plan_file.read_bytes() == before
        assert client.call("apm_task", action="get_all").reply["data"]["stats"]["totalTasks"] == size + 1
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert create(client, "after") == str(size + 2)
    assert not list(agent.plan_file.parent.glob(".*.tmp"))


def add(plans, agent, before_commit=lambda: None, request_id=""):
    def edit(unit):
        before_commit()
        return apply_changes(unit, [CreateTask({"title": "Ours"})], [])

    request = Write(PlanRef(root=str(agent.root)), "create", request_id=request_id)
    return plans.write(request, edit, list[ChangeResult]).value[0].tasks[0].id


def test_an_editor_that_saves_in_mid_write_is_not_overwritten(agent):
    agent.write_plan(task("1"))
    saves = [lambda: agent.write_plan(task("1"), task("2", title="Theirs"))]
    assert add(Plans(FileStore()), agent, lambda: saves and saves.pop()()) == "3"
    assert titles(agent) == {"1": "Task 1", "2": "Theirs", "3": "Ours"}


def test_a_repeated_request_is_answered_as_before_by_any_process(agent):
    agent.create()
    assert [add(Plans(FileStore()), agent, request_id=each) for each in "aab"] == ["2", "2", "3"]


def test_a_lock_that_is_not_given_up_means_busy_but_reads_go_on(agent):
    agent.create()
    with filelock.FileLock(agent.plan_file.parent / ".state/default/plan.lock"):
        with pytest.raises(ApmError) as refusal:
            add(Plans(FileStore(lock_seconds=0.05)), agent)
        assert agent.get("1")["id"] == "1"
    assert refusal.value.code == "BUSY"
    assert agent.create() == "2"  # the wait that was given up holds nothing


def test_a_write_keeps_the_files_mode_and_follows_its_symlink(agent):
    agent.write_plan(task("1"))
    real = agent.plan_file.rename(agent.root / "real.json")
    agent.plan_file.symlink_to(real)
    real.chmod(0o640)
    agent.create()
    assert agent.plan_file.is_symlink()
    assert (len(titles(agent)), real.stat().st_mode & 0o777) == (2, 0o640)


def test_a_large_plan_that_git_clean_takes_comes_back_as_last_written(agent):
    write_plan(agent.root, generated_tasks(1_000))
    for title in "abc":
        agent.create(title)
    written = titles(agent)
    agent.plan_file.unlink()
    agent.call("apm_plan", "undo")
    assert titles(agent) == written


def test_the_server_stops_cleanly_when_asked_or_abandoned(agent, tmp_path):
    for stop in (lambda process: process.terminate(), lambda process: process.stdin.close()):
        scratch = tmp_path / "tmp"
        scratch.mkdir(exist_ok=True)
        client = StdioClient(env={"PROJECT_ROOT": str(agent.root), "TMPDIR": str(scratch)})
        create(client, "x")
        stop(client.process)
        assert client.process.wait(60) == 0
        assert list(scratch.iterdir()) == []
