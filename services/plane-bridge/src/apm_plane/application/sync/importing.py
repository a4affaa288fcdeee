"""Makes linked tasks of an item, its children and its blockers."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from apm_errors import ApmError, Code
from apm_plane.application.reading import find_item
from apm_plane.application.sync.context import Ports, Scope
from apm_plane.application.sync.matching import ITEM_FIELDS
from apm_plane.application.sync.syncing import Outcome, synchronise
from apm_plane.domain.errors import NO_ACCESS, PlaneCode, ignoring
from apm_plane.domain.keys import Key
from apm_plane.domain.model import SOURCE, Item, ItemRef, Project, Relations
from apm_plane.domain.sync.edges import NO_EDGES
from apm_plane.domain.sync.fields import FIELDS, TWO_WAY, Pair
from apm_plane.domain.sync.report import Change
from apm_plane.domain.sync.tasks import Task

MAX_ITEMS = 200


async def import_item(ports: Ports, target: Key | ItemRef) -> Outcome:
    """Repeating it adds only what is new."""
    root = await find_item(ports.directory, target)
    tasks = {task.uid: task for task in await ports.plan.read(missing_ok=True)}
    family = _Family(ports, tasks)
    await family.gather(root.project, root.item)
    new = [item for item in family.members.values() if item.id not in family.tasks]
    tops = {item.id: family.top_of(item) for item in new}
    drafts = [await family.draft(item, tops[item.id]) for item in sorted(new, key=lambda it: tops[it.id] != it.id)]
    added = await ports.plan.add(drafts) if drafts else []
    uids = {item_id: task.uid for item_id, task in family.tasks.items()}
    uids |= {draft.uid: uid for draft, uid in zip(drafts, added, strict=True)}
    scope = Scope(
        root.project.id,
        [uids[item_id] for item_id in family.members],
        with_subtasks=False,
        is_import=True,
        imported=set(added),
        known_relations=family.relations,
    )
    outcome = await synchronise(ports, scope)  # which adds the dependencies, and keeps cycles out
    outcome.report.from_plane[:0] = [Change(uid, "create") for uid in added]
    return outcome._replace(subject=uids[root.item.id])


class _Family:
    def __init__(self, ports: Ports, tasks: Mapping[str, Task]) -> None:
        self.members: dict[str, Item] = {}
        self.tasks = {task.link.item_id: task for task in tasks.values() if task.link}  # by item
        self.relations: dict[tuple[str, datetime], Relations] = {}
        self._ports, self._plan = ports, tasks
        self._projects: dict[str, Project] = {}
        self._tried: set[str] = set()  # the projects of blockers, which may be closed to us
        self._items: dict[str, Item] = {}
        self._children = defaultdict[str, list[Item]](list)

    async def gather(self, project: Project, root: Item) -> None:
        """Follow children and blockers. A blocker that is finished, or that the plan has, leads no further."""
        await self._list(project)
        waiting, followed = deque([root]), {root.id}
        self._admit(root)
        while waiting:
            item = waiting.popleft()
            done = len(followed) - len(waiting)
            self._ports.progress(1, f"Reading children and blockers: {done:,} of {len(followed):,}")
            children, blockers = self._children[item.id], await self._blockers(item)
            for each in (*children, *blockers):
                self._admit(each)
            leading = [each for each in blockers if each.id not in self.tasks and not await self._is_finished(each)]
            for each in (*children, *leading):
                if each.id not in followed:
                    followed.add(each.id)
                    waiting.append(each)

    def top_of(self, item: Item) -> str:
        """Give the id of its highest ancestor in the plan, or its own. Plane lets parents go round in a circle."""
        line = [item.id]
        while line[-1] not in self.tasks and (parent_id := self._items[line[-1]].parent_id):
            if parent_id in line:
                return next(each for each in self.members if each in line[line.index(parent_id) :])
            if parent_id not in self.members and parent_id not in self.tasks:
                break
            line.append(parent_id)
        return line[-1]

    async def draft(self, item: Item, top_id: str) -> Task:
        project, parent, parent_id = self._projects[item.project_id], "", top_id if top_id != item.id else ""
        if above := self.tasks.get(parent_id):
            above = self._plan.get(above.parent, above)
            parent, parent_id = above.uid, above.link.item_id if above.link else ""
        task = Task("", item.id, "", parent=parent or parent_id, link=self._ports.link_to(project, item))
        pair = Pair(task, item, parent_id).after_taking(TWO_WAY, await self._ports.lookups(project, item, FIELDS))
        if pair.task.status == "deferred":  # new items start in the backlog, and whoever imports one wants it done
            pair = replace(pair, task=replace(pair.task, status="pending"))
        return pair.task.with_baselines(pair.now).with_edges(NO_EDGES)

    def _admit(self, item: Item) -> None:
        self.members.setdefault(item.id, item)
        self._items.setdefault(item.id, item)
        made_for = self._plan.get(item.external_id) if item.external_source == SOURCE else None
        if made_for and item.id not in self.tasks:  # the sync links the two, or reports a duplicate
            self.tasks[item.id] = made_for
        if len(self.members.keys() - self.tasks.keys()) > MAX_ITEMS:
            message = f"That item brings over {MAX_ITEMS} children and blockers. Import its children one by one."
            raise ApmError(Code.LIMIT_EXCEEDED, message, limit=MAX_ITEMS)

    async def _blockers(self, item: Item) -> list[Item]:
        relations = Relations((), (), ())
        with ignoring(PlaneCode.PLANE_ROUTE_NOT_FOUND):
            relations = self.relations[item.id, item.updated_at] = await self._ports.directory.plane.relations(item.ref)
        for project_id in {ref.project_id for ref in relations.blocked_by} - self._tried - self._projects.keys():
            self._tried.add(project_id)
            with ignoring(*NO_ACCESS):
                await self._list(await self._ports.directory.project(project_id))
        found = [self._items[ref.item_id] for ref in relations.blocked_by if ref.item_id in self._items]
        return sorted(found, key=lambda each: each.number)

    async def _list(self, project: Project) -> None:
        self._projects[project.id] = project
        async for page in self._ports.directory.plane.item_pages(project.id, ITEM_FIELDS):
            for item in page:
                self._items[item.id] = item
                self._children[item.parent_id].append(item)

    async def _is_finished(self, item: Item) -> bool:
        lookups = await self._ports.lookups(self._projects[item.project_id], item, ["status"])
        return lookups.states.status_of(item.state_id) in ("done", "cancelled")
