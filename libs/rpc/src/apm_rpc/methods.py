"""What the contracts say about an RPC, from which access and retries are decided."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import Descriptor, FieldDescriptor, MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import Message

from apm_contracts.common.v1.common_pb2 import PlanRef

_PLANS = (PlanRef.DESCRIPTOR.full_name,)


@cache
def method_at(path: str) -> MethodDescriptor:
    service, _, name = path.removeprefix("/").partition("/")
    method: MethodDescriptor = descriptor_pool.Default().FindServiceByName(service).methods_by_name[name]
    return method


def only_reads(method: MethodDescriptor) -> bool:
    return method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS


def is_repeatable(method: MethodDescriptor, request: Any) -> bool:
    """Whether sending a request twice does no more than sending it once."""
    if method.client_streaming:
        return False
    is_idempotent = method.GetOptions().idempotency_level != MethodOptions.IDEMPOTENCY_UNKNOWN
    return is_idempotent or bool(getattr(request, "request_id", ""))


def is_about_a_plan(method: MethodDescriptor) -> bool:
    return bool(_fields_with(method.input_type, _PLANS))


def plans_in(message: Any) -> Iterator[PlanRef]:
    return parts_in(message, _PLANS)


def parts_in(message: Any, kinds: tuple[str, ...]) -> Iterator[Any]:
    """Give every message of these kinds that is set in a message, at any depth."""
    if message.DESCRIPTOR.full_name in kinds:
        yield message
    for field in _fields_with(message.DESCRIPTOR, kinds):
        value = getattr(message, field.name)
        if not isinstance(value, Message):
            for item in value.values() if hasattr(value, "values") else value:
                yield from parts_in(item, kinds)
        elif message.HasField(field.name):
            yield from parts_in(value, kinds)


@cache
def _fields_with(kind: Descriptor, wanted: tuple[str, ...]) -> list[FieldDescriptor]:
    return [field for field in kind.fields if _leads_to(field.message_type, wanted, set())]


def _leads_to(kind: Descriptor | None, wanted: tuple[str, ...], seen: set[str]) -> bool:
    if kind is None or kind.full_name in seen:
        return False
    seen.add(kind.full_name)
    return kind.full_name in wanted or any(_leads_to(field.message_type, wanted, seen) for field in kind.fields)
