"""Hosts, inside this process, every service that has no address of its own."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache

from apm_launcher.placing import Placement
from apm_launcher.services import build_service, remote_addresses
from apm_rpc.caller import Caller
from apm_rpc.client import OWNERS, Connections, Hosted, ServiceName, owner_of
from apm_rpc.handlers import Door, Handler, handler_at
from apm_rpc.in_process import in_process
from apm_rpc.service import Service


@asynccontextmanager
async def embedded(*, over_grpc: bool = False) -> AsyncIterator[Connections]:
    """Without `over_grpc` there is no socket, which a coding agent's sandbox would forbid."""
    token, key, url = (os.environ.get(name, "").strip() for name in ("APM_TOKEN", "PLANE_API_KEY", "PLANE_BASE_URL"))
    own = Caller(token=token, plane_key=key, plane_url=url)
    addresses: dict[ServiceName, str | Hosted] = {}
    connections = Connections(addresses, own)
    services = _LazyServices(connections)
    async with AsyncExitStack() as stack:
        hosted = in_process(services.handler_at)
        if over_grpc:
            from apm_launcher.private_server import served

            hosted = await stack.enter_async_context(served(services.handler_at))
        addresses |= dict.fromkeys(OWNERS.values(), hosted) | remote_addresses()
        try:
            yield connections
        finally:
            await services.close()
            await connections.close()


class _LazyServices:
    """Builds each service on its first call, so that a process pays only for those it uses."""

    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._services: dict[ServiceName, Service] = {}
        self.handler_at = cache(self._handler_at)

    def _handler_at(self, path: str) -> Handler:
        owner = owner_of(path)
        if owner not in self._services:
            self._services[owner] = build_service(owner, self._connections)
        return handler_at(path, self._services[owner], Door(Placement(owner, trusts_roots=True).place))

    async def close(self) -> None:
        # The task service goes last, because the others may still be writing through it.
        for name in sorted(self._services, key=lambda name: name == "task"):
            await self._services[name].close()
