"""Reads the blockers of the items that may have new ones, and brings the differences into the plan."""

from collections import defaultdict
from dataclasses import replace

from apm_errors import ApmError
from apm_plane.application.sync.context import Round
from apm_plane.domain.errors import PlaneCode
from apm_plane.domain.model import Item, ItemRef, Relations
from apm_plane.domain.sync import report
from apm_plane.domain.sync.completions import unposted
from apm_plane.domain.sync.edges import Edges
from apm_plane.domain.sync.graph import Graph
from apm_plane.domain.sync.report import Change

_MOST_IN_DOUBT = 5


async def take_blockers(sync: Round) -> None:
    try:
        just_read = await _read(sync)
    except ApmError as error:
        if error.code != PlaneCode.PLANE_ROUTE_NOT_FOUND:
            raise
        do_without_relations(sync)
        return
    wanted = [item_id for item_id, uid in sync.linked.items() if uid in sync.wanted]
    for item_id in wanted:  # all removals come first, since an edge may have been turned round
        _remove(sync, item_id)
    graph = Graph(sync.ledger.tasks)
    for item_id in wanted:
        _add(sync, item_id, graph, just_read)


def do_without_relations(sync: Round) -> None:
    sync.has_relations = False
    sync.report.warn(report.relations_unsupported())


async def _read(sync: Round) -> set[str]:
    """Give the blockers that were seen."""
    stale, seen = _stale(sync), set[str]()
    blocks = defaultdict[str, set[str]](set)
    for item_id in sync.linked if stale else ():
        for blocker in Edges.of(sync.task_of(item_id)).blockers:
            blocks[blocker].add(item_id)
    for done, item in enumerate(stale):
        sync.sides.progress(2 + 28 * done / len(stale), f"Reading blockers: {done + 1:,} of {len(stale):,}")
        relations = sync.scope.known_relations.get((item.id, item.updated_at))
        if relations is None:
            relations = await sync.sides.directory.plane.relations(ItemRef(item.project_id, item.id))
            sync.report.requests += 1
        _record(sync, item, relations, blocks)
        seen |= {ref.item_id for ref in relations.blocked_by}
        await sync.ledger.save_if_due()
    return seen


def _stale(sync: Round) -> list[Item]:
    """Items out of scope count too: a relation moves `updated_at` only at the end where it was made."""
    stale, in_doubt = [], []
    for item_id, uid in sync.linked.items():
        item, edges = sync.items[item_id], Edges.of(sync.ledger.tasks[uid])
        if (sync.scope.full and uid in sync.wanted) or item_id in sync.scope.audited:
            stale.append(item)
        elif edges.is_echo(item.updated_at):
            in_doubt.append(item)
        elif not edges.is_current(item.updated_at):
            stale.append(item)
    if len(in_doubt) > _MOST_IN_DOUBT:  # an interrupted sync did not get to its last look
        for item in in_doubt:
            task = sync.task_of(item.id)
            sync.ledger.put(Edges.of(task).read_at(item.updated_at).kept_in(task))
        return stale
    # What is probably the echo of our own write is checked when there is a request to spare.
    is_busy = any(unposted(sync.ledger.tasks[uid]) for uid in sync.linked.values() if uid in sync.wanted)
    return stale if is_busy else stale + in_doubt[:1]


def _record(sync: Round, item: Item, relations: Relations, blocks: defaultdict[str, set[str]]) -> None:
    task = sync.task_of(item.id)
    edges, blockers = Edges.of(task), frozenset(ref.item_id for ref in relations.blocked_by)
    for blocker in edges.blockers ^ blockers:
        blocks[blocker] ^= {item.id}
    sync.ledger.put(replace(edges, blockers=blockers).read_at(item.updated_at).kept_in(task))
    blocked = {ref.item_id for ref in relations.blocking if ref.item_id in sync.linked}
    for other_id in blocks[item.id] ^ blocked:
        other = sync.task_of(other_id)
        edges = Edges.of(other)
        sync.ledger.put(replace(edges, blockers=edges.blockers ^ {item.id}).kept_in(other))
    blocks[item.id] = blocked


def _remove(sync: Round, item_id: str) -> None:
    task = sync.task_of(item_id)
    removed = sorted(Edges.of(task).to_remove(sync.prerequisites(task), sync.linked), key=sync.key_of)
    uids = {sync.linked[each] for each in removed}
    changes = [Change(task.uid, "undepend", before=sync.task_of(each).id) for each in removed]
    sync.ledger.put(replace(task, dependencies=tuple(uid for uid in task.dependencies if uid not in uids)), *changes)


def _add(sync: Round, item_id: str, graph: Graph, just_read: set[str]) -> None:
    task = sync.task_of(item_id)
    edges, changes = Edges.of(task), []
    for blocker_id in sorted(edges.to_add(sync.prerequisites(task))):
        if blocker_id in sync.linked:
            blocker = sync.task_of(blocker_id)
            if cycle := graph.add_unless_cycle(task.uid, blocker.uid):
                sync.report.warn(report.cycle_in_plane(task, blocker, cycle))
            else:
                task = replace(task, dependencies=(*task.dependencies, blocker.uid))
                changes.append(Change(task.uid, "depend", after=blocker.id))
        elif blocker_id in sync.items:
            sync.report.warn(report.blocker_not_linked(task, sync.key_of(blocker_id)))
        elif blocker_id in just_read:
            sync.report.warn(report.blocker_not_linked(task, "an item that is archived or in another project"))
    edges = edges.settled(sync.prerequisites(task))
    sync.ledger.put(edges.kept_in(task), *changes)
    unlinked = {each for each in edges.dropped if each not in sync.linked}
    for ids, notice in (
        (edges.dropped - unlinked, report.relation_remains),
        (unlinked, report.relation_outlives_link),
        (edges.refused, report.relation_refused),
    ):
        for key in sorted(sync.key_of(each) for each in ids if each in sync.items):
            sync.report.warn(notice(task, key))
