"""What a service's wiring module hands to whoever hosts it."""

from collections.abc import Awaitable, Callable, Mapping

from msgspec import Struct


async def _nothing() -> None:
    pass


async def _always() -> bool:
    return True


class Service(Struct, frozen=True):
    # By the full name of the gRPC service. A servicer has an async method for each RPC, and raises ApmError.
    servicers: Mapping[str, object]
    close: Callable[[], Awaitable[None]] = _nothing
    # Whether it can do its work now, as when its database answers. Health checks report it.
    is_healthy: Callable[[], Awaitable[bool]] = _always
