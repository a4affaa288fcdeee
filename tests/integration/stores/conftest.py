import secrets

import pytest

from apm_postgres.database import Database
from apm_task.adapters.file_store.store import FileStore
from apm_task.adapters.postgres_store.schema import SCHEMA
from apm_task.adapters.postgres_store.store import PostgresStore
from apm_task.application.ports import PlanRef
from tests.support.memory_store import MemoryStore
from tests.support.postgres import running_postgres
from tests.support.use_cases import UseCases


@pytest.fixture(params=["files", "postgres"])
def kind(request):
    """Runs a test once for each kind of store."""
    return request.param


@pytest.fixture
def open_database(request, database_url):
    def opened(schema=SCHEMA, url=database_url, **options):
        database = Database(url, schema, **options)
        request.addfinalizer(database.close)
        return database

    return opened


@pytest.fixture
def place(kind, project):
    """The fields of a PlanRef that this kind of store goes by."""
    return {"root": str(project)} if kind == "files" else {"project": f"team/{secrets.token_hex(4)}"}


@pytest.fixture
def new_replica(request, kind, place):
    """Gives another replica of the same plan. It shares nothing with the others but what is stored."""
    memory = {}

    def new(wait_seconds=15, **ref):
        if kind == "memory":
            store = MemoryStore(memory, wait_seconds)
        elif kind == "files":
            store = FileStore(wait_seconds)
            request.addfinalizer(store.close)
        else:
            store = PostgresStore(request.getfixturevalue("open_database")(wait_seconds=wait_seconds))
        return UseCases(store, PlanRef(**place | ref))

    return new


@pytest.fixture(scope="session")
def _server_to_stop():
    with running_postgres() as server:
        yield server


@pytest.fixture
def own_postgres(_server_to_stop):
    """A server that the test may stop."""
    yield _server_to_stop
    if not _server_to_stop.is_running:
        _server_to_stop.start()
