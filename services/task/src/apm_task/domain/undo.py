"""Taking a change back without losing any that came after it."""

from msgspec.structs import replace

from apm_errors import ApmError, Code, listing
from apm_task.domain import restructuring
from apm_task.domain.claims import claimed_error
from apm_task.domain.delta import Delta
from apm_task.domain.history import REWIND, Entry
from apm_task.domain.merging import Clash, merge_header, merge_task
from apm_task.domain.plan import Plan
from apm_task.domain.task import Task, id_order


def undo(plan: Plan, entry: Entry, delta: Delta, *, is_latest: bool) -> None:
    """If this raises, the caller must roll the plan back."""
    restoring = entry.action == REWIND
    clashes: list[Clash] = []
    reverted: dict[str, Task | None] = {}
    for edit in delta.edits:
        present = plan.by_uid(edit.task.uid)
        present = None if present and plan.parent(present) else present
        past = edit.before if restoring else _with_links_of(edit.after, edit.before)
        reverted[edit.task.uid] = merge_task(edit.after, present, past, clashes)
    if delta.header:
        plan.header = merge_header(delta.header[1], plan.header, delta.header[0], clashes)
    obstacles = [f"{clash.subject} was edited since ({clash.field})" for clash in clashes]
    _refuse(entry, obstacles + _moved_since(plan, reverted) + ([] if restoring else _links_lost(plan, reverted)))
    if not restoring:
        _revert_claims(plan, delta, reverted)

    missing_before, known_ids = (
        set(plan.missing_ids),
        {node.id for each in delta.edits if each.after for node in each.after.with_subtasks()},
    )
    taken = {
        node.uid for task in reverted.values() if task for node in task.with_subtasks() if not plan.by_uid(node.uid)
    }
    plan.put_all(reverted)
    _restore_positions(plan, delta)
    if restoring:
        _renumber_clashing(plan, delta, taken)
    # What a fix removed, or git dropped, comes back as it was. Otherwise a dangling edge means a later change.
    dangling = plan.missing_ids - missing_before
    dangling &= known_ids if is_latest or restoring or entry.action == "fix" else dangling
    _refuse(entry, [_dangling(plan, task_id) for task_id in sorted(dangling, key=id_order) if not restoring])


def _refuse(entry: Entry, obstacles: list[str]) -> None:
    if obstacles:
        message = (
            f"Undoing change {entry.id} ({entry.summary}) would lose later work: {listing(obstacles, 8)}. "
            "Undo the later changes first; apm_plan history lists them."
        )
        raise ApmError(Code.CONFLICT, message, changeId=entry.id)


def _dangling(plan: Plan, task_id: str) -> str:
    return (
        f"{listing(sorted(each.id for each in plan.dependents(task_id)), 5)} would depend on a missing task {task_id}"
    )


def _with_links_of(linked: Task | None, task: Task | None) -> Task | None:
    """Leave Plane links out of an undo. With its baseline intact, the next sync sends the undone value to Plane."""
    if linked is None or task is None:
        return task
    subtasks = {subtask.uid: subtask for subtask in linked.subtasks}
    kept = tuple(_with_links_of(subtasks.get(each.uid), each) or each for each in task.subtasks)
    return replace(task, plane=linked.plane or task.plane, subtasks=kept)


def _links_lost(plan: Plan, reverted: dict[str, Task | None]) -> list[str]:
    kept = {node.uid for task in reverted.values() if task for node in task.with_subtasks()}
    present = (node for task in map(plan.by_uid, reverted) if task for node in task.with_subtasks())
    return [f"task {node.id} is linked to {node.plane.key}" for node in present if node.plane and node.uid not in kept]


def _moved_since(plan: Plan, reverted: dict[str, Task | None]) -> list[str]:
    """Find the tasks that would be in two places."""
    obstacles, seen = [], set()
    for node in (node for task in reverted.values() if task for node in task.with_subtasks()):
        present = plan.by_uid(node.uid)
        if node.uid in seen or (present and plan.top(present).uid not in reverted):
            obstacles.append(f"task {node.id} was moved since")
        seen.add(node.uid)
    return obstacles


def _revert_claims(plan: Plan, delta: Delta, reverted: dict[str, Task | None]) -> None:
    for uid, task in reverted.items():
        present = plan.by_uid(uid)
        claim = plan.claim_on(present) if present else None
        made = delta.claims.get(uid, (None, None))[1]
        if present and claim and not (made and made.id == claim.id) and (not task or task.status is not present.status):
            raise claimed_error(present, claim, "Release it first.")
    for uid, (before, after) in delta.claims.items():
        claim = plan.claims.get(uid)
        if (claim and claim.id) == (after and after.id):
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
    restored = [node for edit in delta.edits if edit.before for node in edit.before.with_subtasks()]
    new_ids: dict[str, str] = {}
    for node in restored:
        task = plan.by_uid(node.uid)
        if task and task.uid in restored_uids and task.id in plan.repeated_ids:
            new_ids |= restructuring.renumber(plan, task)
    for node in restored if new_ids else ():
        if task := plan.by_uid(node.uid):
            meant = {old: new_ids[old] for old in node.dependencies if old in new_ids}
            plan.put(restructuring.with_edges_rewritten(task, meant))
