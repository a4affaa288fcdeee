"""The user, the projects, and the names that a project accepts."""

from apm_contracts.plane.v1 import plane_service_pb2 as pb
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.tools.plane.bridge import CURSOR, PROJECT, ask, page, plane_tool

WHOAMI = plane_tool("plane_whoami", "The key's Plane user, workspace, base URL and API version.")
LIST_PROJECTS = plane_tool("plane_list_projects", "Plane projects, with their keys' identifiers.")
LIST_STATES = plane_tool("plane_list_states", "A Plane project's states, with their groups.")
LIST_LABELS = plane_tool("plane_list_labels", "A Plane project's labels.")
LIST_MEMBERS = plane_tool("plane_list_members", "Who can be assigned in a Plane project.")


@WHOAMI.action()
async def whoami(call: Call) -> Reply:
    found = await ask(call, pb.WhoAmIResponse)
    return {**_member(found.user), "workspace": found.workspace or None, "base_url": found.base_url, "api": found.api}


@LIST_PROJECTS.action(optional=[CURSOR])
async def list_projects(call: Call) -> Reply:
    found = await ask(call, pb.ListProjectsResponse)
    return page(call, [_project(project) for project in found.projects])


@LIST_STATES.action(required=[PROJECT], optional=[CURSOR])
async def list_states(call: Call) -> Reply:
    found = await ask(call, pb.ListStatesResponse)
    return page(call, [{"name": it.name, "group": it.group, "default": it.is_default} for it in found.states])


@LIST_LABELS.action(required=[PROJECT], optional=[CURSOR])
async def list_labels(call: Call) -> Reply:
    found = await ask(call, pb.ListLabelsResponse)
    return page(call, found.labels)


@LIST_MEMBERS.action(required=[PROJECT], optional=[CURSOR])
async def list_members(call: Call) -> Reply:
    found = await ask(call, pb.ListMembersResponse)
    return page(call, [_member(member) for member in found.members])


def _member(member: pb.Member) -> Reply:
    return {"display_name": member.display_name, "email": member.email}


def _project(project: pb.Project) -> Reply:
    row: Reply = {"identifier": project.identifier, "name": project.name}
    if not project.joined:
        row["joined"] = False
    if project.archived:
        row["archived"] = True
    return row
