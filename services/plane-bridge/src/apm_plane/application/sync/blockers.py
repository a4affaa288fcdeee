"""Reads the blockers of the items that may have new ones, and brings the differences into the plan."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from apm_errors import ApmError
from apm_plane.application.sync.context import SyncContext
from apm_plane.application.sync.journal import comments_of, item_of
from apm_plane.domain.errors import PlaneCode
from apm_plane.domain.model import Item, Relations
from apm_plane.domain.sync import notices
from apm_plane.domain.sync.edges import FIELD, NO_EDGES, Edges, Freshness
from apm_plane.domain.sync.graph import Graph
from apm_plane.domain.sync.report import Change, Conflict
from apm_plane.domain.sync.tasks import Task

_MAX_IN_DOUBT = 5  # if more items have moved only just after our writes, they are left to `rechecking`


async def take_blockers(sync: SyncContext, to_read: Sequence[Item]) -> None:
    await read_blockers(sync, to_read, (2, 30))
    if not sync.has_relations:
        return
    wanted = [item_id for item_id, uid in sync.linked.items() if uid in sync.wanted]
    for item_id in wanted:  # all removals come first, since an edge may have been turned round
        _remove(sync, item_id)
        await _unrelate(sync, item_id)
    graph = Graph(sync.uow.tasks)
    for item_id in wanted:
        _add(sync, item_id, graph)


def do_without_relations(sync: SyncContext) -> None:
    sync.has_relations = False
    sync.uow.mark_checked(map(item_of, sync.uow.unchecked))
    sync.report.warn(notices.relations_unsupported())


async def read_blockers(sync: SyncContext, items: Sequence[Item], percents: tuple[int, int]) -> None:
    """Record them in the baselines. Progress goes from one percent to the other."""
    start, end = percents
    blocks, refusals = defaultdict[str, set[str]](set), list[tuple[str, str]]()
    for item_id in sync.linked if items else ():
        edges = sync.task_of(item_id).edges
        refusals += [(item_id, blocker) for blocker in edges.refused]
        for blocker in edges.blockers:
            blocks[blocker].add(item_id)
    for done, item in enumerate(items):
        sync.ports.progress(
            start + (end - start) * done / len(items), f"Reading blockers: {done + 1:,} of {len(items):,}"
        )
        relations = sync.scope.known_relations.get((item.id, item.updated_at))
        if relations is None:
            try:
                relations = await sync.ports.directory.plane.relations(item.ref)
            except ApmError as error:
                if error.code != PlaneCode.PLANE_ROUTE_NOT_FOUND:
                    raise
                do_without_relations(sync)
                break
            sync.report.requests += 1
        _record(sync, item, relations, blocks)
        _lift_refusals(sync, item, relations, refusals)
        sync.blocker_projects |= {ref.item_id: ref.project_id for ref in (item.ref, *relations.blocked_by)}
        await sync.uow.save_if_due()


async def stale_items(sync: SyncContext) -> list[Item]:
    """Give those whose blockers are to be read.

    Items out of scope count too: a relation moves `updated_at` only at the end where it was made.
    """
    stale, in_doubt, waiting = [], [], []
    for item_id, uid in sync.linked.items():
        item, edges = sync.items[item_id], sync.uow.tasks[uid].edges
        if sync.scope.refresh and uid not in sync.wanted:
            continue
        if sync.is_doubted(uid):
            stale.append(item)
        elif edges.is_echo(item.updated_at) and item_id in sync.uow.unchecked:  # it has its turn to come
            waiting.append(item)
        elif edges.is_echo(item.updated_at):
            in_doubt.append(item)
        elif not edges.is_current(item.updated_at):
            stale.append(item)
    if len(in_doubt) <= _MAX_IN_DOUBT:
        stale, in_doubt = stale + in_doubt, []
    await sync.uow.mark_echoed([item.id for item in in_doubt])  # an interrupted sync did not get to its last look
    # Their comments may have been read before our latest write.
    await sync.uow.mark_unchecked(
        [it for it in (comments_of(each.id) for each in waiting) if it not in sync.uow.unchecked]
    )
    for item in (*in_doubt, *waiting):
        sync.mark(item.id, Freshness.READ, item.updated_at)
    return stale


def _record(sync: SyncContext, item: Item, relations: Relations, blocks: defaultdict[str, set[str]]) -> None:
    """Bring both ends of its edges up to date. `blocks` has the linked items that each item is known to block."""
    edges = NO_EDGES
    if item.id in sync.linked:
        task = sync.task_of(item.id)
        edges, blockers = task.edges, frozenset(ref.item_id for ref in relations.blocked_by)
        for blocker in edges.blockers ^ blockers:
            blocks[blocker] ^= {item.id}
        sync.uow.put(task.with_edges(edges.with_blockers(blockers, item.updated_at)))
    sync.uow.mark_checked([item.id])
    blocked = {ref.item_id for ref in relations.blocking if ref.item_id in sync.linked}
    for other_id in blocks[item.id] ^ blocked:
        other = sync.task_of(other_id)
        sync.uow.put(other.with_edges(replace(other.edges, blockers=other.edges.blockers ^ {item.id})))
    for other in map(sync.task_of, () if edges.has_history else blocked):  # both ends of an edge are then in doubt
        sync.uow.put(other.with_edges(other.edges.disputing({item.id})))
    blocks[item.id] = blocked


def _lift_refusals(sync: SyncContext, item: Item, relations: Relations, refusals: Sequence[tuple[str, str]]) -> None:
    """A dependency is sent again once the relation that was in its way has gone."""
    related = {item.id, *(ref.item_id for ref in relations.others)}
    for blocked, blocker in refusals:
        if item.id in (blocked, blocker) and not related >= {blocked, blocker}:
            task = sync.task_of(blocked)
            if blocker not in task.edges.blockers:
                sync.uow.put(task.with_edges(replace(task.edges, refused=task.edges.refused - {blocker})))


def _remove(sync: SyncContext, item_id: str) -> None:
    task = sync.task_of(item_id)
    removed = sorted(task.edges.to_remove(sync.prerequisites(task), sync.linked), key=sync.key_of)
    uids = {sync.linked[each] for each in removed}
    changes = [Change(task.uid, "undepend", before=sync.task_of(each).id) for each in removed]
    sync.uow.put(replace(task, dependencies=tuple(uid for uid in task.dependencies if uid not in uids)), *changes)


def _to_unrelate(sync: SyncContext, task: Task) -> frozenset[str]:
    return task.edges.to_unrelate(sync.prerequisites(task), sync.linked) if task.edges.agreed else frozenset()


async def _unrelate(sync: SyncContext, item_id: str) -> None:
    """Each is tried once. Where Plane has no route for it, the edge counts as dropped from then on."""
    if sync.is_preview or not sync.scope.sends(FIELD):
        return
    for blocker_id in sorted(_to_unrelate(sync, sync.task_of(item_id)), key=sync.key_of):
        if await sync.ports.directory.plane.remove_relation(sync.items[item_id].ref, blocker_id):
            task = sync.task_of(item_id)
            sync.uow.put(task.with_edges(replace(task.edges, blockers=task.edges.blockers - {blocker_id})))
            sync.report.to_plane.append(Change(task.uid, "unrelate", before=sync.key_of(blocker_id)))


def _add(sync: SyncContext, item_id: str, graph: Graph) -> None:
    task = sync.task_of(item_id)
    edges, changes = _with_disputes_decided(sync, task.edges), []
    unlinked_disputes = {each for each in edges.disputed if each not in sync.linked}
    for blocker_id in sorted(edges.to_add(sync.prerequisites(task))):
        if blocker_id in sync.linked:
            blocker = sync.task_of(blocker_id)
            if cycle := graph.add_unless_cycle(task.uid, blocker.uid):
                sync.report.warn(notices.cycle_in_plane(task, blocker, cycle))
            else:
                task = replace(task, dependencies=(*task.dependencies, blocker.uid))
                changes.append(Change(task.uid, "depend", after=blocker.id))
    unsent = () if sync.scope.sends(FIELD) else _to_unrelate(sync, task)  # they wait for a sync that may write
    edges = edges.settled(sync.prerequisites(task).union(unsent))
    sync.uow.put(task.with_edges(edges), *changes)
    if disputed := [sync.task_of(each) for each in sorted(edges.disputed - unlinked_disputes, key=sync.key_of)]:
        local = [sync.uow.tasks[uid] for uid in task.dependencies]
        sync.report.conflicts.append(Conflict(task.uid, FIELD, _ids(local), _ids([*local, *disputed])))
    unlinked = {each for each in edges.dropped if each not in sync.linked}
    for ids, notice in (
        (edges.dropped - unlinked, notices.relation_remains),
        (unlinked, notices.relation_outlives_link),
        (edges.refused, notices.relation_refused),
    ):
        for key in sorted(sync.key_of(each) for each in ids if each in sync.items):
            sync.report.warn(notice(task, key))


def _with_disputes_decided(sync: SyncContext, edges: Edges) -> Edges:
    if not edges.disputed:
        return edges
    disputed = {each for each in edges.disputed if each in sync.linked}
    if side := sync.scope.keep.get(FIELD):
        return edges.decided(disputed, for_plane=side == "plane")
    # Nobody can have removed a dependency on a task that is only now being imported.
    return edges.decided({each for each in disputed if sync.linked[each] in sync.scope.imported}, for_plane=True)


def _ids(tasks: Sequence[Task]) -> str:
    return ", ".join(task.id for task in tasks) or "none"
