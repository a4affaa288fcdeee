"""Telling which of a source's tasks a plan has already.

Other tools reuse ids, people copy and move their files, and two projects may both begin with "1. Set up the
repository". So `origin` records the list, the id there, and digests of the title and description as they were imported.
"""

import re
from collections import defaultdict
from typing import NamedTuple
from urllib.parse import quote

from msgspec.structs import replace

from apm_task.domain.imports.source import AGENTPM, Source
from apm_task.domain.plan.pairing import Clue, pair_up
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Task, derived_uid

_GUESSED = "?"  # in an origin, it goes before a tag that is only a guess
_ORIGIN = re.compile(r"(?P<tag>[^:]*):(?P<id>.*)#(?P<project>\w+)-(?P<title>\w*)-(?P<description>\w*)", re.DOTALL)


class _Trace(NamedTuple):
    id: str
    title: str
    description: str
    parent: str = ""  # the uid of its parent in the plan
    uid: str = ""


_UNKNOWN_PARENT = "?"
_CLUES: tuple[Clue[_Trace], ...] = (
    lambda each: each.parent != _UNKNOWN_PARENT and (each.id, each.title),
    lambda each: each.parent != _UNKNOWN_PARENT and each.description and (each.id, each.description),
    lambda each: each.description and (each.title, each.description),
    lambda each: (each.parent, each.title),
)


class Identified(NamedTuple):
    tasks: list[Task]  # each with the uid that it has in the plan, or else with one that is free
    absent: dict[str, str]  # uids by source id, of those that came from this list before and are not in it now


def identified(plan: Plan, source: Source) -> Identified:
    if source.format == AGENTPM:
        return Identified(_with_own_uids(plan, source), {})
    tag = (_GUESSED if source.tag_is_guess else "") + quote(source.version_of or source.tag, safe="")
    project, earlier = _earlier_import(plan, source, tag)
    known = _known_uids(source, earlier)
    taken: set[str] = set()

    def identify(task: Task, place: tuple[int, int]) -> Task:
        trace = _trace(task)
        origin = f"{source.format}:{tag}:{task.id}#{project}-{trace.title}-{trace.description}"
        # The uid is derived, so that two clones that import one file get the same tasks.
        uid = known.get(place) or _free_uid(plan, derived_uid(origin), taken)
        subtasks = tuple(identify(each, (place[0], index)) for index, each in enumerate(task.subtasks))
        return replace(task, uid=uid, origin=origin, subtasks=subtasks)

    present = set(known.values())
    absent = {each.id: each.uid for each in reversed(earlier) if each.uid not in present}
    return Identified([identify(task, (index, -1)) for index, task in enumerate(source.tasks)], absent)


def _digest(text: str) -> str:
    return derived_uid(" ".join(text.casefold().split()))[:6] if text.strip() else ""


def _trace(task: Task, parent: str = "") -> _Trace:
    return _Trace(task.id, _digest(task.title), _digest(task.description), parent)


def _earlier_import(plan: Plan, source: Source, tag: str) -> tuple[str, list[_Trace]]:
    """Give the key of the source's project, and what the plan has from it."""
    prefix = f"{source.format}:"
    projects = defaultdict(list)
    for task in plan.tasks:
        for node in task.with_subtasks():
            found = node.origin.startswith(prefix) and _ORIGIN.fullmatch(node.origin, len(prefix))
            if found and (found["tag"] == tag or found["tag"].startswith(_GUESSED) != source.tag_is_guess):
                parent = "" if node is task else task.uid
                trace = _Trace(found["id"], found["title"], found["description"], parent, node.uid)
                projects[found["project"]].append(trace)
    traces = [_trace(node) for node in source.nodes]
    texts = {each[:3] for each in traces}
    shared = {key: sum(each[:3] in texts for each in earlier) for key, earlier in projects.items()}
    own = derived_uid(source.location or "".join(each.title for each in traces))[:6]
    # A file from elsewhere is a copy of one imported before if most of its tasks are the same.
    copies = [key for key, earlier in projects.items() if 2 * shared[key] > min(len(earlier), len(traces))]
    project = max(copies, key=lambda key: (shared[key], key == own), default=own)
    earlier = projects.get(project, [])
    # Even a tool that never reuses an id starts again at 1 in a new database.
    is_same_list = source.reuses_ids or {each[:2] for each in earlier} & {each[:2] for each in traces}
    return project, earlier if is_same_list else []


def _known_uids(source: Source, earlier: list[_Trace]) -> dict[tuple[int, int], str]:
    """Give uids by the position of the task and of the subtask, which is -1 for the task itself."""
    clues = _CLUES if source.reuses_ids else (lambda each: each.id,)
    pairs = pair_up([_trace(task) for task in source.tasks], earlier, clues)
    known = {(index, -1): earlier[position].uid for index, position in pairs.items()}
    paired = set(known.values())
    left = [each for each in earlier if each.uid not in paired]
    subtasks = {
        (index, inner): _trace(subtask, known.get((index, -1), _UNKNOWN_PARENT))
        for index, task in enumerate(source.tasks if left else ())
        for inner, subtask in enumerate(task.subtasks)
    }
    places = list(subtasks)
    return known | {places[one]: left[other].uid for one, other in pair_up([*subtasks.values()], left, clues).items()}


def _with_own_uids(plan: Plan, source: Source) -> list[Task]:
    nodes = list(source.nodes)
    shared = [node for node in nodes if plan.by_uid(node.uid)]
    # A uid that was derived from the id and title may be the same in an unrelated plan.
    is_same_plan = 2 * len(shared) > min(len(nodes), plan.size) or any(
        node.uid != derived_uid(node.id, node.title) for node in shared
    )
    taken: set[str] = set()

    def identify(task: Task) -> Task:
        given_before = plan.by_uid(derived_uid(task.uid))
        uid = (given_before or task).uid if is_same_plan else _free_uid(plan, task.uid, taken)
        return replace(task, uid=uid, subtasks=tuple(map(identify, task.subtasks)))

    return list(map(identify, source.tasks)) if shared else list(source.tasks)


def _free_uid(plan: Plan, wanted: str, taken: set[str]) -> str:
    uid = wanted
    while uid in taken or plan.by_uid(uid):
        uid = derived_uid(uid, str(len(taken))) if uid in taken else derived_uid(uid)
    taken.add(uid)
    return uid
