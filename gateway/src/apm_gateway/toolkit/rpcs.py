"""Finding an RPC by the type of its response, and filling its request from arguments of the same names."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from google.protobuf.descriptor import MethodDescriptor


@cache
def method_giving(response: Any) -> MethodDescriptor:
    methods = (method for service in response.DESCRIPTOR.file.services_by_name.values() for method in service.methods)
    found: list[MethodDescriptor] = [each for each in methods if each.output_type is response.DESCRIPTOR]
    [method] = found
    return method


def fields_from(arguments: Mapping[str, Any], request: Any) -> dict[str, Any]:
    """Give the arguments that the request has a field for. A choice such as "in-progress" is STATUS_IN_PROGRESS."""
    known, fields = request.DESCRIPTOR, {}
    for name, value in arguments.items():
        if field := known.fields_by_camelcase_name.get(name) or known.fields_by_name.get(name):
            if field.enum_type:
                value = field.enum_type.values[0].name.replace("UNSPECIFIED", value.upper().replace("-", "_"))
            fields[field.name] = value
    return fields
