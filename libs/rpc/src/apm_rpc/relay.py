"""The four services behind one address, for callers who can reach only the gateway."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, aclosing
from importlib import import_module
from pkgutil import walk_packages
from types import SimpleNamespace
from typing import Any

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor

import apm_contracts
from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1.project_service_pb2 import ListProjectsResponse
from apm_errors import ApmError
from apm_rpc.addresses import Listener
from apm_rpc.caller import current_caller
from apm_rpc.client import ADDRESS_VARIABLES, OWNERS, Connections
from apm_rpc.handlers import Door
from apm_rpc.projects import project_name
from apm_rpc.server import serving
from apm_rpc.service import Service

_ENDLESS_SECONDS = 365 * 86_400  # for a stream whose caller set no deadline


def relaying(connections: Connections, listener: Listener) -> AbstractAsyncContextManager[str]:
    """The runner is left out: it would run a caller's commands on this machine."""
    servicers = {}
    for found in walk_packages(apm_contracts.__path__, "apm_contracts."):
        owner = OWNERS.get(found.name.split(".")[1])
        if owner in ADDRESS_VARIABLES and found.name.endswith("_pb2_grpc"):
            for service in import_module(found.name.removesuffix("_grpc")).DESCRIPTOR.services_by_name.values():
                stub = getattr(import_module(found.name), f"{service.name}Stub")(connections.channel(owner))
                servicers[service.full_name] = _servicer(service, stub)
    return serving(Service(servicers), listener, Door(_by_name_only, listener.tokens))


def _by_name_only(plan: PlanRef) -> None:
    """A service that this process hosts would take a root for a folder of its own."""
    plan.project, plan.root = project_name(plan.project), ""


def _servicer(service: ServiceDescriptor, stub: Any) -> object:
    return SimpleNamespace(**{each.name: _forwarder(each, getattr(stub, each.name)) for each in service.methods})


def _forwarder(method: MethodDescriptor, rpc: Callable[..., Any]) -> Callable[..., Any]:
    async def one_response(request: Any, context: Any) -> Any:
        return _within_grant(await rpc(request, timeout=context.time_remaining()))

    async def many_responses(request: Any, context: Any) -> AsyncIterator[Any]:
        async with aclosing(rpc(request, timeout=context.time_remaining() or _ENDLESS_SECONDS)) as responses:
            async for response in responses:
                yield response

    async def many_requests(requests: AsyncIterator[Any], context: Any) -> Any:
        refusals = []

        async def passed_on() -> AsyncIterator[Any]:
            try:
                async for request in requests:
                    yield request
            except ApmError as error:
                refusals.append(error)
                raise

        try:
            return await one_response(passed_on(), context)
        except asyncio.CancelledError:  # which is all that gRPC says when its requests fail
            if refusals:
                raise refusals[0] from None
            raise

    return many_requests if method.client_streaming else many_responses if method.server_streaming else one_response


def _within_grant(response: Any) -> Any:
    """A service that this process hosts checks no token, so it lists every project."""
    if isinstance(response, ListProjectsResponse) and (grant := current_caller.get().grant):
        covered = [each for each in response.projects if grant.covers(each.name)]
        del response.projects[:]
        response.projects.extend(covered)
    return response
