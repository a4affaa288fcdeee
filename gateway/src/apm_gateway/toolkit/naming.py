"""The name by which servers know a local project, so that every clone of it reaches one plan."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_errors import ApmError, Code, listing
from apm_gateway.toolkit.clones import Clone, clone_at
from apm_rpc.addresses import SERVER_VARIABLE
from apm_rpc.client import ADDRESS_VARIABLES, Connections
from apm_rpc.projects import project_name

PROJECT_AMBIGUOUS = "PROJECT_AMBIGUOUS"
_SHARED_STORE_VARIABLES = ("APM_DATABASE_URL", SERVER_VARIABLE, *ADDRESS_VARIABLES.values())


def has_shared_store() -> bool:
    return any(os.environ.get(variable) for variable in _SHARED_STORE_VARIABLES)


def name_of(root: Path) -> str:
    """Give the name that the user set, else the one that `settle_name` found. With no server to tell, it is empty."""
    if not has_shared_store():
        return ""
    clone = clone_at(root)
    if named := os.environ.get("APM_PROJECT", "").strip() or (clone and clone.setting):
        return project_name(named)
    if clone and clone.refusal:
        raise clone.refusal.adding("")
    return (clone.project or clone.spelt_name) if clone else ""


async def settle_name(connections: Connections, root: Path) -> None:
    """Ask the server which project a clone belongs to, until it has a plan. A failure waits for `name_of`."""
    clone = clone_at(root) if has_shared_store() and not os.environ.get("APM_PROJECT", "").strip() else None
    if not clone or clone.setting or clone.is_settled or not clone.spelt_name:
        return
    try:
        await _ask(connections, root, clone)
        clone.refusal = None
    except ApmError as error:
        clone.refusal = error


async def _ask(connections: Connections, root: Path, clone: Clone) -> None:
    from apm_contracts.task.v1.project_service_pb2 import ListProjectsRequest, SetRepositoryRequest
    from apm_contracts.task.v1.project_service_pb2_grpc import ProjectServiceStub

    service = ProjectServiceStub(connections.channel("task"))
    plan = PlanRef(project=clone.real_name, root=str(root))
    try:
        listed = await service.ListProjects(ListProjectsRequest(plan=plan))
    except ApmError as error:
        if error.code != Code.PERMISSION_DENIED or plan.project == clone.spelt_name:
            raise
        plan.project = clone.spelt_name  # the token may have been made for this one
        listed = await service.ListProjects(ListProjectsRequest(plan=plan))
    if listed.goes_by_root:
        clone.is_settled = True
        return
    projects = {each.name: each.root_commits for each in listed.projects}
    clone.project = plan.project = chosen_name(clone, projects, plan.project)
    clone.is_settled = plan.project in projects
    if not projects.get(plan.project) and (commits := clone.root_commits()):
        with suppress(ApmError):  # a token that only reads leaves this to another
            await service.SetRepository(SetRepositoryRequest(plan=plan, root_commits=commits))


def chosen_name(clone: Clone, projects: Mapping[str, Sequence[str]], name: str) -> str:
    """Keep to a plan that exists. Give `name` to a new one only if no other project could be the team's."""
    for known in (clone.spelt_name, name):
        if known in projects:
            return known
    commits = set(clone.root_commits())

    def is_related(other: str, its_commits: Sequence[str]) -> bool:
        if other in clone.remotes.values() or ("/" in other and other.partition("/")[2] == name.partition("/")[2]):
            return True
        if commits and its_commits:
            return not commits.isdisjoint(its_commits)
        return other.rpartition("/")[2] == name.rpartition("/")[2]

    related = sorted(other for other, its_commits in projects.items() if is_related(other, its_commits))
    if not related and clone.remotes.get("upstream", name) not in (name, clone.spelt_name):
        related = [clone.remotes["upstream"]]
    if not related:
        return name
    message = (
        f"This clone's remote is {name}, which has no plan, and it may be a fork or another address of "
        f"{listing(related, 5)}. Nothing was changed. "
        f"To share that plan, run `git config agentpm.project {related[0]}`. "
        f"To start a separate one, run `git config agentpm.project {name}`."
    )
    raise ApmError(PROJECT_AMBIGUOUS, message, project=name, candidates=related[:20])
