"""An item's parent, children and blockers."""

from collections.abc import Sequence
from dataclasses import dataclass

from apm_errors import ApmError, Code
from apm_plane.application.directory import Directory
from apm_plane.domain.errors import PlaneCode, ignoring
from apm_plane.domain.model import Item, ItemRef, NamedItem

_FIELDS = ("sequence_id", "name", "state", "parent")
_MAX_ELSEWHERE = 10  # blockers in other projects take a request each


@dataclass(frozen=True)
class Relatives:
    """Archived items are finished, and are left out."""

    parent: NamedItem | None
    children: Sequence[NamedItem]
    blockers: Sequence[NamedItem]
    unread_blockers: int


async def relatives_of(directory: Directory, named: NamedItem) -> Relatives:
    """Plane finds children only by listing the whole project, which names the parent and most blockers too."""
    item, project = named.item, named.project
    refs: Sequence[ItemRef] = ()
    with ignoring(PlaneCode.PLANE_ROUTE_NOT_FOUND):  # before 1.3
        refs = (await directory.plane.relations(named.ref)).blocked_by
    wanted = {item.parent_id, *(ref.item_id for ref in refs)}
    rows: list[Item] = []
    async for page in directory.plane.item_pages(project.id, _FIELDS):
        rows += [row for row in page if row.id in wanted or row.parent_id == item.id]
    states = await directory.states_by_id(project, {row.state_id for row in rows if row.state_id})
    found = {row.id: NamedItem(row, project, states.get(row.state_id), (), ()) for row in rows}
    blockers = [each for each in found.values() if each.ref in refs]
    elsewhere = [ref for ref in refs if ref.project_id != project.id]
    unread = len(elsewhere[_MAX_ELSEWHERE:])
    for ref in elsewhere[:_MAX_ELSEWHERE]:
        try:
            blockers.append(await directory.plane.item(ref))
        except ApmError as error:
            if error.code not in (PlaneCode.ISSUE_NOT_FOUND, Code.PERMISSION_DENIED):
                raise
            unread += error.code == Code.PERMISSION_DENIED
    children = [each for each in found.values() if each.item.parent_id == item.id]
    return Relatives(found.get(item.parent_id), children, blockers, unread)
