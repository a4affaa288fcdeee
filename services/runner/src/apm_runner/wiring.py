"""Puts the runner together."""

import sys
from functools import partial

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.runner.v1.runner_pb2 import DESCRIPTOR
from apm_errors import ApmError, Code
from apm_rpc.client import Connections
from apm_rpc.service import Service
from apm_workspace.layout import locate

if sys.platform == "win32":
    raise ApmError(Code.NOT_CONFIGURED, "Running agents needs Linux or macOS. On Windows, use WSL.")

from apm_runner.adapters.clients import CLIENTS, STAND_INS
from apm_runner.adapters.folders import records_folder
from apm_runner.adapters.grpc.records_grpc import RunRecordServicer
from apm_runner.adapters.grpc.runner_grpc import RunnerServicer
from apm_runner.adapters.project import open_project
from apm_runner.adapters.run_store import FileRunStore

_RUNNER, _RECORDS = (DESCRIPTOR.services_by_name[name].full_name for name in ("RunnerService", "RunRecordService"))


def build(connections: Connections) -> Service:
    runner = RunnerServicer(partial(open_project, connections, CLIENTS, STAND_INS), _open_runs)
    return Service({_RUNNER: runner, _RECORDS: RunRecordServicer(_open_runs)}, runner.close)


def build_for_a_socket() -> Service:
    """Whoever can start a run can run any command, so other processes only see and stop them."""
    return Service({_RECORDS: RunRecordServicer(_open_runs)})


def _open_runs(ref: PlanRef) -> FileRunStore:
    return FileRunStore(records_folder(locate(ref.root, ref.plan)))
