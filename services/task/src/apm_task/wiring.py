"""Puts the task service together."""

from apm_postgres import configured_url
from apm_rpc.client import Connections
from apm_rpc.service import Service
from apm_task.adapters.file_store.projects import FileProjects
from apm_task.adapters.file_store.store import FileStore
from apm_task.adapters.grpc.history_grpc import HistoryServicer
from apm_task.adapters.grpc.inbox_grpc import InboxServicer
from apm_task.adapters.grpc.landing_grpc import LandingServicer
from apm_task.adapters.grpc.project_grpc import Projects, ProjectServicer
from apm_task.adapters.grpc.task_grpc import TaskServicer
from apm_task.adapters.grpc.threads import in_thread
from apm_task.adapters.grpc.transfer_grpc import TransferServicer
from apm_task.adapters.grpc.work_grpc import WorkServicer
from apm_task.application.plans import Plans


def build(_connections: Connections) -> Service:
    if url := configured_url():
        return _on_postgres(url)
    store = FileStore()
    return Service(_servicers(Plans(store), FileProjects()), close=in_thread(store.close))


def _on_postgres(url: str) -> Service:
    from apm_postgres.database import Database
    from apm_task.adapters.postgres_store.projects import PostgresProjects
    from apm_task.adapters.postgres_store.schema import SCHEMA
    from apm_task.adapters.postgres_store.store import PostgresStore

    database = Database(url, SCHEMA)
    servicers = _servicers(Plans(PostgresStore(database)), PostgresProjects(database))
    return Service(servicers, close=in_thread(database.close), is_healthy=database.is_healthy)


def _servicers(plans: Plans, projects: Projects) -> dict[str, object]:
    return {
        "apm_contracts.task.v1.TaskService": TaskServicer(plans),
        "apm_contracts.task.v1.WorkService": WorkServicer(plans),
        "apm_contracts.task.v1.InboxService": InboxServicer(plans),
        "apm_contracts.task.v1.LandingService": LandingServicer(plans),
        "apm_contracts.task.v1.HistoryService": HistoryServicer(plans),
        "apm_contracts.task.v1.TransferService": TransferServicer(plans),
        "apm_contracts.task.v1.ProjectService": ProjectServicer(projects),
    }
