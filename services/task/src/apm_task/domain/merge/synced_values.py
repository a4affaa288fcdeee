"""Settling a field that differs between two clones only because they synced with Plane at different times."""

import hashlib

from apm_task.domain.plan.field import Field
from apm_task.domain.plan.task import PlaneLink, Task


def later_reading(link: PlaneLink) -> tuple[str, str]:
    """A key that orders any two links, so that every clone chooses the same."""
    return link.seen_at, repr(link)


def plane_can_settle(field: Field, base: Task, ours: Task, theirs: Task) -> Task | None:
    """Give the side to take a field from, if the other's value came from Plane or went there.

    The baseline goes with the value, so the next sync brings the newest, or shows the conflict with an edit.
    """
    if not (ours.plane and theirs.plane and ours.plane.item_id == theirs.plane.item_id):
        return None
    edited = [side for side in (ours, theirs) if not _is_as_synced(field, side)]
    if not edited:
        return ours if later_reading(ours.plane) >= later_reading(theirs.plane) else theirs
    is_imported_twice = not base.uid
    return edited[0] if len(edited) == 1 and is_imported_twice else None


def _is_as_synced(field: Field, task: Task) -> bool:
    baseline = dict(task.plane.baselines).get(field.key) if task.plane else None
    if baseline is None:
        return False
    value = str(getattr(task, field.name) or "")
    if field.name == "description":  # too long to keep twice
        return baseline.local.startswith(hashlib.sha256(value.encode(errors="replace")).hexdigest()[:16])
    return baseline.local == value
