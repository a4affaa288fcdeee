"""A sync's outcome as a message."""

import os

from apm_contracts.plane.v1 import sync_service_pb2 as pb
from apm_plane.application.sync.syncing import Outcome
from apm_plane.domain.sync.report import Change, Conflict, seconds_for, tally
from apm_plane.domain.sync.rules import Rule
from apm_plane.domain.sync.tasks import Task
from apm_rpc.remedies import to_warnings
from apm_text import shorten

_MAX_ENTRIES = 1000
_VALUE_CHARACTERS = 200
_CONFLICT_CHARACTERS = 2000
_LEAD_IN = 60


def result_message(outcome: Outcome) -> pb.SyncResult:
    report, tasks = outcome.report, outcome.tasks
    to_plane, from_plane = (
        [_change(each, tasks[each.uid]) for each in changes[:_MAX_ENTRIES] if each.uid in tasks]
        for changes in (report.to_plane, report.from_plane)
    )
    estimate = pb.SyncEstimate(requests=report.requests, wait_seconds=seconds_for(report.requests))
    return pb.SyncResult(
        summary=tally(report, is_preview=outcome.is_preview),
        is_preview=outcome.is_preview,
        to_plane=to_plane,
        from_plane=from_plane,
        conflicts=[_conflict(each, tasks[each.uid]) for each in report.conflicts[:_MAX_ENTRIES]],
        warnings=to_warnings(report.warnings[:_MAX_ENTRIES]),
        totals=pb.SyncTotals(
            to_plane=len(report.to_plane),
            from_plane=len(report.from_plane),
            conflicts=len(report.conflicts),
            warnings=len(report.warnings),
        ),
        estimate=estimate if outcome.is_preview else None,
        rule=rule_message(outcome.rule) if outcome.rule else None,
    )


def rule_message(rule: Rule) -> pb.FollowRule:
    terms = {name: getattr(rule, name) for name in ("project", "assignee", "label", "cycle", "module")}
    return pb.FollowRule(id=rule.id, text=rule.in_words, **terms)


def _change(change: Change, task: Task) -> pb.SyncChange:
    before, after = _excerpts(change.before, change.after, _VALUE_CHARACTERS)
    return pb.SyncChange(
        id=task.id,
        key=task.link.key if task.link else "",
        title=shorten(task.title, 80),
        action=change.action,
        field=change.field,
        before=before,
        after=after,
    )


def _conflict(conflict: Conflict, task: Task) -> pb.SyncConflict:
    local, plane = _excerpts(conflict.local, conflict.plane, _CONFLICT_CHARACTERS)
    key = task.link.key if task.link else ""
    return pb.SyncConflict(id=task.id, key=key, field=conflict.field, local=local, plane=plane)


def _excerpts(one: str, other: str, most: int) -> tuple[str, str]:
    """Long texts are shown from near where they start to differ."""
    start = len(os.path.commonprefix([one, other])) - _LEAD_IN  # noqa: RUF071 - these are not paths
    if start > 0 and max(len(one), len(other)) > most:
        one, other = "…" + one[start:], "…" + other[start:]
    return shorten(one, most), shorten(other, most)
