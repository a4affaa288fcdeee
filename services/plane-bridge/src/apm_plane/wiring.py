"""Puts the Plane bridge together."""

import os

from apm_contracts.plane.v1 import plane_service_pb2
from apm_plane.adapters.grpc_service import PlaneServicer
from apm_plane.adapters.workspaces import Workspaces
from apm_rpc.client import Connections
from apm_rpc.service import Service


def build(connections: Connections) -> Service:
    workspaces = Workspaces(os.environ)
    name = plane_service_pb2.DESCRIPTOR.services_by_name["PlaneService"].full_name
    return Service({name: PlaneServicer(workspaces)}, workspaces.aclose)
