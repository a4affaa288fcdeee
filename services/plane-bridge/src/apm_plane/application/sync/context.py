"""What the steps of one sync share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from apm_errors import ApmError, Code, listing, remedy
from apm_plane.application.directory import Directory
from apm_plane.application.sync.ports import Journal, Plan, Progress
from apm_plane.application.sync.unit_of_work import UnitOfWork
from apm_plane.application.views import people_names
from apm_plane.domain.errors import PlaneCode
from apm_plane.domain.model import Item, Project, Relations
from apm_plane.domain.sync.edges import Freshness
from apm_plane.domain.sync.fields import Lookups, Pair, Side
from apm_plane.domain.sync.report import Report
from apm_plane.domain.sync.rules import Rule, Rules
from apm_plane.domain.sync.states import SETTING, StateMap
from apm_plane.domain.sync.tasks import Link, Task
from apm_text import shorten


@dataclass(frozen=True)
class Ports:
    """The plan and the Plane workspace that one call works with."""

    plan: Plan
    directory: Directory
    journal: Journal | None  # a preview has none
    state_names: Mapping[str, str]  # by status
    progress: Progress

    def link_to(self, project: Project, item: Item) -> Link:
        key, plane = project.key_of(item), self.directory.plane
        return Link(plane.slug, project.id, item.id, key, plane.item_url(key))

    async def rules(self) -> Rules:
        return Rules(await self.plan.rules(), self.directory.plane.slug)

    async def is_in_groups(self, rule: Rule, item: Item) -> bool:
        groups = [await self.directory.group_item_ids(rule.project_id, *each) for each in rule.groups.items()]
        return all(item.id in each for each in groups)

    async def lookups(self, project: Project, item: Item, fields: Collection[str]) -> Lookups:
        """Ask Plane only for what these fields need."""
        html = [item.description_html] if "description" in fields else []
        people = await people_names(self.directory, project, (), html)
        return Lookups(await self._states(project, item), people) if "status" in fields else Lookups(people=people)

    async def status_of(self, project: Project, item: Item) -> str:
        return (await self._states(project, item)).status_of(item.state_id)

    async def _states(self, project: Project, item: Item) -> StateMap:
        await self.directory.states_by_id(project, [item.state_id] if item.state_id else [])  # it may be a new one
        try:
            chosen = {status: await self.directory.state(project, name) for status, name in self.state_names.items()}
        except ApmError as error:
            if error.code not in (PlaneCode.STATE_NOT_FOUND, PlaneCode.AMBIGUOUS_NAME):
                raise
            raise ApmError(Code.NOT_CONFIGURED, f"Check {SETTING}. {error.message}", **error.details) from None
        return StateMap(await self.directory.states(project), chosen)


@dataclass(frozen=True)
class Scope:
    """What to sync."""

    project: str = ""  # where new items go; by default, where earlier ones went
    ids: Sequence[str] = ()  # by default, every task
    with_subtasks: bool = True
    full: bool = False  # read the blockers even of items that seem unchanged
    audited: Sequence[str] = ()  # read the blockers of one of these items too, if there is a request to spare
    keep: Mapping[str, Side] = field(default_factory=dict)  # by field, the side that wins a conflict
    is_import: bool = False  # send only the external ids
    imported: Collection[str] = ()  # the uids of the tasks that the import made
    known_relations: Mapping[tuple[str, datetime], Relations] = field(default_factory=dict)  # by id and `updated_at`

    # A refresh is of the first of `ids` and its family, with no list of items. It reads, or it also sends progress.
    refresh: Literal["", "read", "send"] = ""
    is_just_claimed: bool = False

    @property
    def is_whole(self) -> bool:
        return not self.ids

    def sends(self, what: str) -> bool:
        """`what` is a field, "dependencies", "comments", or "items" for new ones."""
        if self.refresh:
            return self.refresh == "send" and what in ("status", "comments")
        return not self.is_import

    def uids(self, tasks: Mapping[str, Task]) -> set[str]:
        named = {find_task(tasks, each).uid for each in self.ids} or set(tasks)
        return named | {uid for uid, task in tasks.items() if self.with_subtasks and task.parent in named}


@dataclass
class SyncContext:
    """One pass over the plan."""

    ports: Ports
    scope: Scope
    uow: UnitOfWork
    report: Report
    wanted: set[str]  # the uids in scope
    rules: Rules
    target: Project | None = None  # for new items
    projects: dict[str, Project] = field(default_factory=dict)
    items: dict[str, Item] = field(default_factory=dict)  # all that Plane listed, linked or not
    linked: dict[str, str] = field(default_factory=dict)  # the uid of the one task of each of those that has one
    stale: set[str] = field(default_factory=set)  # those that have moved since their links last saw them, or may have
    regrouped: set[str] = field(default_factory=set)  # those of the followed modules that have changed
    has_relations: bool = True
    has_spare: bool = True  # whether the one request that an idle sync may make besides its lists is unspent
    blocker_projects: dict[str, str] = field(default_factory=dict)  # by item, for the blockers that were read

    @property
    def is_preview(self) -> bool:
        return self.ports.journal is None

    def is_doubted(self, uid: str) -> bool:
        """Say whether to read all about its item, even if that has not moved."""
        return (self.scope.full and uid in self.wanted) or (self.scope.refresh == "read" and uid == self.scope.ids[0])

    def needs_item(self, task: Task) -> bool:
        """A task that was unlinked gets a new item only when it is named."""
        if task.link or task.uid not in self.wanted or not self.scope.sends("items"):
            return False
        return task.uid not in self.rules.unlinked_uids or not {task.id, task.uid}.isdisjoint(self.scope.ids)

    def task_of(self, item_id: str) -> Task:
        return self.uow.tasks[self.linked[item_id]]

    def mark(self, item_id: str, freshness: Freshness, as_of: datetime) -> None:
        task = self.task_of(item_id)
        self.uow.put(task.with_edges(task.edges.marked(freshness, as_of)))

    def key_of(self, item_id: str) -> str:
        item = self.items[item_id]
        if not item.number:  # a preview's new item has none
            return f"the item of task {self.task_of(item_id).id}"
        return self.projects[item.project_id].key_of(item)

    def is_within(self, item_id: str, ancestor_id: str) -> bool:
        seen = set[str]()
        while item_id in self.items and item_id not in seen:
            seen.add(item_id)
            item_id = self.items[item_id].parent_id
        return ancestor_id in seen

    def prerequisites(self, task: Task) -> set[str]:
        """Give the items of the task's dependencies."""
        links = (self.uow.tasks[uid].link for uid in task.dependencies)
        return {link.item_id for link in links if link}

    def pair(self, task: Task, item: Item) -> Pair:
        if not task.parent:
            return Pair(task, item)
        link = self.uow.tasks[task.parent].link
        is_usable = link and link.item_id in self.linked and link.project_id == item.project_id
        return Pair(task, item, link.item_id if link and is_usable else None)


def find_task(tasks: Mapping[str, Task], name: str) -> Task:
    """Find a task by its uid or display id."""
    if name in tasks:
        return tasks[name]
    found = [task for task in tasks.values() if task.id == name]
    if len(found) > 1:
        message = f"{len(found)} tasks have the id {name}."
        raise ApmError(Code.AMBIGUOUS_ID, message, remedy("fix", "renumber them"), id=name)
    if not found:
        known = listing(task.id for task in tasks.values()) or "none"
        raise ApmError(Code.TASK_NOT_FOUND, f"There is no task {shorten(name, 100)!r}. The plan has {known}.")
    return found[0]
