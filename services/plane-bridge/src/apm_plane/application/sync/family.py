"""Finds the children and blockers that come with an item, and where each belongs in the plan."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from datetime import datetime

from apm_errors import ApmError, Code, Notice
from apm_plane.application.sync.context import Ports
from apm_plane.application.sync.facts import is_a_guests, is_for_agents
from apm_plane.application.sync.matching import ITEM_FIELDS
from apm_plane.domain.errors import NO_ACCESS, PlaneCode, ignoring
from apm_plane.domain.model import SOURCE, Item, ItemRef, Project, Relations
from apm_plane.domain.sync import notices
from apm_plane.domain.sync.rules import Rules, derived_uid, uid_for
from apm_plane.domain.sync.tasks import CLOSED, Task

MAX_ITEMS = 200
_HAD_A_TASK = "since each had a task that was deleted or unlinked, or has one in another clone"
_A_GUESTS = "since a guest made each, and only members give agents work"


class Family:
    def __init__(
        self, ports: Ports, tasks: Sequence[Task], rules: Rules, *, is_named: bool, is_new_rule: bool = False
    ) -> None:
        """`is_named` if a person named the item that this starts from, and no rule found it."""
        self.members: dict[str, Item] = {}
        self.asked_for: set[str] = set()
        self.relations: dict[tuple[str, datetime], Relations] = {}
        self.projects: dict[str, Project] = {}
        self.rules, self.is_named, self._is_new_rule = rules, is_named, is_new_rule
        self._ports, self._plan = ports, {task.uid: task for task in tasks}
        self._tasks = {task.link.item_id: task for task in tasks if task.link}  # by item
        self._tried: set[str] = set()  # the projects of blockers, which may be closed to us
        self._items: dict[str, Item] = {}
        self._children = defaultdict[str, list[Item]](list)
        self._blockers: dict[str, list[Item]] = {}
        self._left_out: dict[str, str] = {}  # the cause, by item

    async def items_of(self, project: Project) -> list[Item]:
        if project.id not in self.projects:
            self.projects[project.id] = project
            async for page in self._ports.directory.plane.item_pages(project.id, ITEM_FIELDS):
                for item in page:
                    self._items[item.id] = item
                    self._children[item.parent_id].append(item)
        return [item for item in self._items.values() if item.project_id == project.id]

    async def gather(self, root: Item, *, is_asked_for: bool) -> None:
        """Follow children and blockers. If they are too many, nothing is taken."""
        self._items.setdefault(root.id, root)
        if not self.is_named and not await self._may_take(root, is_first_time=False):
            return
        found, waiting = {root.id: root}, deque([root])
        followed = {root.id}
        while waiting:
            item = waiting.popleft()
            self._ports.progress(
                1, f"Reading children and blockers: {len(followed) - len(waiting):,} of {len(followed):,}"
            )
            # Around a new item, one that had a task may be from another clone's import, and is taken. Around a task of
            # ours, it was removed from this plan, and stays out.
            is_first_time = self.is_named and item.id not in self._tasks
            is_ours = (self.is_named and item is root) or await is_for_agents(self._ports, self.rules, item)
            children, blockers = self._children[item.id], await self._read_blockers(item)
            for each in (*children, *blockers) if is_ours else ():
                if not await self._may_take(each, is_first_time=is_first_time):
                    continue
                found.setdefault(each.id, each)
                leads_on = each in children or not (each.id in self._tasks or await self.is_finished(each))
                if leads_on and each.id not in followed:
                    followed.add(each.id)
                    waiting.append(each)
            if len(found.keys() - self._tasks.keys()) > MAX_ITEMS:
                message = f"{self.key_of(root)} brings over {MAX_ITEMS} children and blockers. Import them one by one."
                raise ApmError(Code.LIMIT_EXCEEDED, message, limit=MAX_ITEMS)
        self.members |= found
        self.asked_for |= {root.id} if is_asked_for else set()

    def new_items(self) -> list[Item]:
        """Of two items with one task's uid, the sync reports the second as a duplicate."""
        by_uid = {self.uid_of(item): item for item in reversed(self.members.values())}
        return [it for it in self.members.values() if (uid := self.uid_of(it)) not in self._plan and by_uid[uid] is it]

    def is_handed_over(self, item_id: str) -> bool:
        """Say whether agents should have an item that is started, and so nobody else is likely to be at work on it.

        One that had an assignee before any rule took it may be that person's own work. One with our external id may be
        the work of another clone's agent.
        """
        item = self.members[item_id]
        may_be_in_hand = item.external_source == SOURCE or (self._is_new_rule and item.assignee_ids)
        return item_id in self.asked_for and not may_be_in_hand

    def unlinked(self) -> list[tuple[Task, Item]]:
        """Give the tasks that were imported from these very items, and then unlinked."""
        pairs = ((self._plan.get(self.uid_of(item)), item) for item in self.members.values())
        return [(task, item) for task, item in pairs if task and not task.link and task.uid != item.external_id]

    def uid_of(self, item: Item) -> str:
        if task := self._tasks.get(item.id):
            return task.uid
        if item.external_source == SOURCE and item.external_id in self._plan:  # the sync links the two
            return item.external_id
        holder = self._plan.get(uid := uid_for(item))
        return derived_uid(item.id, holder.link.item_id) if holder and holder.link else uid

    async def place_of(self, item: Item) -> tuple[str, str]:
        """Give the uid and the item of the task to put it under, if there is one that would not bury it."""
        if (top_id := self._top_of(item)) == item.id:
            return "", ""
        if (above := self._tasks.get(top_id)) is None:
            return self.uid_of(self._items[top_id]), top_id
        above = self._plan.get(above.parent, above)
        is_a_persons = above.link and above.link.assigned_to and not above.is_epic
        if (above.status in (*CLOSED, "review") or is_a_persons) and not await self.is_finished(item):
            return "", ""
        return above.uid, above.link.item_id if above.link else ""

    async def open_blockers(self, item: Item) -> tuple[str, ...]:
        return tuple([self.key_of(it) for it in self._blockers.get(item.id, ()) if not await self.is_finished(it)])

    async def is_finished(self, item: Item) -> bool:
        return await self._ports.status_of(self.projects[item.project_id], item) in CLOSED

    def key_of(self, item: Item) -> str:
        return self.projects[item.project_id].key_of(item)

    def warnings(self) -> Iterator[Notice]:
        for cause, code in ((_HAD_A_TASK, "ITEMS_LEFT_OUT"), (_A_GUESTS, "GUEST_IGNORED")):
            ids = [each for each, why in self._left_out.items() if why == cause and each not in self.members]
            if ids:
                yield notices.left_out([self.key_of(self._items[each]) for each in ids], cause, code)

    async def _may_take(self, item: Item, *, is_first_time: bool) -> bool:
        if item.id in self._tasks or (item.external_source == SOURCE and item.external_id in self._plan):
            return True
        if self.rules.had_a_task(item) and not is_first_time:
            self._left_out[item.id] = _HAD_A_TASK
        elif await is_a_guests(self._ports, item):
            self._left_out[item.id] = _A_GUESTS
        else:
            return True
        return False

    def _top_of(self, item: Item) -> str:
        """Give the id of its highest ancestor in the plan, or its own. Plane lets parents go round in a circle."""
        line = [item.id]
        while line[-1] not in self._tasks and (parent_id := self._items[line[-1]].parent_id):
            if parent_id in line:
                return next(each for each in self.members if each in line[line.index(parent_id) :])
            if parent_id not in self.members and parent_id not in self._tasks:
                break
            line.append(parent_id)
        return line[-1]

    async def _read_blockers(self, item: Item) -> list[Item]:
        if item.id not in self._blockers:
            refs = await self._blocker_refs(item)
            for project_id in {ref.project_id for ref in refs} - self._tried - self.projects.keys():
                self._tried.add(project_id)
                with ignoring(*NO_ACCESS):
                    await self.items_of(await self._ports.directory.project(project_id))
            found = [self._items[ref.item_id] for ref in refs if ref.item_id in self._items]
            self._blockers[item.id] = sorted(found, key=lambda each: each.number)
        return self._blockers[item.id]

    async def _blocker_refs(self, item: Item) -> Sequence[ItemRef]:
        """A rule runs just after a sync, so the links know."""
        if not self.is_named and (task := self._tasks.get(item.id)) and task.link:
            return [ItemRef(each.project_id, item_id) for item_id, each in task.link.outsiders.items() if each.key]
        with ignoring(PlaneCode.PLANE_ROUTE_NOT_FOUND):
            relations = self.relations[item.id, item.updated_at] = await self._ports.directory.plane.relations(item.ref)
            return relations.blocked_by
        return ()
