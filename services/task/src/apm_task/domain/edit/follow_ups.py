"""A task for each requirement that has changed since its work was finished."""

from collections.abc import Mapping
from difflib import SequenceMatcher

from msgspec.structs import replace

from apm_errors import listing
from apm_task.domain.edit import restructuring
from apm_task.domain.plan.limits import MOST_TEXT_BYTES
from apm_task.domain.plan.old_work import FOLLOW_UP_ORIGIN, follows_up, mark_of, mark_work, with_mark
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.requirements import Served, coverage
from apm_task.domain.plan.task import Priority, Requirement, Status, Task, new_uid
from apm_task.domain.plan.wording import demand
from apm_text import shorten

_MOST_CHARACTERS = MOST_TEXT_BYTES // 4


def follow_up(plan: Plan, earlier: Mapping[str, Requirement]) -> list[Task]:
    """`earlier` has the requirements as this write found them. Give the tasks that were added, edited or cancelled."""
    mark_work(plan)  # a planner may have written a follow-up of its own
    found = coverage(plan)
    declined = {task.origin.partition(" ")[0] for task in plan.tasks if task.status is Status.CANCELLED}
    touched = []
    for served in found.served:
        now = served.requirement
        was = earlier.get(now.id, now)
        waiting = [task for task in served.follow_ups if task.status in (Status.PENDING, Status.DEFERRED)]
        ours = [plan.get(task.uid) for task in waiting if task.origin.startswith(FOLLOW_UP_ORIGIN)]
        if was.wording == now.wording:
            if served.lacks_follow_up and FOLLOW_UP_ORIGIN + mark_of(now) not in declined:
                touched.append(_add(plan, served, None))
        elif ours:
            touched += [_amend(plan, task, was, served) for task in ours]
        elif served.lacks_follow_up:
            touched.append(_add(plan, served, was))
        elif served.old_work:  # another's follow-up, which has yet to say what changed
            touched += [_amend(plan, plan.get(task.uid), was, served) for task in waiting]
    return touched


def _add(plan: Plan, served: Served, was: Requirement | None) -> Task:
    now, tops = served.requirement, list({top.uid: top for top in map(plan.top, served.old_work)}.values())
    ids = listing(dict.fromkeys(top.id for top in tops))
    uid = new_uid()
    task = Task(
        "",
        uid,
        f"Follow the change to {now.id}: {shorten(now.title, 200)}",
        f"{now.id} changed after the work on it was done (task {ids}). Bring that work in line with it.",
        priority=min((top.priority or Priority.MEDIUM for top in tops), key=list(Priority).index),
        dependencies=tuple(dict.fromkeys(top.id for top in tops)),
        details=shorten(_difference(was, now), _MOST_CHARACTERS),
        test_strategy=f"Test what {now.id} asks for now, and change the tests that hold it to the old wording.",
        requirements=(now.id,),
        origin=f"{FOLLOW_UP_ORIGIN}{mark_of(now)} {uid[:8]}",
    )
    return restructuring.add(plan, with_mark(task, now, as_follow_up=True), None)


def _amend(plan: Plan, task: Task, was: Requirement, served: Served) -> Task:
    now = served.requirement
    if served.old_work or plan.is_named(task.id) or task.subtasks:
        details = shorten(f"{task.details}\n\n{_difference(was, now)}".strip(), _MOST_CHARACTERS)
        task = with_mark(replace(task, details=details), now, as_follow_up=follows_up(task, now))
        if task.origin.startswith(FOLLOW_UP_ORIGIN):
            task = replace(task, origin=f"{FOLLOW_UP_ORIGIN}{mark_of(now)} {task.uid[:8]}")
    else:  # the change was taken back before anyone followed it
        task = replace(task, status=Status.CANCELLED, origin=f"{FOLLOW_UP_ORIGIN}{task.uid[:8]}")
    plan.put(task)
    return task


def _difference(was: Requirement | None, now: Requirement) -> str:
    if was is None:
        return f"The earlier wording was not kept. {now.id} now reads:\n{demand(now.title, now.text)}"
    old, new = ([line for line in demand(each.title, each.text).splitlines() if line.strip()] for each in (was, now))
    edits = [edit for edit in SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    parts = {
        "no longer says": [line for _, start, end, _, _ in edits for line in old[start:end]],
        "now says": [line for _, _, _, start, end in edits for line in new[start:end]],
    }
    return "\n\n".join("\n".join([f"{now.id} {words}:", *lines]) for words, lines in parts.items() if lines)
