"""One call of a tool, and the long-lived gateway that it runs in."""

import getpass
import os
import platform
import sys
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from apm_contracts.common.v1 import common_pb2
from apm_contracts.common.v1.common_pb2 import PlanInfo, PlanRef
from apm_errors import ApmError, Code, Notice, Remedy
from apm_gateway.toolkit.catalog import action_named, all_tools
from apm_gateway.toolkit.params import Param
from apm_gateway.toolkit.project import FILE, PROJECT_ROOT, Attachment, Project
from apm_gateway.toolkit.replies import ROOM_FOR_DATA, Reply
from apm_gateway.toolkit.rpcs import fields_from, method_giving
from apm_rpc.caller import Caller, current_caller
from apm_rpc.client import Connections
from apm_rpc.remedies import from_warnings
from apm_text import timestamp

if TYPE_CHECKING:
    from apm_gateway.toolkit.tool import Tool

T = TypeVar("T")
M = TypeVar("M", bound=Message)

Progress = Callable[[float, str], Awaitable[None]]
"""Tells the caller how far a call is, from 0 to 100, and what it is doing."""


async def no_progress(_percent: float, _message: str) -> None:
    pass


@dataclass
class Gateway:
    """Serves callers on this machine. `RemoteGateway` serves those over HTTP."""

    connections: Connections
    waits_to_the_end: bool = False  # as CLI verbs do, where MCP hands back an operation
    terminal: Mapping[str, str] | None = None  # who is typing, for the CLI
    session_id: str = field(default_factory=lambda: f"session-{uuid.uuid4().hex[:12]}")
    saw_unlanded: bool = False  # at the last look. It only chooses the quicker way to make the next.

    def rpc(self, response: Any, *, direct: bool = False) -> Any:
        """Give the method whose responses are of this type."""
        return self.connections.rpc(method_giving(response), direct=direct)

    def project(self, root: str | None) -> Project:
        return Project.at(root)

    def tools(self) -> Mapping[str, "Tool"]:
        return all_tools()

    def admitted(self, arguments: Mapping[str, object]) -> Mapping[str, object]:
        return arguments

    def outgoing(self, reply: Reply) -> tuple[Reply, Sequence[Attachment]]:
        """Give a reply as the caller may see it, and the documents that go with it."""
        return reply, ()

    def identify(self, client: str) -> None:
        """Name the caller, and the request, for the RPCs that follow."""
        caller = current_caller.get()
        user = caller.grant.name if caller.grant else login()
        current_caller.set(self._tied(replace(caller, actor=f"{user} ({client})"), user))

    def _tied(self, caller: Caller, user: str) -> Caller:
        """Add what tells this caller's changes from others'. A terminal or the board is a person's."""
        connection, person = (platform.node(), user) if self.waits_to_the_end else (self.session_id, "")
        return replace(caller, request_id=uuid.uuid4().hex, connection=connection, person=person)


def login() -> str:
    """Give the name that a person in a terminal works under."""
    return os.environ.get("APM_ACTOR") or _system_login()


@cache  # it may read the user database, and every call needs it
def _system_login() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return "unknown"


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
    updates: list[dict[str, str]] = field(default_factory=list)  # for the holder of a claim
    at_hand: Sequence[str] = ()  # the commits of unlanded work that the caller's checkout has
    due_look: Callable[["Call"], Awaitable[None]] | None = None  # for landed work, if the first request calls for it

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

    @property
    def room(self) -> int:
        """The characters that a reply's data may fill. Only an agent's replies come in pages."""
        return sys.maxsize if self.gateway.waits_to_the_end else ROOM_FOR_DATA

    @cached_property
    def project(self) -> Project:
        return self.gateway.project(self.get(PROJECT_ROOT))

    @cached_property
    def plan(self) -> PlanRef:
        return self.project.plan_ref(self.get(FILE))

    def document_path(self, name: str) -> str:
        return str(self.project.document_path(name, self.plan))

    async def run(self, name: str, /, **arguments: object) -> Reply:
        """Give the reply of another action, in the same plan."""
        action = action_named(name)
        where = {param.name: self.get(param) for param in (PROJECT_ROOT, FILE)}
        return await action.run(action.call(self.gateway, where | arguments, self.progress))

    def rpc(self, response: Any, *, direct: bool = False) -> Any:
        return self.gateway.rpc(response, direct=direct)

    def request(self, response: Any, /, **fields: object) -> Any:
        """Make its request: of the plan, each argument that has the name of one of its fields, and `fields`."""
        request = GetMessageClass(method_giving(response).input_type)
        plan = {"plan": self.plan} if "plan" in request.DESCRIPTOR.fields_by_name else {}
        values = {**self.values, "requestId": self.request_id, "atHand": self.at_hand}
        values["terminal"] = self.gateway.terminal
        return request(**plan | fields_from(values, request) | fields)

    async def ask(self, response: type[M], /, *, seconds: float | None = None, **fields: object) -> M:
        """Send that request, and note what the response says of the plan."""
        got = await self._send(response, seconds, fields)
        self.change_id = getattr(got, "change_id", 0)
        if hasattr(got, "info"):
            self.saw(got.info)
        return cast(M, got)

    async def _send(self, response: Any, seconds: float | None, fields: Mapping[str, object]) -> Any:
        if look := self.due_look:
            self.due_look = None
            request = self.request(response, **fields)
            request.plan.unless_unlanded = True
            try:
                return await self.rpc(response)(request, timeout=seconds)
            except ApmError as error:
                if error.code != Code.WORK_UNLANDED:
                    raise
            await look(self)
        return await self.rpc(response)(self.request(response, **fields), timeout=seconds)

    def answer(self, data: Reply, message: str, **context: object) -> Reply:
        """The envelope of `apm_task`, which most tools share."""
        memory = {"sessionId": self.gateway.session_id, "context": {**context, "timestamp": timestamp()}}
        return {"success": True, "data": data, "message": message, "memory": memory}

    def saw(self, info: PlanInfo) -> None:
        """Take the plan's location and warnings from a service's response."""
        self.tasks_path = info.location or self.tasks_path
        self.heed(info.warnings)
        self.updates += ({"kind": each.kind, "id": each.id, "text": each.text} for each in info.updates)

    def heed(self, warnings: Iterable[common_pb2.Warning]) -> None:
        for code, message, remedies in from_warnings(warnings):
            self.warn(code, message, *remedies)

    def warn(self, code: str, message: str, *remedies: Remedy) -> None:
        if (notice := Notice(code, message, remedies)) not in self.warnings:
            self.warnings.append(notice)
