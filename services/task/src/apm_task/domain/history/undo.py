"""Taking a change back without losing any that came after it."""

from collections.abc import Sequence

from apm_errors import ApmError, Code, Notice, listing, remedy
from apm_task.domain.edit import restructuring
from apm_task.domain.history.entries import REWIND, Entry
from apm_task.domain.history.undo_choice import LIST_CHANGES
from apm_task.domain.history.undo_links import with_links_kept
from apm_task.domain.merge.three_way import Clash, merge_header, merge_task, same_content
from apm_task.domain.plan.damage import Cycles
from apm_task.domain.plan.delta import Delta, Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Claim, Header, Task, id_order, nodes_of
from apm_task.domain.work.claims import claimed_error
from apm_task.domain.work.progress import status_notices
from apm_text import shorten


def undo(plan: Plan, entry: Entry, delta: Delta, *, is_latest: bool) -> list[Notice]:
    """If this raises, the caller must roll the plan back."""
    if entry.action == REWIND:
        return _restore(plan, entry, delta)
    edits = with_links_kept(plan, entry, delta)
    reverted, clashes = _reverted(plan, edits, delta.header)
    _refuse(entry, clashes + _moved_since(plan, reverted) + _changed_hands(plan, delta))
    _revert_claims(plan, delta, reverted)
    missing_before, cyclic_before = set(plan.missing_ids), set(plan.index(Cycles).members())
    plan.put_all(reverted)
    _restore_positions(plan, delta)
    dangling = plan.missing_ids - missing_before
    cyclic = sorted(plan.index(Cycles).members() - cyclic_before, key=id_order)
    if is_latest or entry.action == "fix":  # damage that was there before the change may come back
        dangling &= {node.id for node in nodes_of(edit.after for edit in edits)}
        cyclic = []
    _refuse(entry, [_dangling(plan, task_id) for task_id in sorted(dangling, key=id_order)])
    _refuse(entry, [f"{listing(cyclic, 8)} would wait for each other"] if cyclic else [])
    if _shows(delta) and not _shows(plan.delta()):
        message = f"Undoing change {entry.id} ({entry.summary}) would change nothing: the plan no longer has it."
        raise ApmError(Code.CONFLICT, message, LIST_CHANGES, changeId=entry.id)
    reverted_ids = dict.fromkeys(task.id for task in reverted.values() if task)
    waiting = {each.uid: each for task_id in reverted_ids for each in plan.dependents(task_id)}
    return [each for each in status_notices(plan, list(waiting.values())) if each.code == "OPEN_PREREQUISITES"]


def _shows(delta: Delta) -> bool:
    """Tell whether a change is more than bookkeeping, such as a subtask's number that was used up."""
    edits = (not (before and after and same_content(before, after)) for before, after, _ in delta.edits)
    return bool(delta.header or delta.claims) or any(edits)


def _restore(plan: Plan, entry: Entry, delta: Delta) -> list[Notice]:
    """Bring back what a rewind dropped. Where a field has been written since, that later value stands."""
    restored, clashes = _reverted(plan, delta.edits, delta.header)
    _refuse(entry, _moved_since(plan, restored))
    absent_uids = {node.uid for node in nodes_of(restored.values()) if not plan.by_uid(node.uid)}
    plan.put_all(restored)
    _restore_positions(plan, delta)
    _renumber_clashing(plan, delta, absent_uids)
    return [Notice("LATER_EDITS_KEPT", f"These stay as they now are: {listing(clashes, 8)}.")] if clashes else []


def _reverted(
    plan: Plan, edits: Sequence[Edit], header: tuple[Header, Header] | None
) -> tuple[dict[str, Task | None], list[str]]:
    """Revert the header, and give the top-level tasks as they would be, with what was edited since."""
    clashes: list[Clash] = []
    reverted: dict[str, Task | None] = {}
    for edit in edits:
        present = plan.by_uid(edit.task.uid)
        present = None if present and plan.parent(present) else present
        reverted[edit.task.uid] = merge_task(edit.after, present, edit.before, clashes)
    if header:
        plan.header = merge_header(header[1], plan.header, header[0], clashes)
    return reverted, list(map(_in_words, clashes))


