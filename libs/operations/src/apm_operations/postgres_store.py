"""Operations as rows in the schema of the service that runs them.

The lease is a time by the database's clock, which the runner keeps pushing on. Unlike a lock, it outlasts a restart of
the database. Once another run of the request has begun, the earlier runner can store nothing more.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from tenacity import AsyncRetrying, retry_if_exception, stop_after_delay, wait_fixed

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.operations.v1.operation_pb2 import STATE_RUNNING, Operation
from apm_errors import ApmError, Code, again
from apm_operations.store import KEPT_FOR, WELL_FORMED_ID
from apm_postgres import check_names
from apm_postgres.database import Database
from apm_postgres.locks import Connection, lock

_TABLES = """
CREATE TABLE operations (
    project text NOT NULL,
    id text NOT NULL,
    request_key text NOT NULL,
    is_latest boolean NOT NULL DEFAULT true,  -- of the runs of its request
    leased_until timestamptz,
    updated_at timestamptz NOT NULL DEFAULT now(),
    body bytea NOT NULL,  -- an apm_contracts.operations.v1.Operation
    PRIMARY KEY (project, id)
);
CREATE UNIQUE INDEX latest_operations ON operations (project, request_key) WHERE is_latest;

CREATE TABLE checkpoints (
    project text NOT NULL,
    request_key text NOT NULL,
    name bytea NOT NULL,
    name_hash bytea GENERATED ALWAYS AS (sha256(name)) STORED,
    updated_at timestamptz NOT NULL DEFAULT now(),
    content bytea NOT NULL,
    PRIMARY KEY (project, request_key, name_hash)
);
"""

MIGRATIONS = {"operations": [_TABLES]}
"""To be part of the service's Schema."""


class PostgresOperationStore:
    def __init__(self, database: Database, lease_seconds: float = 15) -> None:
        self._database = database
        self._term = timedelta(seconds=lease_seconds)

    async def begin(self, plan: PlanRef, key: str, operation: Operation) -> "_DatabaseLease | Operation":
        check_names(plan.project)
        while True:
            begun = await self._database.run(partial(self._begin, project=plan.project, key=key, operation=operation))
            if not isinstance(begun, Operation):
                return _DatabaseLease(self._database, self._term, plan.project, key, operation.id, begun)
            if begun.state == STATE_RUNNING:
                return begun
            await asyncio.sleep(0.05)  # it has ended, but its runner has yet to say what becomes of the checkpoints

    async def get(self, plan: PlanRef, operation_id: str) -> Operation | None:
        check_names(plan.project)
        if not WELL_FORMED_ID.fullmatch(operation_id):
            return None
        query = "SELECT body, leased_until > clock_timestamp() FROM operations WHERE project = %s AND id = %s"
        row = await self._database.run(
            lambda connection: connection.execute(query, [plan.project, operation_id], binary=True).fetchone()
        )
        if row is None:
            return None
        operation = Operation.FromString(row[0])
        if operation.state == STATE_RUNNING and not row[1]:
            operation.interrupted = True
        return operation

    def _begin(
        self, connection: Connection, project: str, key: str, operation: Operation
    ) -> dict[str, bytes] | Operation:
        """Give the checkpoints that the new run starts from, or the operation that holds the lease."""
        lock(connection, "operations", self._database.schema.name, project)
        request = [project, key]
        latest = connection.execute(
            """SELECT body, leased_until > clock_timestamp() FROM operations
               WHERE project = %s AND request_key = %s AND is_latest FOR UPDATE""",
            request,
        ).fetchone()
        if latest and latest[1]:
            return Operation.FromString(latest[0])
        connection.execute(
            """UPDATE operations SET is_latest = false, leased_until = NULL
               WHERE project = %s AND request_key = %s AND is_latest""",
            request,
        )
        for table in ("operations", "checkpoints"):
            query = f"DELETE FROM {table} WHERE project = %s AND updated_at < now() - %s"
            connection.execute(query, [project, KEPT_FOR])
        connection.execute(
            """INSERT INTO operations (project, request_key, id, leased_until, body)
               VALUES (%s, %s, %s, clock_timestamp() + %s, %s)""",
            [*request, operation.id, self._term, operation.SerializeToString()],
        )
        query = "SELECT name, content FROM checkpoints WHERE project = %s AND request_key = %s"
        return {name.decode(): content for name, content in connection.execute(query, request, binary=True)}


class _DatabaseLease:
    def __init__(
        self, database: Database, term: timedelta, project: str, key: str, operation_id: str, found: dict[str, bytes]
    ) -> None:
        self.checkpoints = found
        self._database = database
        self._term = term
        self._row = [project, operation_id]
        self._request = [project, key]
        self._renewing = asyncio.create_task(self._keep_renewing())

    async def save(self, operation: Operation) -> None:
        query = "UPDATE operations SET body = %s, updated_at = now() WHERE project = %s AND id = %s"
        await self._insist(lambda connection: connection.execute(query, [operation.SerializeToString(), *self._row]))

    async def save_checkpoint(self, name: str, content: bytes) -> None:
        query = """INSERT INTO checkpoints (project, request_key, name, content) VALUES (%s, %s, %s, %s)
                   ON CONFLICT (project, request_key, name_hash)
                   DO UPDATE SET content = excluded.content, updated_at = now()"""
        await self._insist(lambda connection: connection.execute(query, [*self._request, name.encode(), content]))

    async def release(self, *, keep_checkpoints: bool) -> None:
        def release(connection: Connection) -> None:
            connection.execute("UPDATE operations SET leased_until = NULL WHERE project = %s AND id = %s", self._row)
            if not keep_checkpoints:
                connection.execute("DELETE FROM checkpoints WHERE project = %s AND request_key = %s", self._request)

        self._renewing.cancel()
        with suppress(ApmError):  # then it runs out by itself
            await self._as_holder(release)

    async def _keep_renewing(self) -> None:
        query = """UPDATE operations SET leased_until = clock_timestamp() + %s
                   WHERE project = %s AND id = %s AND leased_until IS NOT NULL"""
        while True:
            await asyncio.sleep(self._term.total_seconds() / 5)
            with suppress(ApmError):
                await self._database.run(lambda connection: connection.execute(query, [self._term, *self._row]))

    async def _insist(self, write: Callable[[Connection], object]) -> None:
        """Wait out a restart of the database, which should not cost work that a model was paid for."""
        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda error: isinstance(error, ApmError) and error.code == Code.UNAVAILABLE),
            stop=stop_after_delay(self._term),
            wait=wait_fixed(0.2),
            reraise=True,
        )
        await retrying(self._as_holder, write)

    async def _as_holder(self, write: Callable[[Connection], object]) -> None:
        def fenced(connection: Connection) -> None:
            query = "SELECT FROM operations WHERE project = %s AND id = %s AND is_latest FOR UPDATE"
            if not connection.execute(query, self._row).rowcount:
                message = "This run lost touch with the database, and a later one took over."
                raise ApmError(Code.OPERATION_FAILED, message, again("join it"), interrupted=True)
            write(connection)

        await self._database.run(fenced)
