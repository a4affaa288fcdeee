"""The merge of three plan files, as a file."""

from collections.abc import Callable

from apm_task.adapters.plan_format.conflict_markers import with_conflict_markers
from apm_task.adapters.plan_format.document import PlanDocument, read_plan, write_plan
from apm_task.domain.merge.plans import MergedPlan, merge_plans
from apm_task.domain.merge.sides import Version
from apm_task.domain.plan.limits import check_plan_size, check_task_count


def merge_files(
    base: bytes, ours: bytes, theirs: bytes, was_made_here: Callable[[str], bool] = lambda _uid: False
) -> tuple[bytes, MergedPlan]:
    """`base` is empty if each side made the file."""
    was = read_plan(base, "the common ancestor") if base else PlanDocument()
    known = dict(zip(was.fragments, was.tasks, strict=True)) if _has_stored_identities(was) else {}
    mine, other = read_plan(ours, "our version", known), read_plan(theirs, "their version", known)
    merged = merge_plans(_version(was), _version(mine), _version(other), was_made_here)
    content = _within_limits(merged.preferring_ours, mine.newline)
    if merged.conflicts:
        content = with_conflict_markers(content, _within_limits(merged.preferring_theirs, mine.newline))
    return content.replace(b"\n", mine.newline), merged


def read_version(content: bytes, name: str) -> Version:
    return _version(read_plan(content, name) if content else PlanDocument())


def _within_limits(version: Version, newline: bytes) -> bytes:
    """Write it with \\n for line ends. Two plans that each fit may together make one that could not be opened."""
    check_task_count(sum(1 + len(task.subtasks) for task in version.tasks))
    content = write_plan(*version)
    check_plan_size(len(content) + content.count(b"\n") * (len(newline) - 1))
    return content


def _version(document: PlanDocument) -> Version:
    return Version(document.tasks, document.header, document.counters)


def _has_stored_identities(document: PlanDocument) -> bool:
    """Tell whether each task was read from its own text alone, so that the same text elsewhere is the same task."""
    return all(
        task.uid.encode() in fragment and b'"id"' in fragment[:20]
        for task, fragment in zip(document.tasks, document.fragments, strict=True)
    )
