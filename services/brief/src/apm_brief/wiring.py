"""Puts the brief service together."""

import asyncio
from dataclasses import replace
from functools import cache

from apm_brief.adapters.advisers import close_advisers, configured_advisers
from apm_brief.adapters.file_interviews import FileInterviews
from apm_brief.adapters.grpc_plans import GrpcPlans
from apm_brief.adapters.grpc_servicer import BriefServicer
from apm_brief.application.ports import Interviews
from apm_operations.file_store import FileOperationStore
from apm_operations.runner import Operations
from apm_operations.store import OperationStore
from apm_postgres import configured_url
from apm_rpc.client import Connections
from apm_rpc.service import Service


def build(connections: Connections) -> Service:
    if url := configured_url():
        return _on_postgres(connections, url)
    return _service(connections, FileInterviews(), FileOperationStore())


def _on_postgres(connections: Connections, url: str) -> Service:
    from apm_brief.adapters.postgres_interviews import SCHEMA, PostgresInterviews
    from apm_operations.postgres_store import PostgresOperationStore
    from apm_postgres.database import Database

    database = Database(url, SCHEMA)
    service = _service(connections, PostgresInterviews(database), PostgresOperationStore(database))

    async def close() -> None:
        await service.close()  # which records unfinished operations as interrupted
        await asyncio.to_thread(database.close)

    return replace(service, close=close, is_healthy=database.is_healthy)


def _service(connections: Connections, interviews: Interviews, store: OperationStore) -> Service:
    operations = Operations(store, id_prefix="project-brief-")
    advisers = cache(configured_advisers)  # a bad setting fails the calls that need it, not the start of the server

    async def close() -> None:
        await operations.close()
        if advisers.cache_info().currsize:
            await close_advisers(advisers())

    servicer = BriefServicer(GrpcPlans(connections), interviews, operations, advisers)
    return Service({"apm_contracts.brief.v1.BriefService": servicer}, close)
