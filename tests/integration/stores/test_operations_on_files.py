"""The operations library, over real files and locks. Two `Operations` stand for two processes."""

import asyncio
import os

import pytest

from apm_contracts.common.v1.common_pb2 import Document, PlanRef
from apm_contracts.operations.v1.operation_pb2 import (
    STATE_COMPLETED,
    STATE_FAILED,
    STATE_RUNNING,
    OperationQuery,
    StoredOperation,
)
from apm_errors import ApmError
from apm_operations.file_store import FileOperationStore
from apm_operations.runner import Operations

REQUEST = Document(name="request")


def runner():
    return Operations(FileOperationStore(), "job-")


async def end_of(operations, plan, operation):
    while operation.state == STATE_RUNNING:
        query = OperationQuery(plan=plan, id=operation.id, seen_update_time=operation.update_time, wait={"seconds": 9})
        operation = await operations.get(query)
    return operation


def run_to_end(project, work):
    async def scenario():
        plan, operations = PlanRef(root=str(project)), runner()
        return await end_of(operations, plan, await operations.start(plan, "job", REQUEST, work))

    return asyncio.run(scenario())


async def count_runs(run):
    await run.remember("a/b", marks := (run.recall("a/b") or b"") + b"|")
    if len(marks) < 3:
        raise ApmError("NOT_YET", "Try again.", runs=len(marks))
    return Document(content=marks)


def test_checkpoints_last_until_a_run_completes(project):
    endings = [run_to_end(project, count_runs) for _ in range(4)]
    assert [ending.state for ending in endings] == [STATE_FAILED, STATE_FAILED, STATE_COMPLETED, STATE_FAILED]
    assert (endings[1].failure.code, endings[1].failure.details_json) == ("NOT_YET", '{"runs": 2}')


def test_of_many_equal_requests_one_runs_and_every_process_sees_it_end(project):
    async def scenario():
        plan, go, runs = PlanRef(root=str(project)), asyncio.Event(), []

        async def work(run):
            runs.append(run)
            await go.wait()
            return Document(name="result")

        runners = [runner() for _ in range(8)]
        started = await asyncio.gather(*(each.start(plan, "job", REQUEST, work) for each in runners))
        with pytest.raises(ApmError, match="is running this request"):
            await runner().start(plan, "job", REQUEST, work, preview=True)
        go.set()
        endings = await asyncio.gather(*(end_of(each, plan, started[0]) for each in runners))
        assert (len({operation.id for operation in started}), len(runs)) == (1, 1)
        assert {Document.FromString(ending.result.value).name for ending in endings} == {"result"}

    asyncio.run(scenario())


def test_a_bug_in_the_work_fails_the_operation_and_progress_never_goes_back(project):
    async def work(run):
        await run.report(60, "Most")
        await run.report(20, "Less")
        raise KeyError("oops")

    ending = run_to_end(project, work)
    assert (ending.state, ending.failure.code, ending.progress) == (STATE_FAILED, "INTERNAL", 60)


@pytest.mark.parametrize(
    ("content", "code"),
    [(StoredOperation(version=2).SerializeToString(), "FORMAT_TOO_NEW"), (b"\xff", "OPERATION_NOT_FOUND")],
)
def test_a_newer_or_damaged_record(project, content, code):
    ending = run_to_end(project, count_runs)
    next(project.rglob(f"{ending.id}.pb")).write_bytes(content)
    with pytest.raises(ApmError) as raised:
        asyncio.run(runner().get(OperationQuery(plan=PlanRef(root=str(project)), id=ending.id)))
    assert raised.value.code == code


def test_old_operations_are_removed(project):
    old = run_to_end(project, count_runs)
    for path in next(project.rglob("operations")).iterdir():
        os.utime(path, (0, 0))
    assert run_to_end(project, count_runs).failure.details_json == '{"runs": 1}'
    assert list(project.rglob(f"{old.id}*")) == []


def test_runs_in_two_processes_take_turns_and_a_failure_ends_a_turn(project):
    events = []

    async def work(run):
        async with run.alone("the plan"):
            events.append("in")
            await asyncio.sleep(0.1)
            events.append("out")
            raise ApmError("BROKEN", "It broke.")

    async def one(name):
        plan, operations = PlanRef(root=str(project)), runner()
        return await end_of(operations, plan, await operations.start(plan, "job", Document(name=name), work))

    async def scenario():
        return await asyncio.gather(one("a"), one("b"))

    assert [ending.failure.code for ending in asyncio.run(scenario())] == ["BROKEN", "BROKEN"]
    assert events == ["in", "out", "in", "out"]
