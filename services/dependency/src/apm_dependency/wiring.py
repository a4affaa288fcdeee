"""Puts the dependency service together."""

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.dependency.v1.dependency_service_pb2 import DESCRIPTOR
from apm_contracts.task.v1.inbox_service_pb2_grpc import InboxServiceStub
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_dependency.adapters.grpc_servicer import DependencyServicer
from apm_dependency.adapters.task_client import GraphCache, RemotePlan
from apm_rpc.client import Connections
from apm_rpc.service import Service


def build(connections: Connections) -> Service:
    cache = GraphCache()

    def open_plan(ref: PlanRef) -> RemotePlan:
        channel = connections.channel("task")
        return RemotePlan(TaskServiceStub(channel), InboxServiceStub(channel), cache, ref)

    servicer = DependencyServicer(open_plan)
    return Service({DESCRIPTOR.services_by_name["DependencyService"].full_name: servicer})
