"""Puts the task service together."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from apm_postgres import configured_url
from apm_rpc.client import Connections
from apm_rpc.service import Service
from apm_task.adapters.file_store.projects import FileProjects
from apm_task.adapters.file_store.store import FileStore
from apm_task.adapters.grpc.threads import in_thread
from apm_task.application.plans import Plans

_SUBJECTS = {
    f"apm_contracts.task.v1.{subject}Service": subject
    for subject in ("Task", "Work", "Inbox", "Landing", "History", "Transfer", "Project")
}


def build(_connections: Connections) -> Service:
    if url := configured_url():
        return _on_postgres(url)
    store = FileStore()
    return Service(Servicers(Plans(store), FileProjects()), close=in_thread(store.close))


def _on_postgres(url: str) -> Service:
    from apm_postgres.database import Database
    from apm_task.adapters.postgres_store.projects import PostgresProjects
    from apm_task.adapters.postgres_store.schema import SCHEMA
    from apm_task.adapters.postgres_store.store import PostgresStore

    database = Database(url, SCHEMA)
    servicers = Servicers(Plans(PostgresStore(database)), PostgresProjects(database))
    return Service(servicers, close=in_thread(database.close), is_healthy=database.is_healthy)


class Servicers(Mapping[str, object]):
    """Each is imported when it is first asked for, since a command needs only one or two."""

    def __init__(self, plans: Plans, projects: object) -> None:
        self._plans, self._projects = plans, projects

    def __getitem__(self, name: str) -> object:
        subject = _SUBJECTS[name]
        servicer = getattr(import_module(f"apm_task.adapters.grpc.{subject.lower()}_grpc"), f"{subject}Servicer")
        return servicer(self._projects if subject == "Project" else self._plans)

    def __iter__(self) -> Iterator[str]:
        return iter(_SUBJECTS)

    def __len__(self) -> int:
        return len(_SUBJECTS)
