"""A seeded campaign of kills, full disks, read-only folders and git rewinds during mixed writes.

`just chaos` runs the long version.
"""

import os
import random
import shutil
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, cycle

import grpc
import pytest

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1.change_pb2 import AddDependency, Change, CreateTask, TaskFields
from apm_contracts.task.v1.task_service_pb2 import ApplyChangesRequest
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_contracts.task.v1.work_service_pb2 import AddNoteRequest, ClaimTaskRequest, CompleteTaskRequest
from apm_contracts.task.v1.work_service_pb2_grpc import WorkServiceStub
from apm_rpc.status import from_rpc_error
from benchmarks.plans import generated_tasks, write_plan
from benchmarks.stdio_client import AGENTPM_SERVE, StdioClient
from tests.support.commands import commit_with_the_plan, git
from tests.support.mcp_client import AGENTPM
from tests.support.services import Process, plain_channel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="limits other processes with prlimit and setpriv")

KILLS = int(os.environ.get("CHAOS_KILLS", "12"))
WRITERS = 3
# Git replaces a file in steps, so a call may meet none, or half of one.
EXPECTED = {"WRITE_FAILED", "PLAN_NOT_FOUND", "PLAN_UNREADABLE", "TASK_NOT_FOUND", "CLAIM_LOST", "BUSY"}

WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-dac_override"] if sys.platform == "linux" and not os.geteuid() else []
GIT_MOVES = ("checkout -- .", "switch --force --force-create other HEAD~1", "stash", "switch --force main")


class Writer:
    """Writes through one service process after another, each of which is killed in mid-flow."""

    def __init__(self, root, number):
        self.plan = PlanRef(root=str(root))
        self.chance = random.Random(number)
        self.marks = (f"mark {number}-{n}" for n in count())
        self.acknowledged = set()
        self.outcomes = Counter()

    def one_life(self):
        import resource

        service = Process("task", command=[*WITHOUT_PRIVILEGE, *AGENTPM])
        with plain_channel(service.address) as channel:
            for _ in range(self.chance.randint(1, 8)):
                self.write(channel)
            if self.chance.random() < 0.15:
                resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (self.chance.randint(0, 400_000),) * 2)
            killer = threading.Timer(self.chance.uniform(0, 0.25), service.kill)
            killer.start()
            while self.write(channel):
                pass
            killer.join()

    def write(self, channel):
        """Give False once the service has gone."""
        try:
            self.chance.choice([self.create, self.note, self.complete])(channel, next(self.marks))
            self.outcomes["acknowledged"] += 1
        except grpc.RpcError as error:
            code = from_rpc_error(error, "task").code
            self.outcomes[code] += 1
            if code not in EXPECTED | {"UNAVAILABLE"}:
                raise
            return code != "UNAVAILABLE"
        return True

    def create(self, channel, mark):
        changes = [
            Change(create_task=CreateTask(ref="@new", fields=TaskFields(title=mark))),
            Change(add_dependency=AddDependency(id="@new", depends_on=str(self.chance.randint(1, 200)))),
        ]
        TaskServiceStub(channel).ApplyChanges(ApplyChangesRequest(plan=self.plan, changes=changes), timeout=60)
        self.acknowledged.add(mark)

    def note(self, channel, mark):
        request = AddNoteRequest(plan=self.plan, id=str(self.chance.randint(1, 200)), text=mark)
        WorkServiceStub(channel).AddNote(request, timeout=60)
        self.acknowledged.add(mark)

    def complete(self, channel, mark):
        work = WorkServiceStub(channel)
        got = work.ClaimTask(ClaimTaskRequest(plan=self.plan, agent="writer", lease_seconds=1), timeout=60)
        if got.HasField("task"):
            request = CompleteTaskRequest(plan=self.plan, id=got.task.id, claim_id=got.claim.claim_id, text=mark)
            while updates := updates_that_stop(work, request):
                assert {each["kind"] for each in updates} <= {"note", "prerequisite"}  # from others, or a rewind
                self.outcomes["TASK_CHANGED"] += 1
            self.acknowledged.add(mark)


