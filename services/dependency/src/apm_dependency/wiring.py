"""Puts the dependency service together."""

from apm_contracts.dependency.v1.dependency_service_pb2 import DESCRIPTOR
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_dependency.adapters.grpc_servicer import DependencyServicer
from apm_dependency.adapters.task_client import GraphCache, RemotePlan
from apm_rpc.client import Connections
from apm_rpc.service import Service


def build(connections: Connections) -> Service:
    cache = GraphCache()
    servicer = DependencyServicer(lambda ref: RemotePlan(TaskServiceStub(connections.channel("task")), cache, ref))
    return Service({DESCRIPTOR.services_by_name["DependencyService"].full_name: servicer})
