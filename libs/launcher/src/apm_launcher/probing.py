"""Asks a running server how it is."""

import asyncio
from typing import Any
from urllib.request import ProxyHandler, build_opener

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from apm_errors import ApmError, Code
from apm_rpc.replicas import open_channel

_SECONDS = 5


async def require_healthy(address: str) -> None:
    is_gateway = address.startswith(("http://", "https://"))
    trouble = await (asyncio.to_thread(_gateway_trouble, address) if is_gateway else _service_trouble(address))
    if trouble:
        raise ApmError(Code.UNAVAILABLE, f"{address} is not serving: {trouble}")


def _gateway_trouble(url: str) -> str:
    try:
        with build_opener(ProxyHandler({})).open(f"{url.rstrip('/')}/healthz", timeout=_SECONDS):
            return ""
    except OSError as error:
        return str(error)


async def _service_trouble(address: str) -> str:
    async with open_channel(address) as channel:
        stub: Any = HealthStub(channel)  # its published types lack the methods
        try:
            answer = await stub.Check(HealthCheckRequest(), timeout=_SECONDS)
        except grpc.aio.AioRpcError as error:
            return error.details() or error.code().name
    return "" if answer.status == HealthCheckResponse.SERVING else "it is stopping, or can't reach its database."
