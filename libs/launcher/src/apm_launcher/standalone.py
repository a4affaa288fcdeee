"""Runs one service as a process of its own."""

import logging
import os

from apm_errors import ApmError, Code
from apm_launcher.placing import Placement
from apm_launcher.services import build_for_a_socket, remote_addresses
from apm_rpc.addresses import Listener
from apm_rpc.client import OWNERS, Connections
from apm_rpc.handlers import Door
from apm_rpc.memory import give_back_large_blocks
from apm_rpc.observing import observing
from apm_rpc.server import serving
from apm_rpc.stopping import stop_requested

log = logging.getLogger(__name__)


async def run_service(wanted: str, listener: Listener) -> None:
    name = next((name for name in OWNERS.values() if name == wanted), None)
    if name is None:
        raise ApmError(Code.INVALID_ARGUMENT, f"No service is named {wanted!r}. Use {', '.join(OWNERS.values())}.")
    # With no tokens it listens only to this machine, whose users may name their own folders.
    placement = Placement(name, trusts_roots=listener.tokens is None and not os.environ.get("APM_DATA_DIR"))
    give_back_large_blocks()
    stopping = stop_requested()
    with observing(name):
        connections = Connections(remote_addresses())  # it has no token of its own, and passes its callers' on
        door = Door(placement.place, listener.tokens)
        async with serving(build_for_a_socket(name, connections), listener, door) as address:
            log.info("listening", extra={"address": address})
            await stopping.wait()
            log.info("draining")
        await connections.close()
        log.info("stopped")
