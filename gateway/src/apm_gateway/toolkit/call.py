"""One call of a tool, and the long-lived gateway that it runs in."""

import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast, overload

import grpc

from apm_contracts.common.v1 import common_pb2
from apm_contracts.common.v1.common_pb2 import PlanInfo, PlanRef
from apm_errors import Notice, Remedy
from apm_gateway.toolkit.params import Param
from apm_gateway.toolkit.project import FILE, PROJECT_ROOT, Project, remote_project
from apm_rpc.client import Connections, ServiceName
from apm_rpc.remedies import from_warnings

T = TypeVar("T")

Progress = Callable[[float, str], Awaitable[None]]
"""Tells the caller how far a call is, from 0 to 100, and what it is doing."""


async def no_progress(_percent: float, _message: str) -> None:
    pass


@dataclass
class Gateway:
    connections: Connections
    waits_to_the_end: bool = False  # as CLI verbs do, where MCP hands back an operation
    is_remote: bool = False  # it serves HTTP, so its disk is not its callers'
    session_id: str = field(default_factory=lambda: f"session-{uuid.uuid4().hex[:12]}")
    _stubs: dict[object, Any] = field(default_factory=dict)

    def stub(self, service: ServiceName, make: Callable[[grpc.aio.Channel], T]) -> T:
        if make not in self._stubs:
            self._stubs[make] = make(self.connections.channel(service))
        return cast(T, self._stubs[make])


@dataclass
class Call:
    gateway: Gateway
    action: str
    values: Mapping[str, object]
    warnings: list[Notice]  # they are added to the reply
    progress: Progress = no_progress
    request_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    began: float = field(default_factory=time.monotonic)
    tasks_path: str = ""  # known once `saw` has been called
    change_id: int = 0  # of the change that it made

    def __getitem__(self, param: Param[T]) -> T:
        return cast(T, self.values[param.name])

    def __contains__(self, param: Param[Any]) -> bool:
        return param.name in self.values

    @overload
    def get(self, param: Param[T]) -> T | None: ...
    @overload
    def get(self, param: Param[T], default: T) -> T: ...
    def get(self, param: Param[T], default: T | None = None) -> T | None:
        return cast(T | None, self.values.get(param.name, default))

    @cached_property
    def project(self) -> Project:
        return remote_project.get() if self.gateway.is_remote else Project.at(self.get(PROJECT_ROOT))

    @cached_property
    def plan(self) -> PlanRef:
        return self.project.plan_ref(self.get(FILE))

    def saw(self, info: PlanInfo) -> None:
        """Take the plan's location and warnings from a service's response."""
        self.tasks_path = info.location or self.tasks_path
        self.heed(info.warnings)

    def heed(self, warnings: Iterable[common_pb2.Warning]) -> None:
        for code, message, remedies in from_warnings(warnings):
            self.warn(code, message, *remedies)

    def warn(self, code: str, message: str, *remedies: Remedy) -> None:
        if (notice := Notice(code, message, remedies)) not in self.warnings:
            self.warnings.append(notice)
