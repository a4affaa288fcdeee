"""What a token allows."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from msgspec import Struct

from apm_errors import ApmError, Code, listing
from apm_rpc.methods import is_about_a_plan, only_reads, plans_in
from apm_rpc.projects import project_name

_PLANE_PACKAGE = "apm_contracts.plane."


class Grant(Struct, frozen=True):
    name: str
    projects: Sequence[str]  # in which * stands for any text
    may_write: bool
    may_use_plane: bool  # with the bridge's key, which no project owns

    def covers(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.projects)

    def require_project(self, project: str) -> None:
        name = project_name(project)
        if not self.covers(name):
            message = f"The token {self.name} is for {listing(self.projects)}, not {name}. Ask for one that covers it."
            raise ApmError(Code.PERMISSION_DENIED, message, project=name)

    def require_method(self, method: MethodDescriptor, *, brings_plane_key: bool) -> None:
        if not self.may_write and not only_reads(method):
            raise ApmError(Code.PERMISSION_DENIED, f"The token {self.name} may only read. Ask for one with --write.")
        if method.full_name.startswith(_PLANE_PACKAGE) and not (self.may_use_plane or brings_plane_key):
            message = (
                f"The token {self.name} may not use the server's Plane key. Bring your own (PLANE_API_KEY, or the "
                "X-Plane-Api-Key header), or ask for a token with --plane."
            )
            raise ApmError(Code.PERMISSION_DENIED, message)

    def require_plans(self, method: MethodDescriptor, request: Any, *, is_first: bool = True) -> None:
        """Only the first message of a stream has to name its plan."""
        projects = [plan.project for plan in plans_in(request)]
        for project in projects or ([""] if is_first and is_about_a_plan(method) else []):
            self.require_project(project)
