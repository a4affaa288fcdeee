"""Finding an RPC by the type of its response, and filling its request from arguments of the same names."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, cast

from google.protobuf.message_factory import GetMessageClass

from apm_rpc.client import ServiceName


class Rpc(NamedTuple):
    service: ServiceName
    stub: Any
    name: str
    request: Any


@cache
def rpc_giving(response: Any) -> Rpc:
    file = response.DESCRIPTOR.file
    methods = (method for service in file.services_by_name.values() for method in service.methods)
    [method] = (method for method in methods if method.output_type is response.DESCRIPTOR)
    stub = getattr(import_module(f"{response.__module__}_grpc"), f"{method.containing_service.name}Stub")
    service = cast(ServiceName, file.package.split(".")[1].replace("plane", "plane-bridge"))
    return Rpc(service, stub, method.name, GetMessageClass(method.input_type))


def fields_from(arguments: Mapping[str, Any], request: Any) -> dict[str, Any]:
    """Give the arguments that the request has a field for. A choice such as "in-progress" is STATUS_IN_PROGRESS."""
    known, fields = request.DESCRIPTOR, {}
    for name, value in arguments.items():
        if field := known.fields_by_camelcase_name.get(name) or known.fields_by_name.get(name):
            if field.enum_type:
                value = field.enum_type.values[0].name.replace("UNSPECIFIED", value.upper().replace("-", "_"))
            fields[field.name] = value
    return fields
