"""Runs one service as a process of its own."""

import asyncio
import signal
import sys
from ipaddress import ip_address

from apm_errors import ApmError, Code
from apm_launcher.services import build_service, remote_addresses
from apm_rpc.client import ADDRESS_VARIABLES, Connections
from apm_rpc.server import serving


async def run_service(wanted: str, address: str) -> None:
    name = next((name for name in ADDRESS_VARIABLES if name == wanted), None)
    if name is None:
        raise ApmError(Code.INVALID_ARGUMENT, f"No service is named {wanted!r}. Use {', '.join(ADDRESS_VARIABLES)}.")
    if not _is_private(address):
        message = f"{address} can be reached from other machines. Listen on 127.0.0.1:PORT or unix:PATH."
        raise ApmError(Code.INVALID_ARGUMENT, message)
    stopping = asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    connections = Connections(remote_addresses())
    async with serving(build_service(name, connections), address) as port:
        bound = address if address.startswith("unix:") else f"{address.rpartition(':')[0]}:{port}"
        print(f"{name} is listening on {bound}", file=sys.stderr, flush=True)
        await stopping.wait()
    await connections.close()


def _is_private(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return address.startswith("unix:") or host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
