"""Adding a source's tasks to a plan, under their own ids where that is safe."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace as replace_source

from msgspec.structs import replace

from apm_errors import Notice, again
from apm_task.domain.imports.catching_up import CatchingUp
from apm_task.domain.imports.endings import History, closed_only_there, take_endings
from apm_task.domain.imports.recognising import Identified, identified
from apm_task.domain.imports.restoring import restore, united_headers
from apm_task.domain.imports.source import AGENTPM, SPEC_KIT, Imported, Source, notice_of
from apm_task.domain.plan.field import Kind
from apm_task.domain.plan.limits import check_requirement_texts, check_task_count, check_task_texts
from apm_task.domain.plan.pairing import REQUIREMENT_CLUES, pair_up
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import OPEN, TOP_FIELDS, Status, Task, nodes_of, number_in, with_references

_USABLE_ID = re.compile(r"\w[\w-]{0,63}")
# Ids mean other tasks here than in the source, and a source may have no priorities.
_GIST = [each.name for each in TOP_FIELDS if each.kind not in (Kind.IDS, Kind.TASK_ID) and each.name != "priority"]


def import_sources(
    plan: Plan, sources: Sequence[Source], deleted: Collection[str] = (), history: History = tuple
) -> tuple[Imported, list[Notice]]:
    """`deleted` has the uids of tasks that someone took out of the plan."""
    result = Imported()
    notices: list[Notice] = []
    for source in sources:
        check_task_count(sum(1 for _ in source.nodes))
        before = len(plan.tasks), plan.size - len(plan.tasks)
        notices += source.notices
        if source.format == AGENTPM and not plan.size and not plan.header.requirements:
            notices += restore(plan, source)
            result.kept_ids += [*(node.id for node in source.nodes), *(each.id for each in source.header.requirements)]
        else:
            wanted, found, left_out = _without_deleted(plan, source, deleted)
            addition = _Addition(plan, wanted, found)
            notices += [*left_out, *addition.apply(history), *addition.returns_of(deleted)]
            result.updated_ids += addition.updated_ids
            prefix = f"{source.tag}/" if len(sources) > 1 else ""
            ids = {prefix + old: new for old, new in addition.ids_in_plan()}
            result.id_changes |= {old: new for old, new in ids.items() if old != new}
            result.kept_ids += [old for old, new in ids.items() if old == new]
        tasks, subtasks = len(plan.tasks) - before[0], plan.size - len(plan.tasks) - before[1]
        offered = len(source.tasks), sum(len(task.subtasks) for task in source.tasks)
        result.added = (result.added[0] + tasks, result.added[1] + subtasks)
        result.skipped = (result.skipped[0] + offered[0] - tasks, result.skipped[1] + offered[1] - subtasks)
    return result, notices


def _without_deleted(plan: Plan, source: Source, deleted: Collection[str]) -> tuple[Source, Identified, list[Notice]]:
    """Leave out what was deleted here. A backup is meant to bring it back, as is a list of which nothing is left."""
    found = identified(plan, source)
    held = {node.uid for node in nodes_of(found.tasks) if plan.by_uid(node.uid)}
    gone = [node for node in nodes_of(found.tasks) if node.uid in deleted and node.uid not in held]
    if source.format == AGENTPM or not held or not gone:
        return source, found, []
    uids = {each.uid for node in gone for each in node.with_subtasks()}
    kept = [node for node in nodes_of(found.tasks) if node.uid not in uids]
    names = {node.id for node in nodes_of(found.tasks)} - {node.id for node in kept}

    def pruned(tasks: Sequence[Task], known_as: Sequence[Task]) -> tuple[Task, ...]:
        return tuple(
            replace(
                task,
                dependencies=tuple(name for name in task.dependencies if name not in names),
                subtasks=pruned(task.subtasks, known.subtasks),
            )
            for task, known in zip(tasks, known_as, strict=True)
            if known.uid not in uids
        )

    text = "These were deleted here, so they were not imported again: {}. Undo a deletion to get one back."
    left_out = notice_of("RECORDS_SKIPPED", text, (node.title for node in gone))
    source = replace_source(source, tasks=pruned(source.tasks, found.tasks))
    return source, found._replace(tasks=list(pruned(found.tasks, found.tasks))), left_out


class _Numbers:
    """Hands out ids among the top-level tasks, or among one task's subtasks."""

    def __init__(self, prefix: str, highest: int, taken: set[str], reserved: set[str]) -> None:
        self.highest = highest
        self._prefix, self._used_up_to, self._taken, self._reserved = prefix, highest, taken, reserved

    def keep(self, wanted: str) -> str:
        name, number = self._prefix + wanted, number_in(wanted)
        if not _USABLE_ID.fullmatch(wanted) or 0 < number <= self._used_up_to or name in self._taken:
            return ""
        self.highest = max(self.highest, number)
        self._taken.add(name)
        return name

    def next(self) -> str:
        self.highest += 1
        while (name := f"{self._prefix}{self.highest}") in self._taken or name in self._reserved:
            self.highest += 1
        self._taken.add(name)
        return name


