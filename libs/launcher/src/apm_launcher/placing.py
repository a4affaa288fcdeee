"""Where a server keeps the plans of callers whose folders it can't see, or must not touch."""

import os
from pathlib import Path

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_errors import ApmError, Code
from apm_rpc.client import ServiceName
from apm_rpc.projects import project_name
from apm_workspace.data_folder import data_dir, folder_of
from apm_workspace.files import reporting_write_failure
from apm_workspace.git import find_checkout
from apm_workspace.layout import ARTIFACTS, DEFAULT_PLAN, locate


class Placement:
    def __init__(self, service: ServiceName, *, trusts_roots: bool) -> None:
        self._trusts_roots = trusts_roots
        self._keeps_files = service != "dependency" and not os.environ.get("APM_DATABASE_URL")

    def place(self, plan: PlanRef) -> None:
        if self._trusts_roots and (plan.root or not plan.project):
            return
        plan.project, plan.root = project_name(plan.project), ""
        if not self._keeps_files:
            return
        if plan.plan not in ("", DEFAULT_PLAN):
            message = "This server keeps one plan for each project. Leave file out, or use another project."
            raise ApmError(Code.INVALID_ARGUMENT, message, argument="file")
        plan.root = str(_folder_of(plan.project))


def _folder_of(project: str) -> Path:
    folder = folder_of(project)
    if find_checkout(folder) is None:
        return folder
    # Without an apm-artifacts/ of its own, a folder in a checkout would share the nearest plan above it.
    with reporting_write_failure(folder):
        (folder / ARTIFACTS).mkdir(parents=True, exist_ok=True)
    if locate(folder).artifacts_dir != folder.resolve() / ARTIFACTS:
        message = f"{data_dir()} is in a git checkout that keeps its plans elsewhere. Set APM_DATA_DIR outside it."
        raise ApmError(Code.NOT_CONFIGURED, message)
    return folder
