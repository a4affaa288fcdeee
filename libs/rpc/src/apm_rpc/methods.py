"""What the contracts say about an RPC, from which access and retries are decided."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import Descriptor, FieldDescriptor, MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import Message

from apm_contracts.common.v1.common_pb2 import PlanRef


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
    return bool(_fields_with_plans(method.input_type))


def plans_in(message: Any) -> Iterator[PlanRef]:
    """Give every PlanRef that is set in a message, at any depth."""
    if isinstance(message, PlanRef):
        yield message
        return
    for field in _fields_with_plans(message.DESCRIPTOR):
        value = getattr(message, field.name)
        if not isinstance(value, Message):
            for item in value.values() if hasattr(value, "values") else value:
                yield from plans_in(item)
        elif message.HasField(field.name):
            yield from plans_in(value)


@cache
def _fields_with_plans(kind: Descriptor) -> list[FieldDescriptor]:
    return [field for field in kind.fields if _leads_to_a_plan(field.message_type, set())]


def _leads_to_a_plan(kind: Descriptor | None, seen: set[str]) -> bool:
    if kind is None or kind.full_name in seen:
        return False
    seen.add(kind.full_name)
    is_plan = kind.full_name == PlanRef.DESCRIPTOR.full_name
    return is_plan or any(_leads_to_a_plan(field.message_type, seen) for field in kind.fields)
