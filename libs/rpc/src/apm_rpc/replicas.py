"""Reaches a service over the network: spreads calls over its replicas, reconnects, and retries what is safe to."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from itertools import count
from pathlib import Path
from typing import TypeVar

import grpc
import tenacity
from grpc import ChannelConnectivity, StatusCode

from apm_errors import ApmError, Code
from apm_rpc.options import NETWORK_CLIENT_OPTIONS
from apm_rpc.status import reported_error, unreachable

T = TypeVar("T")

_CONNECT_SECONDS = 3
_REOPEN_SECONDS = 0.2
_RETRY_SECONDS = 3
_MOST_ATTEMPTS = 6
_TLS = "tls://"


def open_channel(address: str) -> grpc.aio.Channel:
    """TLS is used for a tls:// address and, if APM_TLS_CA is set, for every one but a Unix socket."""
    if address.startswith(("http://", "https://")):
        message = f"{address} is a web address. Give the server's gRPC address, as HOST:50051 or tls://HOST:PORT."
        raise ApmError(Code.NOT_CONFIGURED, message)
    authority = os.environ.get("APM_TLS_CA", "")
    if address.startswith("unix:") or not (authority or address.startswith(_TLS)):
        return grpc.aio.insecure_channel(address, options=NETWORK_CLIENT_OPTIONS)
    try:
        credentials = grpc.ssl_channel_credentials(Path(authority).read_bytes() if authority else None)
    except OSError as error:
        message = f"Can't read {authority}: {error.strerror}. Set APM_TLS_CA to a PEM file of certificates."
        raise ApmError(Code.NOT_CONFIGURED, message) from None
    return grpc.aio.secure_channel(address.removeprefix(_TLS), credentials, options=NETWORK_CLIENT_OPTIONS)


class _Replica:
    def __init__(self, address: str) -> None:
        self.address = address
        self.channel = open_channel(address)
        self._opened = time.monotonic()
        self._has_served = False
        self._retired: list[grpc.aio.Channel] = []

    def state(self) -> ChannelConnectivity:
        state = self.channel.get_state(try_to_connect=True)
        self._has_served |= state == ChannelConnectivity.READY
        return state

    async def reopen_if_failed(self) -> None:
        """A new channel connects at once, where a failed one would wait out its backoff, for minutes if DNS failed."""
        if self.state() != ChannelConnectivity.TRANSIENT_FAILURE or time.monotonic() < self._opened + _REOPEN_SECONDS:
            return
        failed, self.channel, self._opened = self.channel, open_channel(self.address), time.monotonic()
        if self._has_served:  # a server that is draining may still be answering calls on it
            self._has_served = False
            self._retired.append(failed)
            if len(self._retired) > 2:
                await self._retired.pop(0).close()
        else:
            await failed.close()

    async def close(self) -> None:
        for channel in (self.channel, *self._retired):
            await channel.close()


class Replicas:
    def __init__(self, service: str, addresses: str) -> None:
        self._service = service
        self._replicas = [_Replica(address) for address in addresses.replace(",", " ").split()]
        self._turns = count()

    async def send(self, attempt: Callable[[grpc.aio.Channel], Awaitable[T]], *, is_repeatable: bool) -> T:
        tried: list[_Replica] = []

        async def on_the_next_replica() -> T:
            if not (ready := await self._ready()):
                addresses = ", ".join(replica.address for replica in self._replicas)
                cause = f"No connection to {addresses}. If it is running, check that both ends agree about TLS."
                raise unreachable(self._service, cause, was_sent=bool(tried))
            choices = [replica for replica in ready if replica not in tried] or ready
            tried.append(choices[next(self._turns) % len(choices)])
            return await attempt(tried[-1].channel)

        if not is_repeatable:
            return await on_the_next_replica()
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(self._may_pass),
            wait=tenacity.wait_exponential(multiplier=0.05, max=1) + tenacity.wait_random(0, 0.05),
            stop=_has_tried_enough,
            reraise=True,
        )
        return await retrying(on_the_next_replica)

    async def close(self) -> None:
        for replica in self._replicas:
            await replica.close()

    async def _ready(self) -> list[_Replica]:
        """Nothing is sent until a replica is connected, so a dead one fails no call, not even one that can't repeat."""
        if ready := self._in_state(ChannelConnectivity.READY):
            return ready
        for replica in self._replicas:
            await replica.reopen_if_failed()
        deadline = time.monotonic() + _CONNECT_SECONDS
        while not (ready := self._in_state(ChannelConnectivity.READY)):
            if self._in_state(ChannelConnectivity.TRANSIENT_FAILURE) == self._replicas or time.monotonic() > deadline:
                break
            await asyncio.sleep(0.005)
        return ready

    def _in_state(self, state: ChannelConnectivity) -> list[_Replica]:
        return [replica for replica in self._replicas if replica.state() == state]

    def _may_pass(self, error: BaseException) -> bool:
        if not isinstance(error, grpc.aio.AioRpcError):
            return False
        if reported := reported_error(error):
            # What a service could not reach beyond its own database, it has retried already.
            is_its_own = self._service != "plane-bridge" and "service" not in reported.details
            return reported.code == Code.UNAVAILABLE and is_its_own
        return error.code() in (StatusCode.UNAVAILABLE, StatusCode.CANCELLED)


def _has_tried_enough(state: tenacity.RetryCallState) -> bool:
    is_late = (state.seconds_since_start or 0) > _RETRY_SECONDS
    return state.attempt_number >= (2 if is_late else _MOST_ATTEMPTS)
