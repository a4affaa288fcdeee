"""The words of a sync's warnings."""

from collections.abc import Sequence

from apm_errors import YOURS, Notice, Remedy, listing, remedy
from apm_plane.domain.sync.rules import Rule
from apm_plane.domain.sync.tasks import Task
from apm_text import shorten


def key_of(task: Task) -> str:
    return task.link.key if task.link and task.link.key else f"the item of task {task.id}"


def _linked(tasks: Sequence[Task]) -> str:
    return listing(f"{key_of(task)} (task {task.id})" for task in tasks)


def unlinking(tasks: Sequence[Task], purpose: str) -> Remedy:
    return remedy("sync unlink", purpose, id=tasks[0].id if len(tasks) == 1 else YOURS)


def items_archived(tasks: Sequence[Task]) -> Notice:
    return Notice(
        "ITEM_GONE", f"Archived in Plane, and so finished: {_linked(tasks)}. Restore an item to sync it again."
    )


def items_deleted(tasks: Sequence[Task]) -> Notice:
    return Notice(
        "ITEM_GONE",
        f"Deleted in Plane: {_linked(tasks)}. An unfinished task is parked until a person cancels or answers it.",
        (remedy("inbox", "see what waits"),),
    )


def not_published(tasks: Sequence[Task]) -> Notice:
    return Notice(
        "TASKS_NOT_PUBLISHED",
        f"These tasks stay in the plan alone, since no project was named for them: {listing(it.id for it in tasks)}.",
        (remedy("sync apply", "make items for them, and for later ones", project=YOURS),),
    )


def guest_ignored(task: Task, names: Sequence[str]) -> Notice:
    return Notice(
        "GUEST_IGNORED",
        f"Only members give agents instructions, so no agent sees what {listing(names)} wrote on {key_of(task)}. "
        "A member can repeat it in a comment.",
    )


def guest_reassigned(task: Task) -> Notice:
    return Notice(
        "GUEST_IGNORED",
        f"A guest reassigned {key_of(task)}, and only members give agents work. They get it once a member edits it.",
    )


def left_out(keys: Sequence[str], cause: str, code: str = "ITEMS_LEFT_OUT") -> Notice:
    by_key = remedy("sync import", "bring one in all the same", key=keys[0] if len(keys) == 1 else YOURS)
    return Notice(code, f"Not brought in, {cause}: {listing(keys)}.", (by_key,))


def already_started(tasks: Sequence[Task]) -> Notice:
    return Notice(
        "ALREADY_STARTED",
        f"Someone may be at work on these started items, so agents leave them alone: {listing(map(key_of, tasks))}. "
        "To give one to the agents, move it to an unstarted state, such as Todo.",
    )


def out_of_reach(tasks: Sequence[Task], cause: str, *remedies: Remedy) -> Notice:
    return Notice("LINK_OUT_OF_REACH", f"Not synced: {_linked(tasks)}. {cause}", remedies)


def rule_out_of_reach(rule: Rule, cause: str) -> Notice:
    removing = remedy("sync unfollow", "remove the rule", id=rule.id)
    return Notice("LINK_OUT_OF_REACH", f"Not followed: {rule.in_words}. {cause}", (removing,))


def duplicates(task: Task, extra_keys: Sequence[str]) -> Notice:
    return Notice(
        "DUPLICATE_ITEMS",
        f"Task {task.id} is linked to {key_of(task)}, but also has {listing(extra_keys)}, made from another clone. "
        "Delete all but one in Plane: every clone then links to the one that is left.",
    )


def shared_item(tasks: Sequence[Task]) -> Notice:
    return Notice(
        "ITEM_SHARED",
        f"Tasks {listing(task.id for task in tasks)} are all linked to {key_of(tasks[0])}, so none is synced.",
        (unlinking(tasks, "leave only one linked"),),
    )


def relation_remains(task: Task, blocker_key: str) -> Notice:
    return Notice(
        "RELATION_REMAINS",
        f"Task {task.id} no longer depends on {blocker_key}, but Community Edition's API can't remove a relation. "
        f"Remove it from {key_of(task)} in Plane's web app. It will not come back to the plan.",
    )


def relation_outlives_link(task: Task, blocker_key: str) -> Notice:
    return Notice(
        "RELATION_REMAINS",
        f"{key_of(task)} is still blocked by {blocker_key}, which no task is linked to any more. Plane's API can't "
        f"remove a relation, so remove it in Plane's web app. It has no effect on task {task.id}.",
    )


def relation_refused(task: Task, blocker_key: str) -> Notice:
    return Notice(
        "RELATION_REFUSED",
        f"Plane can't mark {key_of(task)} as blocked by {blocker_key}, since the two have another relation. "
        "Remove that in Plane's web app, and sync again.",
    )


def relations_unsupported() -> Notice:
    return Notice(
        "RELATIONS_UNSUPPORTED", "This Plane has no API for relations. To sync dependencies, use 1.3 or later."
    )


def blocker_not_linked(task: Task, blocker_key: str) -> Notice:
    return Notice(
        "BLOCKER_NOT_LINKED",
        f"{key_of(task)} is blocked by {blocker_key}, which no task is linked to, so task {task.id} waits until that "
        "is finished in Plane.",
        (remedy("sync import", "bring its blockers into the plan", key=key_of(task)),),
    )


def cycle_in_plane(task: Task, blocker: Task, path: Sequence[str]) -> Notice:
    return Notice(
        "CYCLE_IN_PLANE",
        f"{key_of(task)} is blocked by {key_of(blocker)} in Plane, which would make a cycle of tasks "
        f"({shorten(' → '.join(path), 300)}). It was left out. Remove one of those relations in Plane's web app.",
    )


def parent_cycle(task: Task, parent_key: str) -> Notice:
    return Notice(
        "CYCLE_IN_PLANE",
        f"Task {task.id} belongs under {parent_key}, but in Plane that is under {key_of(task)}, so the item was not "
        f"moved. Take {parent_key} out from under {key_of(task)} in Plane, and sync again.",
    )


def claim_ended(task: Task, change: str, *, is_preview: bool) -> Notice:
    ends = "will end" if is_preview else "ended"
    return Notice(
        "CLAIM_ENDED",
        f"{key_of(task)} is now {change} in Plane, which {ends} the claim of {task.agent} on task {task.id}.",
    )


def description_kept(task: Task, losses: Sequence[str], *, is_preview: bool) -> Notice:
    return Notice(
        "DESCRIPTION_KEPT",
        f"Writing the description of task {task.id} to {key_of(task)} would lose {listing(losses)}. So the item keeps "
        f"its description, and the edit {'will be' if is_preview else 'is'} offered in a comment there.",
    )


def task_skipped(task: Task, cause: str) -> Notice:
    return Notice("TASK_SKIPPED", f"Task {task.id} was not fully synced. {cause}")
