"""Pooled transactions on one service's schema."""

import asyncio
import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Identifier
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from apm_errors import ApmError
from apm_postgres import Schema, failures
from apm_postgres.locks import Connection
from apm_postgres.migrations import is_current, migrate

log = logging.getLogger(__name__)

T = TypeVar("T")
Pool = ConnectionPool[Connection]

MOST_CONNECTIONS = 10
_HEALTH_SECONDS = 4
_QUIET_SECONDS = 1
_UNESCAPED_PASSWORD = re.compile(r"\w+://[^?]*[@/][^?]*@")  # libpq would take a piece of it for the host, and ask DNS
# The URL may say otherwise. With these, a server that vanished is noticed in seconds and not in hours.
_DEFAULTS = {
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}


class Database:
    """It connects and migrates when first used, and again after the server was lost. Its plain methods block.

    The pool by itself would retry in the background, ever more slowly, while callers wait without learning why. So a
    pool is dropped as soon as one of its connections breaks, and the next caller connects directly.
    """

    def __init__(self, url: str, schema: Schema, *, wait_seconds: float = 15) -> None:
        self.schema = schema
        self.wait_seconds = wait_seconds
        self._options: dict[str, Any] = {**_DEFAULTS, "application_name": schema.name, **options_in(url)}
        self._options["client_encoding"] = "UTF8"
        self._opening_statement = _opening_statement(schema, wait_seconds)
        self._pool: Pool | None = None
        self._connecting = threading.RLock()
        self._failure: ApmError | None = None
        self._failure_stands_until = 0.0
        self._last_given_back = 0.0
        self._health_check: asyncio.Future[bool] | None = None

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commit when the block ends, unless it raises. Each statement sees all that was committed before it."""
        pool, connection = self._begin()
        try:
            yield connection
            connection.commit()
        except psycopg.Error as error:
            raise failures.connection_lost() if connection.broken else failures.statement_failure(error) from None
        finally:
            self._give_back(pool, connection)

    async def run(self, work: Callable[[Connection], T]) -> T:
        """Do some work in a transaction, off the event loop."""

        def transact() -> T:
            with self.transaction() as connection:
                return work(connection)

        return await asyncio.to_thread(transact)

    async def is_healthy(self) -> bool:
        # A server that hangs must cost one thread, not one for each check.
        if self._health_check is None or self._health_check.done():
            self._health_check = asyncio.ensure_future(self._answers())
        done, _ = await asyncio.wait([self._health_check], timeout=_HEALTH_SECONDS)
        return any(check.result() for check in done)

    def close(self) -> None:
        if pool := self._pool:
            self._drop(pool)

    async def _answers(self) -> bool:
        try:
            return await self.run(lambda _: True)
        except ApmError as error:
            return error.code == failures.busy().code

    def _begin(self) -> tuple[Pool, Connection]:
        """Start a transaction. Nothing has been done yet, so a connection that died while idle is just replaced."""
        for _ in range(3):
            pool = self._pool or self._open()
            try:
                connection = self._borrow(pool)
            except PoolClosed:
                continue
            try:
                if self._finds_current_schema(connection):
                    return pool, connection
            except BaseException:
                self._give_back(pool, connection)
                raise
            self._give_back(pool, connection)
            self._drop(pool)
        raise failures.connection_lost()

    def _finds_current_schema(self, connection: Connection) -> bool:
        try:
            rows = connection.execute(self._opening_statement).fetchall()
        except psycopg.Error as error:
            if connection.broken or isinstance(error, psycopg.errors.UndefinedTable):
                return False
            raise failures.statement_failure(error) from None
        return is_current(self.schema, {store: version for store, version, *_ in rows})

    def _borrow(self, pool: Pool) -> Connection:
        began = time.monotonic()
        with suppress(PoolTimeout):
            return pool.getconn(timeout=_QUIET_SECONDS)
        if self._last_given_back < began:  # is the pool busy, or unable to connect? Asking costs a new connection.
            self._reach_server()
        try:
            return pool.getconn(timeout=self.wait_seconds)
        except PoolTimeout:
            raise failures.busy() from None

    def _give_back(self, pool: Pool, connection: Connection) -> None:
        with suppress(psycopg.Error):
            connection.rollback()
        if connection.broken:
            self._drop(pool)
        self._last_given_back = time.monotonic()
        pool.putconn(connection)

    def _open(self) -> Pool:
        with self._connecting:
            if self._pool is None:
                self._reach_server()
                self._pool = ConnectionPool(
                    kwargs=self._options,
                    configure=_configure,
                    min_size=1,
                    max_size=MOST_CONNECTIONS,
                    reconnect_timeout=2,
                    name=self.schema.name,
                    open=True,
                )
            return self._pool

    def _drop(self, pool: Pool) -> None:
        with self._connecting:
            if self._pool is not pool:
                return
            self._pool = None
        pool.close(timeout=0.1)

    def _reach_server(self) -> None:
        with self._connecting:
            started = time.monotonic()
            if self._failure and started < self._failure_stands_until:
                raise self._failure.adding("")  # a copy, since threads must not share a traceback
            try:
                self._connect_and_migrate()
            except ApmError as error:
                if self._failure is None or self._failure.message != error.message:
                    log.warning("%s", error.message)
                # Those who queued behind a slow attempt share its answer, instead of each waiting as long again.
                self._failure = error
                self._failure_stands_until = time.monotonic() + min(time.monotonic() - started, 1)
                raise
            if self._failure:
                log.info("PostgreSQL answers again")
            self._failure = None

    def _connect_and_migrate(self) -> None:
        try:
            connection = psycopg.connect(**self._options)
        except (psycopg.Error, UnicodeError) as error:
            raise failures.connection_failure(error) from None
        try:
            _configure(connection)
            migrate(connection, self.schema)
        except psycopg.Error as error:
            raise failures.connection_lost() if connection.broken else failures.statement_failure(error) from None
        finally:
            connection.close()


def options_in(url: str) -> dict[str, Any]:
    if not _UNESCAPED_PASSWORD.match(url):
        with suppress(psycopg.Error, UnicodeError):
            return conninfo_to_dict(url)
    raise failures.malformed_url()


def _configure(connection: Connection) -> None:
    # Whatever the server's default: what is read after taking a lock must include the last holder's work.
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED


def _opening_statement(schema: Schema, wait_seconds: float) -> bytes:
    settings = {
        "search_path": schema.name,
        "lock_timeout": f"{round(wait_seconds * 1000)}ms",
        "idle_in_transaction_session_timeout": "60s",  # frees the locks of a replica that froze or was cut off
        # Every query has its index, but one prepared while a table was small would go on scanning it once it is large.
        "enable_seqscan": "off",
        "jit": "off",
    }
    setters = SQL(", ").join(SQL("set_config({}, {}, true)").format(*setting) for setting in settings.items())
    return SQL("SELECT store, version, {} FROM {}.versions").format(setters, Identifier(schema.name)).as_bytes()
