"""The services, each imported only when it is wanted."""

from importlib import import_module

from apm_rpc.addresses import address_from
from apm_rpc.client import ADDRESS_VARIABLES, Connections, ServiceName
from apm_rpc.service import Service

_WIRING_MODULES: dict[ServiceName, str] = {
    "task": "apm_task.wiring",
    "dependency": "apm_dependency.wiring",
    "brief": "apm_brief.wiring",
    "plane-bridge": "apm_plane.wiring",
    "runner": "apm_runner.wiring",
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
    return {name: address for name, variable in ADDRESS_VARIABLES.items() if (address := address_from(variable))}