def _in_words(clash: Clash) -> str:
    if clash.field == "existence":
        return f"{clash.subject} was {'edited' if clash.ours else 'removed'} since"
    return f"{clash.subject} was edited since ({clash.field})"


def _refuse(entry: Entry, obstacles: list[str]) -> None:
    if obstacles:
        message = (
            f"Undoing change {entry.id} ({entry.summary}) would lose later work: {listing(obstacles, 8)}. "
            "Undo the later changes first."
        )
        raise ApmError(Code.CONFLICT, message, LIST_CHANGES, changeId=entry.id)


def _dangling(plan: Plan, task_id: str) -> str:
    return (
        f"{listing(sorted(each.id for each in plan.dependents(task_id)), 5)} would depend on a missing task {task_id}"
    )


def _moved_since(plan: Plan, reverted: dict[str, Task | None]) -> list[str]:
    """Find the tasks that would be in two places."""
    obstacles, seen = [], set()
    for node in nodes_of(reverted.values()):
        present = plan.by_uid(node.uid)
        if node.uid in seen or (present and plan.top(present).uid not in reverted):
            obstacles.append(f"task {node.id} was moved since")
        seen.add(node.uid)
    return obstacles


def _handovers(delta: Delta) -> dict[str, tuple[Claim | None, Claim | None]]:
    """Leave out renewals, which an undo does not take back."""
    return {uid: (old, new) for uid, (old, new) in delta.claims.items() if (old and old.id) != (new and new.id)}


def _changed_hands(plan: Plan, delta: Delta) -> list[str]:
    obstacles = []
    for uid, (_, left) in _handovers(delta).items():
        task, claim = plan.by_uid(uid), plan.claims.get(uid)
        if task and (claim and claim.id) != (left and left.id):
            news = f"was claimed by {shorten(claim.agent, 60)}" if claim else "had its claim ended"
            obstacles.append(f"task {task.id} {news} since")
    return obstacles


def _revert_claims(plan: Plan, delta: Delta, reverted: dict[str, Task | None]) -> None:
    nodes = {node.uid: node for node in nodes_of(reverted.values())}
    for uid in [node.uid for node in nodes_of(map(plan.by_uid, reverted))]:
        present, task = plan.by_uid(uid), nodes.get(uid)
        claim = plan.claim_on(present) if present else None
        made = delta.claims.get(uid, (None, None))[1]
        if present and claim and not (made and made.id == claim.id) and (not task or task.status is not present.status):
            raise claimed_error(present, claim, remedy("release", "release it first", id=present.id, force=True))
    for uid, (before, _) in _handovers(delta).items():
        plan.set_claim(uid, before)


def _restore_positions(plan: Plan, delta: Delta) -> None:
    positions = {edit.task.uid: edit.position for edit in delta.edits if edit.position is not None}
    if positions:
        order = [task.uid for task in plan.tasks if task.uid not in positions]
        for uid in sorted(positions, key=positions.__getitem__):
            order.insert(positions[uid], uid)
        plan.reorder(order)


def _renumber_clashing(plan: Plan, delta: Delta, restored_uids: set[str]) -> None:
    """Give a new id to each restored task whose own has been taken, as by a task of another branch."""
    restored = list(nodes_of(edit.before for edit in delta.edits))
    new_ids: dict[str, str] = {}
    for node in restored:
        task = plan.by_uid(node.uid)
        if task and task.uid in restored_uids and task.id in plan.repeated_ids:
            new_ids |= restructuring.renumber(plan, task)
    for node in restored if new_ids else ():
        if task := plan.by_uid(node.uid):
            meant = {old: new_ids[old] for old in node.dependencies if old in new_ids}
            plan.put(restructuring.with_edges_rewritten(task, meant))
