"""Puts the Plane bridge together."""

from apm_operations.file_store import FileOperationStore
from apm_operations.runner import Operations
from apm_operations.store import OperationStore
from apm_plane.adapters.grpc_service import PlaneServicer
from apm_plane.adapters.grpc_sync import SyncServicer
from apm_plane.adapters.sync_lease import SyncLeases
from apm_plane.adapters.workspaces import Workspaces
from apm_postgres import Schema, configured_url
from apm_rpc.client import Connections
from apm_rpc.service import Service


def build(connections: Connections) -> Service:
    if url := configured_url():
        return _on_postgres(connections, url)
    store = FileOperationStore()
    return _service(connections, store, SyncLeases(store, reuses_ids=True))


def _on_postgres(connections: Connections, url: str) -> Service:
    from apm_operations.postgres_service import on_postgres
    from apm_operations.postgres_store import MIGRATIONS

    schema = Schema("apm_plane", MIGRATIONS)
    return on_postgres(url, schema, lambda _, store: _service(connections, store, SyncLeases(store, reuses_ids=False)))


def _service(connections: Connections, store: OperationStore, leases: SyncLeases) -> Service:
    workspaces = Workspaces()
    operations = Operations(store, id_prefix="plane-sync-")
    sync = SyncServicer(workspaces, connections, operations, leases)

    async def close() -> None:
        await sync.aclose()
        await operations.close()
        await workspaces.aclose()

    servicers = {
        "apm_contracts.plane.v1.PlaneService": PlaneServicer(workspaces),
        "apm_contracts.plane.v1.SyncService": sync,
    }
    return Service(servicers, close)
