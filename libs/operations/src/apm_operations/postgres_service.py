"""A service that keeps its operations in PostgreSQL."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from apm_operations.postgres_store import PostgresOperationStore
from apm_postgres import Schema
from apm_postgres.database import Database
from apm_rpc.service import Service


def on_postgres(url: str, schema: Schema, build: Callable[[Database, PostgresOperationStore], Service]) -> Service:
    """Build a service that is healthy while its database is, and closes it. The schema needs the store's MIGRATIONS."""
    database = Database(url, schema)
    service = build(database, PostgresOperationStore(database))

    async def close() -> None:
        await service.close()  # which records unfinished operations as interrupted
        await asyncio.to_thread(database.close)

    return replace(service, close=close, is_healthy=database.is_healthy)
