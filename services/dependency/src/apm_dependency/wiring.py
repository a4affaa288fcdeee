"""Puts the dependency service together."""

from functools import cache

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.dependency.v1.dependency_service_pb2 import DESCRIPTOR
from apm_contracts.task.v1 import inbox_service_pb2, task_service_pb2
from apm_dependency.adapters.grpc_servicer import DependencyServicer
from apm_dependency.adapters.task_client import GraphCache, RemotePlan
from apm_rpc.client import Connections
from apm_rpc.service import Service


def build(connections: Connections) -> Service:
    graphs = GraphCache()
    stub = cache(connections.stub)  # on first use, since that opens the channel

    def open_plan(ref: PlanRef) -> RemotePlan:
        tasks = stub(task_service_pb2.DESCRIPTOR.services_by_name["TaskService"])
        inbox = stub(inbox_service_pb2.DESCRIPTOR.services_by_name["InboxService"])
        return RemotePlan(tasks, inbox, graphs, ref)

    servicer = DependencyServicer(open_plan)
    return Service({DESCRIPTOR.services_by_name["DependencyService"].full_name: servicer})
