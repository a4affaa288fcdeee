"""Runs half of an operation and waits to be killed. Its arguments are PLAN_REF_JSON [URL]."""

import asyncio
import json
import sys

from apm_contracts.common.v1.common_pb2 import Document, PlanRef
from apm_operations.file_store import FileOperationStore
from apm_operations.postgres_store import MIGRATIONS, PostgresOperationStore
from apm_operations.runner import Operations
from apm_postgres import Schema
from apm_postgres.database import Database

SCHEMA = Schema("apm_test", MIGRATIONS)
REQUEST = Document(name="request")


async def main(place, url=""):
    store = PostgresOperationStore(Database(url, SCHEMA), lease_seconds=2) if url else FileOperationStore()
    half_done = asyncio.Event()

    async def work(run):
        await run.remember("first half", b"paid for")
        await run.report(50, "Half way")
        half_done.set()
        await asyncio.sleep(300)

    operations = Operations(store, "op-")
    operation = await operations.start(PlanRef(**json.loads(place)), "test", REQUEST, work)
    await half_done.wait()
    print(operation.id, flush=True)
    await asyncio.sleep(300)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
