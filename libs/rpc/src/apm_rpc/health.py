"""Asks a running service how it is."""

from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from apm_errors import ApmError, Code
from apm_rpc.replicas import open_channel

PROBE_SECONDS = 5


async def is_serving(address: str) -> bool:
    """Raise UNAVAILABLE, with gRPC's words for the cause, if no answer comes."""
    async with open_channel(address) as channel:
        stub: Any = HealthStub(channel)  # its published types lack the methods
        try:
            answer = await stub.Check(HealthCheckRequest(), timeout=PROBE_SECONDS)
        except grpc.aio.AioRpcError as error:
            status = error.code().name
            message = f"{address} is not serving: {error.details() or status}"
            raise ApmError(Code.UNAVAILABLE, message, status=status) from None
    return bool(answer.status == HealthCheckResponse.SERVING)
