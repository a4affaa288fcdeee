"""Puts the brief service together."""

from apm_brief.adapters.grpc.plans import GrpcPlans
from apm_brief.adapters.grpc.servicer import BriefServicer
from apm_brief.adapters.interviews.files import FileInterviews
from apm_brief.adapters.models.registry import ConfiguredAdvisers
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
    from apm_brief.adapters.interviews.postgres import SCHEMA, PostgresInterviews
    from apm_operations.postgres_service import on_postgres

    return on_postgres(url, SCHEMA, lambda database, store: _service(connections, PostgresInterviews(database), store))


def _service(connections: Connections, interviews: Interviews, store: OperationStore) -> Service:
    operations = Operations(store, id_prefix="project-brief-")
    advisers = ConfiguredAdvisers()

    async def close() -> None:
        await operations.close()
        await advisers.close()

    servicer = BriefServicer(GrpcPlans(connections), interviews, operations, advisers)
    return Service({"apm_contracts.brief.v1.BriefService": servicer}, close)
