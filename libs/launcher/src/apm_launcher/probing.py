"""Asks a running server how it is."""

import asyncio
from urllib.request import ProxyHandler, build_opener

from apm_errors import ApmError, Code
from apm_rpc.health import PROBE_SECONDS, is_serving


async def require_healthy(address: str) -> None:
    is_gateway = address.startswith(("http://", "https://"))
    trouble = await (asyncio.to_thread(_gateway_trouble, address) if is_gateway else _service_trouble(address))
    if trouble:
        raise ApmError(Code.UNAVAILABLE, f"{address} is not serving: {trouble}")


def _gateway_trouble(url: str) -> str:
    try:
        with build_opener(ProxyHandler({})).open(f"{url.rstrip('/')}/healthz", timeout=PROBE_SECONDS):
            return ""
    except OSError as error:
        return str(error)


async def _service_trouble(address: str) -> str:
    return "" if await is_serving(address) else "it is stopping, or can't reach its database."