def updates_that_stop(work, request):
    try:
        work.CompleteTask(request, timeout=60)
    except grpc.RpcError as error:
        if updates := from_rpc_error(error, "task").details.get("updates"):
            return updates
        raise
    return []


def undo_rewinds(agent):
    changes = agent.data("apm_plan", "history")["changes"]
    rewinds = [each["changeId"] for each in changes if each["action"] == "rewind" and "undoneBy" not in each]
    for change_id in reversed(rewinds):
        agent.call("apm_plan", "undo", changeId=change_id)
    return len(rewinds)


@contextmanager
def read_only(folder):
    folder.chmod(0o555)
    try:
        yield
    finally:
        folder.chmod(0o755)


@pytest.mark.timeout(300 + 3 * KILLS)
def test_nothing_acknowledged_is_lost_or_beyond_undo(agent):
    write_plan(agent.root, generated_tasks(200))
    git(agent.root, "init")
    agent.create()
    commit_with_the_plan(agent.root)
    writers = [Writer(agent.root, number) for number in range(WRITERS)]
    rewinds, moves = 0, cycle(GIT_MOVES)
    folders = cycle([agent.plan_file.parent, agent.root / ".git/agentpm/default", agent.root])

    def lives(writer):
        for _ in range(-(-KILLS // WRITERS)):
            writer.one_life()

    with ThreadPoolExecutor(WRITERS) as pool:
        running = [pool.submit(lives, writer) for writer in writers]
        while not all(each.done() for each in running):
            time.sleep(0.5)
            with read_only(next(folders)):
                time.sleep(0.2)
            git(agent.root, "commit", "--all", "-m", "So far", check=False)  # it may meet a file being replaced
            time.sleep(0.7)
            git(agent.root, *next(moves).split(), check=False)
            rewinds += undo_rewinds(agent)
        for each in running:
            each.result()

    tasks = agent.stored()["tasks"]
    marks = [each["title"] for each in tasks] + [
        note["text"] for each in tasks for note in each["apm"].get("notes", ())
    ]
    marks = [mark for mark in marks if mark.startswith("mark")]
    outcomes = sum((writer.outcomes for writer in writers), Counter())
    print(f"{rewinds} rewinds undone; calls: {dict(outcomes)}")
    assert outcomes["UNAVAILABLE"] >= KILLS
    assert set().union(*(writer.acknowledged for writer in writers)) - set(marks) == set()
    assert len(marks) == len(set(marks))
    assert all(each["dependencies"] for each in tasks if each["title"].startswith("mark")), "half a batch was written"
    assert agent.data("apm_dependencies", "validate")["validationResults"]["valid"]
    assert agent.create()


def test_a_read_only_project_is_read_and_refuses_writes_clearly(agent):
    agent.create()
    before = agent.plan_file.read_bytes()
    copy = shutil.copytree(agent.root, agent.root.with_name("read-only"))
    paths = [copy, *copy.rglob("*")]
    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    with StdioClient([*WITHOUT_PRIVILEGE, *AGENTPM_SERVE], env={"PROJECT_ROOT": str(copy)}) as client:
        assert client.call("apm_task", action="get_next").reply["data"]["nextTask"]["id"] == "1"
        for tool, arguments in (
            ("apm_task_modify", {"action": "create", "title": "x"}),
            ("apm_task_generate", {"output": "out"}),
        ):
            assert client.request("tools/call", name=tool, arguments=arguments).reply["error"]["code"] == "WRITE_FAILED"
        assert (copy / "apm-artifacts/artifacts.json").read_bytes() == before
        for path in paths:
            path.chmod(path.stat().st_mode | 0o200)
        assert client.call("apm_task_modify", action="create", title="x").reply["data"]["task"]["id"] == "2"
