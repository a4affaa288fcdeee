"""Telling work that was done to an earlier wording of a requirement.

Work counts as done to a requirement's first wording, unless its task has a mark that names another. So a plan whose
requirements never change holds no marks, and an edit by hand or by a pull needs nobody to notice it.
"""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import FINISHED, Ending, Requirement, Status, Task

FOLLOW_UP_ORIGIN = "follow-up:"
FOLLOWS_UP = "+"  # before a mark: the task was made after a change, so it brings earlier work up to date


def mark_of(requirement: Requirement) -> str:
    """Name the requirement by its first wording, since a merge may change its id."""
    return f"{requirement.first_wording}:{requirement.wording}"


def is_finished(plan: Plan, node: Task) -> bool:
    return node.status in FINISHED or plan.top(node).status in FINISHED


def is_current(node: Task, requirement: Requirement) -> bool:
    marks = [each.removeprefix(FOLLOWS_UP) for each in _marks(node, requirement)]
    return mark_of(requirement) in marks if marks else requirement.wording == requirement.first_wording


def follows_up(task: Task, requirement: Requirement) -> bool:
    return any(each.startswith(FOLLOWS_UP) for each in _marks(task, requirement))


def old_work(plan: Plan, requirement: Requirement, serving: Sequence[Task]) -> list[Task]:
    """Give the finished work that was done to another wording, unless the last follow-up has made up for it."""
    finished = [node for node in serving if is_finished(plan, node)]
    tops = (top for top in map(plan.top, reversed(finished)) if top.status is Status.DONE)
    last = next((top for top in tops if follows_up(top, requirement)), None)
    if last and is_current(last, requirement):
        return []
    if last:  # whatever was current before it, it has changed
        return finished
    return [node for node in finished if not is_current(node, requirement)]


def mark_work(plan: Plan) -> None:
    """Record the wording that each task of this write was made for, begun with, or completed to."""
    edits = [(before, after) for before, after, _ in plan.delta().edits if after and _cites(after)]
    requirements = {each.id: each for each in plan.header.requirements} if edits else {}
    for before, after in edits:
        earlier = {node.uid: node for node in before.with_subtasks()} if before else {}
        for node in after.with_subtasks():
            names = _taken_as_they_read(earlier.get(node.uid), node, before, after)
            marked = _marked(node, names, requirements, is_new=not before and node is after and not _is_over(node))
            if marked != node.wordings:
                plan.put(replace(plan.get(node.uid), wordings=marked))


def _taken_as_they_read(was: Task | None, node: Task, top_was: Task | None, top: Task) -> Iterable[str]:
    """Give the requirements whose present wording this write ties a task or subtask to."""
    if was is None or top_was is None:
        return () if _is_over(node) and node.wordings else node.requirements  # one that was moved keeps its marks
    newly_cited = [name for name in node.requirements if name not in was.requirements]
    if _holder_completed(top_was, top):  # which is refused until the holder has seen every change
        return node.requirements if not _is_over(was) or len(top.requirements) == 1 else newly_cited
    begins = _begins(was, node) or (not _is_over(was) and (_begins(top_was, top) or _is_taken(top_was, top)))
    return node.requirements if begins else newly_cited


def _begins(was: Task, node: Task) -> bool:
    under_way = (Status.IN_PROGRESS, *FINISHED)
    return was.status not in under_way and node.status in under_way


def _is_taken(was: Task, task: Task) -> bool:
    known = {each.key for each in was.attempts}
    return bool(task.open_attempt and task.open_attempt.key not in known)


def _holder_completed(was: Task, task: Task) -> bool:
    attempt = was.open_attempt
    return bool(attempt and any(each.key == attempt.key and each.ended == Ending.COMPLETED for each in task.attempts))


def _is_over(node: Task) -> bool:
    return node.status in FINISHED


def _cites(task: Task) -> bool:
    return any(node.requirements for node in task.with_subtasks())


def _marks(node: Task, requirement: Requirement) -> list[str]:
    return [each for each in node.wordings if each.removeprefix(FOLLOWS_UP).startswith(f"{requirement.first_wording}:")]


def _marked(node: Task, names: Iterable[str], known: Mapping[str, Requirement], *, is_new: bool) -> tuple[str, ...]:
    for requirement in filter(None, map(known.get, names)):
        if not is_current(node, requirement):
            node = with_mark(node, requirement, as_follow_up=is_new or follows_up(node, requirement))
    return node.wordings


def with_mark(node: Task, requirement: Requirement, *, as_follow_up: bool) -> Task:
    others = (each for each in node.wordings if each not in _marks(node, requirement))
    return replace(node, wordings=(*others, FOLLOWS_UP * as_follow_up + mark_of(requirement)))