class _Addition:
    def __init__(self, plan: Plan, source: Source, found: Identified) -> None:
        self._plan, self._source = plan, source
        self._tasks, self._absent = found
        self._nodes = list(nodes_of(self._tasks))
        self._known = {node.uid: held for node in self._nodes if (held := plan.by_uid(node.uid))}
        self._again = [node for node in self._nodes if node.uid in self._known]  # as the source has them now
        self._ids = {uid: held.id for uid, held in self._known.items()}  # in the plan, by uid
        self._first_uids = {node.id: node.uid for node in reversed(self._nodes)}
        self._dangling = {name for node in self._nodes for name in node.dependencies} - self._first_uids.keys()
        self._requirement_ids: dict[str, str] = {}
        self._highest_before = plan.counters.task
        self._taken = {node.id for node in nodes_of(plan.tasks)}
        # An id that a dangling edge names is free only if that edge came from this source too.
        self._taken |= {
            name for name in plan.missing_ids if any(each.uid not in self._known for each in plan.dependents(name))
        }
        self._reserved = plan.missing_ids | self._dangling
        # Is the source this very plan, at another time or from another store?
        self._is_copy = source.format == AGENTPM and any(node.uid in self._known for node in source.nodes)
        self.updated_ids: list[str] = []

    def apply(self, history: History) -> list[Notice]:
        plan = self._plan
        self._add_requirements()
        plan.header, differing = united_headers(plan.header, self._source.header)
        highest_subtasks = self._give_ids()
        for task in self._tasks:
            siblings = {each.id: each.uid for each in reversed(task.subtasks)}
            added = [self._new(each, siblings) for each in task.subtasks if each.uid not in self._known]
            if task.uid not in self._known:
                plan.put(replace(self._new(task, {}), subtasks=tuple(added), last_subtask=highest_subtasks[task.uid]))
            elif added:
                parent = plan.top(plan.get(task.uid))
                subtasks = (*parent.subtasks, *added)
                plan.put(replace(parent, subtasks=subtasks, last_subtask=highest_subtasks[parent.uid]))
            for node in task.with_subtasks():
                if node.uid in self._known:
                    self._add_edges_to_new(node, {} if node is task else siblings)
        if self._is_copy:
            copies = [self._new(node, {}) for node in self._nodes if self._known.get(node.uid, node) != node]
            has_new_tasks = self._source.counters.task > self._highest_before
            self.updated_ids = CatchingUp(plan, history).apply(copies, has_new_tasks=has_new_tasks)
        else:
            self.updated_ids = take_endings(plan, self._again, history)
        return self._notices([] if self._known else differing)

    def returns_of(self, deleted: Collection[str]) -> list[Notice]:
        text = "These were deleted here, and are back since the source has them: {}. Cancel them to keep them out."
        back = (node.uid for node in self._nodes if node.uid in deleted and node.uid not in self._known)
        return notice_of("DELETED_TASKS_RETURNED", text, map(self._ids.__getitem__, back))

    def ids_in_plan(self) -> Iterator[tuple[str, str]]:
        """Give each id as the source writes it, with the one that it has in the plan."""
        key = self._source.id_key
        seen: Counter[str] = Counter()
        for node in self._nodes:
            name = json.loads(dict(node.extra)[key]) if key else node.id
            seen[name] += 1
            yield name if seen[name] == 1 else f"{name} ({seen[name]})", self._ids[node.uid]
        yield from self._requirement_ids.items()

    def _add_requirements(self) -> None:
        plan, given = self._plan, self._source.header.requirements
        held, used_up_to = list(plan.header.requirements), plan.counters.requirement
        pairs = pair_up(given, held, REQUIREMENT_CLUES)
        plan.counters = replace(plan.counters, requirement=max(used_up_to, self._source.counters.requirement))
        for position, each in enumerate(given):
            if position not in pairs:
                check_requirement_texts(each)
                is_free = number_in(each.id.removeprefix("R")) > used_up_to and each.id not in self._requirement_ids
                held.append(each if is_free else replace(each, id=plan.next_requirement_id()))
            self._requirement_ids.setdefault(each.id, held[pairs.get(position, -1)].id)
        plan.header = replace(plan.header, requirements=tuple(held))

    def _give_ids(self) -> dict[str, int]:
        """Fill in `_ids`, and give the highest subtask number of each parent, by its uid."""
        plan = self._plan
        self._number(self._tasks, "", _Numbers("", plan.counters.task, self._taken, self._reserved))
        highest: dict[str, int] = {}
        for task in self._tasks:
            parent = plan.top(self._known[task.uid]) if task.uid in self._known else None
            uid, prefix = (parent.uid, f"{parent.id}.") if parent else (task.uid, f"{self._ids[task.uid]}.")
            used_up_to = highest.get(uid, parent.last_subtask if parent else 0)
            numbers = _Numbers(prefix, used_up_to, self._taken, self._reserved)
            self._number(task.subtasks, f"{task.id}.", numbers, task.last_subtask)
            highest[uid] = numbers.highest
        return highest

    def _number(self, tasks: Sequence[Task], prefix: str, numbers: _Numbers, used_in_source: int = 0) -> None:
        new = [task for task in tasks if task.uid not in self._known]
        kept = [numbers.keep(task.id.removeprefix(prefix)) if task.id.startswith(prefix) else "" for task in new]
        numbers.highest = max(numbers.highest, used_in_source)
        for task, name in zip(new, kept, strict=True):
            self._ids[task.uid] = name or numbers.next()

    def _new(self, task: Task, siblings: dict[str, str]) -> Task:
        check_task_texts(task)
        return replace(
            with_references(task, lambda name: self._target(name, siblings)),
            id=self._ids[task.uid],
            dependencies=tuple(dict.fromkeys(self._target(name, siblings) for name in task.dependencies)),
            requirements=tuple(self._requirement_ids.get(name, name) for name in task.requirements),
        )

    def _target(self, name: str, siblings: dict[str, str]) -> str:
        if uid := siblings.get(name) or self._first_uids.get(name):
            return self._ids[uid]
        if uid := self._absent.get(name):
            return self._plan.get(uid).id
        # A dangling edge stays dangling: it must not come to mean one of the plan's own tasks.
        return f"missing-{name}" if name in self._taken or 0 < number_in(name) <= self._highest_before else name

    def _add_edges_to_new(self, node: Task, siblings: dict[str, str]) -> None:
        """A task that was imported before may wait for one that is new. Its other edges are the plan's business."""
        uids = {name: siblings.get(name) or self._first_uids.get(name) for name in node.dependencies}
        if new := {name: self._ids[uid] for name, uid in uids.items() if uid and uid not in self._known}:
            held = self._plan.get(node.uid)
            mended = {each for name in new for each in (name, f"missing-{name}") if each in self._reserved}
            kept = (name for name in held.dependencies if name not in mended)
            self._plan.put(replace(held, dependencies=tuple(dict.fromkeys((*kept, *new.values())))))

    def _remarks(self) -> Iterator[Notice]:
        pairs = zip(self._source.nodes, self._nodes, strict=True)
        added = [(given, self._ids[node.uid]) for given, node in pairs if node.uid not in self._known]
        for code, text, asides in self._source.remarks:
            about = ((name, asides.get(given.uid, asides.get(given.id))) for given, name in added)
            yield from notice_of(code, text, (name + aside for name, aside in about if aside is not None))

    def _notices(self, differing_metadata: list[str]) -> list[Notice]:
        new = [node for node in self._nodes if node.uid not in self._known]
        held = [self._plan.get(node.uid) for node in new]
        held += (each for name in self.updated_ids for each in self._plan.get(name).subtasks)
        closed_over = (self._plan.top(node) for node in held if node.status in OPEN)
        ended = [] if self._is_copy else closed_only_there(self._plan, self._again)
        still_open = {node.uid: self._ids[node.uid] for node in ended}
        changed = (
            self._ids[node.uid]
            for node in self._again
            if node.uid not in still_open and self._differs(node, self._plan.get(node.uid))
        )
        in_source = {node.uid for node in self._nodes}
        differences = notice_of(
            "SOURCE_DIFFERS",
            "These are done or cancelled in the source, but stay open, since they may have been changed here: {}.",
            still_open.values(),
        )
        differences += notice_of(
            "SOURCE_DIFFERS",
            "These were in the plan already and keep its text and status, which differ from the source's: {}.",
            changed,
        ) + notice_of(
            "NOT_IN_SOURCE",
            "These stay, though the source does not have them: {}.",
            (node.id for node in nodes_of(self._plan.tasks) if node.uid not in in_source and self._is_copy),
        )
        exactly = (again("make the plan an exact copy of the source", replace=True),) if self._is_copy else ()
        return [
            *self._remarks(),
            *notice_of(
                "IDS_RENUMBERED",
                "The source gives one id to several tasks: {}. All were kept, and dependencies mean the first.",
                (node.id for node in new if self._first_uids[node.id] != node.uid),
            ),
            *notice_of(
                "OPEN_SUBTASKS",
                "These are done but have open subtasks, which won't be offered as work unless you reopen them: {}.",
                (parent.id for parent in closed_over if parent.status is Status.DONE),
            ),
            *(each._replace(remedies=exactly) for each in differences),
            *notice_of(
                "METADATA_DIFFERS", "The plan keeps its own metadata, not the source's: {}.", differing_metadata
            ),
        ]

    def _differs(self, given: Task, held: Task) -> bool:
        if self._source.format == SPEC_KIT and given.subtasks:  # a phase's details only say where it was found
            given = replace(given, details=held.details)
        if self._is_copy and (given.priority, self._new(given, {}).dependencies) != (held.priority, held.dependencies):
            return True
        return any(getattr(given, name) != getattr(held, name) for name in _GIST)
