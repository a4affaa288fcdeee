"""ProjectService."""

import re
from collections.abc import Mapping, Sequence
from typing import Protocol

from apm_contracts.task.v1 import project_service_pb2 as pb
from apm_errors import invalid
from apm_rpc.caller import current_caller
from apm_rpc.projects import project_name
from apm_task.adapters.grpc.requests import plan_ref
from apm_task.adapters.grpc.threads import in_thread
from apm_task.application.ports import PlanRef


class Projects(Protocol):
    def goes_by_root(self, ref: PlanRef, /) -> bool: ...

    def root_commits(self) -> Mapping[str, Sequence[str]]:
        """By name, for each project that has a plan."""

    def set_root_commits(self, project: str, commits: Sequence[str]) -> None: ...


class ProjectServicer:
    def __init__(self, projects: Projects) -> None:
        self._projects = projects

    @in_thread
    def ListProjects(self, request: pb.ListProjectsRequest, _context: object) -> pb.ListProjectsResponse:
        if self._projects.goes_by_root(plan_ref(request.plan)):
            return pb.ListProjectsResponse(goes_by_root=True)
        grant = current_caller.get().grant
        found = (each for each in self._projects.root_commits().items() if not grant or grant.covers(each[0]))
        return pb.ListProjectsResponse(projects=[pb.NamedProject(name=name, root_commits=each) for name, each in found])

    @in_thread
    def SetRepository(self, request: pb.SetRepositoryRequest, _context: object) -> pb.SetRepositoryResponse:
        commits = list(request.root_commits)
        if len(commits) > 20 or not all(re.fullmatch("[0-9a-f]{40,64}", each) for each in commits):
            raise invalid("root_commits", "must be at most 20 full hashes.")
        self._projects.set_root_commits(project_name(request.plan.project), commits)
        return pb.SetRepositoryResponse()
