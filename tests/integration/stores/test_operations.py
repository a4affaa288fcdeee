"""What every operation store promises, and then what a lease in a database must withstand."""

import asyncio
import json
import subprocess
import sys

import pytest

from apm_contracts.common.v1.common_pb2 import Document, PlanRef
from apm_contracts.operations.v1.operation_pb2 import (
    STATE_COMPLETED,
    STATE_FAILED,
    STATE_RUNNING,
    Operation,
    OperationQuery,
)
from apm_errors import ApmError
from apm_operations.file_store import FileOperationStore
from apm_operations.postgres_store import PostgresOperationStore
from apm_operations.runner import Operations
from tests.integration.stores.operation_runner import REQUEST, SCHEMA
from tests.support.paths import ROOT
from tests.support.postgres import query


@pytest.fixture
def new_runner(kind, open_database):
    def new():
        store = FileOperationStore() if kind == "files" else PostgresOperationStore(open_database(SCHEMA))
        return Operations(store, "op-")

    return new


async def ended(runner, plan, operation_id):
    async with asyncio.timeout(60):
        while (operation := await runner.get(OperationQuery(plan=plan, id=operation_id))).state == STATE_RUNNING:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return operation


async def recall_first_half(run):
    return Document(content=run.recall("first half") or b"nothing")


async def result_of(runner, plan, work, **options):
    operation = await ended(runner, plan, (await runner.start(plan, "test", REQUEST, work, **options)).id)
    assert operation.state == STATE_COMPLETED, operation
    return Document.FromString(operation.result.value).content


def test_equal_requests_share_one_run_and_any_replica_tells_its_end(new_runner, place):
    plan, runs = PlanRef(**place), []

    async def scenario():
        runners, finish = [new_runner() for _ in range(3)], asyncio.Event()

        async def work(run):
            runs.append(run)
            await finish.wait()
            return Document(name="result")

        started = await asyncio.gather(*(runner.start(plan, "test", REQUEST, work) for runner in runners * 2))
        [operation_id] = {operation.id for operation in started}
        finish.set()
        operation = await ended(new_runner(), plan, operation_id)
        assert (operation.state, operation.progress, len(runs)) == (STATE_COMPLETED, 100, 1)
        assert Document.FromString(operation.result.value).name == "result"
        await asyncio.gather(*(runner.close() for runner in runners))

    asyncio.run(scenario())


def test_checkpoints_outlive_a_failure_and_a_preview_but_not_a_completion(new_runner, place):
    plan = PlanRef(**place)

    async def fail(run):
        await run.remember("first half", b"draft")
        await run.remember("first half", b"\0final")
        raise ApmError("MODEL_FAILED", "No.")

    async def scenario():
        one, two = new_runner(), new_runner()
        failed = await ended(two, plan, (await one.start(plan, "test", REQUEST, fail)).id)
        assert (failed.state, failed.failure.code, failed.interrupted) == (STATE_FAILED, "MODEL_FAILED", False)
        assert await result_of(one, plan, recall_first_half, preview=True) == b"\0final"
        assert await result_of(two, plan, recall_first_half) == b"\0final"
        assert await result_of(one, plan, recall_first_half) == b"nothing"

    asyncio.run(scenario())


def test_an_operation_is_unknown_to_other_projects(new_runner, place, tmp_path):
    plan, elsewhere = PlanRef(**place), PlanRef(project="elsewhere", root=str(tmp_path))

    async def scenario():
        runner = new_runner()
        operation = await ended(runner, plan, (await runner.start(plan, "test", REQUEST, recall_first_half)).id)
        for where, name in [(elsewhere, operation.id), (plan, "op-0"), (plan, "\0'"), (plan, "")]:
            with pytest.raises(ApmError) as raised:
                await runner.get(OperationQuery(plan=where, id=name))
            assert raised.value.code == "OPERATION_NOT_FOUND"

    asyncio.run(scenario())


def test_another_replica_continues_the_operation_of_a_dead_one(new_runner, place, kind, database_url):
    plan = PlanRef(**place)
    command = [sys.executable, "-m", "tests.integration.stores.operation_runner", json.dumps(place)]
    command += [database_url] if kind == "postgres" else []

    async def scenario(doomed, operation_id):
        runner = new_runner()
        alive = await runner.get(OperationQuery(plan=plan, id=operation_id))
        assert (alive.state, alive.progress) == (STATE_RUNNING, 50)
        doomed.kill()
        dead = await ended(runner, plan, operation_id)
        assert (dead.state, dead.interrupted) == (STATE_FAILED, True)
        assert await result_of(runner, plan, recall_first_half) == b"paid for"

    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as doomed:
        try:
            asyncio.run(scenario(doomed, doomed.stdout.readline().strip()))
        finally:
            doomed.kill()


def test_a_runner_renews_its_lease_and_stores_nothing_once_overtaken(open_database, database_url):
    plan = PlanRef(project="overtaken")
    expire = "UPDATE apm_test.operations SET leased_until = now() WHERE project = 'overtaken'"

    async def scenario():
        database = open_database(SCHEMA)
        lively, stalled = PostgresOperationStore(database, 0.5), PostgresOperationStore(database, 3600)
        lease = await lively.begin(plan, "other", Operation(id="lively", state=STATE_RUNNING))
        query(database_url, expire)
        async with asyncio.timeout(30):
            while (await lively.get(plan, "lively")).interrupted:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
        await lease.release(keep_checkpoints=True)

        old = await stalled.begin(plan, "key", Operation(id="old", state=STATE_RUNNING))
        query(database_url, expire)
        new = await stalled.begin(plan, "key", Operation(id="new", state=STATE_RUNNING))
        await new.save_checkpoint("step", b"new")
        for write in (old.save_checkpoint("step", b"old"), old.save(Operation(id="old", state=STATE_COMPLETED))):
            with pytest.raises(ApmError, match="a later one took over"):
                await write
        await old.release(keep_checkpoints=False)
        assert (await stalled.get(plan, "old")).interrupted
        await new.release(keep_checkpoints=True)
        assert (await stalled.begin(plan, "key", Operation(id="next"))).checkpoints == {"step": b"new"}

    asyncio.run(scenario())


def test_running_work_outlasts_a_restart_of_the_database(own_postgres, open_database):
    plan, url = PlanRef(project="p"), own_postgres.new_database()

    async def work(run):
        await asyncio.to_thread(own_postgres.stop, crash=True)
        await asyncio.gather(run.remember("first half", b"kept"), asyncio.to_thread(own_postgres.start))
        return await recall_first_half(run)

    runner = Operations(PostgresOperationStore(open_database(SCHEMA, url), lease_seconds=120), "op-")
    assert asyncio.run(result_of(runner, plan, work)) == b"kept"
