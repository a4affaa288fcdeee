import pytest

from apm_contracts.operations.v1.operation_pb2 import Failure, Operation
from apm_rpc.paths import hide_paths_in, without_paths


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Can't write /var/lib/apm/shop/state.db: full.", "Can't write <server>/state.db: full."),
        ("failed to connect to unix:/tmp/apm-1/grpc; retry", "failed to connect to unix:<server>/grpc; retry"),
        ("Add /api/users, see https://example.com/var/a and docs/tmp/a.md", None),
        ("server:github.com/home/shop", None),
    ],
)
def test_only_this_machines_paths_are_cut(said, shown):
    assert without_paths({"details": [said, 7]}) == {"details": [shown or said, 7]}


def test_a_stored_failure_is_covered():
    operation = Operation(message="No /var/a/b", failure=Failure(details_json='{"path": "/var/a/b"}'))
    hide_paths_in(operation)
    assert (operation.message, operation.failure.details_json) == ("No <server>/b", '{"path": "<server>/b"}')
