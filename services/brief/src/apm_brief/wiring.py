"""Puts the brief service together."""

from functools import cache

from apm_brief.adapters.advisers import close_advisers, configured_advisers
from apm_brief.adapters.file_interviews import FileInterviews
from apm_brief.adapters.grpc_plans import GrpcPlans
from apm_brief.adapters.grpc_servicer import BriefServicer
from apm_operations.file_store import FileOperationStore
from apm_operations.runner import Operations
from apm_rpc.client import Connections
from apm_rpc.service import Service


def build(connections: Connections) -> Service:
    operations = Operations(FileOperationStore(), id_prefix="project-brief-")
    advisers = cache(configured_advisers)  # a bad setting fails the calls that need it, not the start of the server

    async def close() -> None:
        await operations.close()
        if advisers.cache_info().currsize:
            await close_advisers(advisers())

    servicer = BriefServicer(GrpcPlans(connections), FileInterviews(), operations, advisers)
    return Service({"apm_contracts.brief.v1.BriefService": servicer}, close)
