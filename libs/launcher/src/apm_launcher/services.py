"""The services, each imported only when it is wanted."""

import os
from importlib import import_module

from apm_rpc.client import ADDRESS_VARIABLES, Connections, ServiceName
from apm_rpc.service import Service

_WIRING_MODULES: dict[ServiceName, str] = {
    "task": "apm_task.wiring",
    "dependency": "apm_dependency.wiring",
    "brief": "apm_brief.wiring",
    "plane-bridge": "apm_plane.wiring",
    "runner": "apm_runner.wiring",
}
# By the second part of the proto package's name.
OWNERS: dict[str, ServiceName] = {
    "task": "task",
    "dependency": "dependency",
    "brief": "brief",
    "plane": "plane-bridge",
    "runner": "runner",
}


def build_service(name: ServiceName, connections: Connections) -> Service:
    service: Service = import_module(_WIRING_MODULES[name]).build(connections)
    return service


def build_for_a_socket(name: ServiceName, connections: Connections) -> Service:
    if name != "runner":
        return build_service(name, connections)
    from apm_runner import wiring

    return wiring.build_for_a_socket()


def remote_addresses() -> dict[ServiceName, str]:
    return {name: os.environ[variable] for name, variable in ADDRESS_VARIABLES.items() if os.environ.get(variable)}
