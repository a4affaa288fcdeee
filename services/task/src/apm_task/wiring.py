"""Puts the task service together."""

from apm_rpc.client import Connections
from apm_rpc.service import Service
from apm_task.adapters.file_store.store import FileStore
from apm_task.adapters.grpc.history_grpc import HistoryServicer
from apm_task.adapters.grpc.task_grpc import TaskServicer
from apm_task.adapters.grpc.threads import in_thread
from apm_task.adapters.grpc.transfer_grpc import TransferServicer
from apm_task.adapters.grpc.work_grpc import WorkServicer
from apm_task.application.plans import Plans


def build(_connections: Connections) -> Service:
    store = FileStore()
    plans = Plans(store)
    servicers = {
        "apm_contracts.task.v1.TaskService": TaskServicer(plans),
        "apm_contracts.task.v1.WorkService": WorkServicer(plans),
        "apm_contracts.task.v1.HistoryService": HistoryServicer(plans),
        "apm_contracts.task.v1.TransferService": TransferServicer(plans),
    }
    return Service(servicers, close=in_thread(store.close))
