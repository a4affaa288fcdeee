"""Parting documents that version 0.1.0 took for one, since they had the same title."""

from dataclasses import replace
from itertools import count

from apm_brief.domain.briefs.brief import Brief
from apm_brief.domain.briefs.drift import Drift, compare
from apm_brief.domain.briefs.records import records_of
from apm_brief.domain.plans.plan import Plan
from apm_brief.domain.proposals.proposal import Entry, Proposal

_EARLIER = "-earlier"


def may_be_several(drift: Drift, plan: Plan) -> bool:
    """Tell whether the brief was recognised among what `parted` moved, which may hold yet other documents."""
    return _EARLIER in drift.brief.key and drift.brief.key not in plan.guidance


def parted(drift: Drift, plan: Plan) -> Proposal:
    """Give a key of its own to whatever the plan has under this brief's, and the brief does not state."""
    old, taken = f"{drift.brief.key}/", records_of(plan)
    keys = (drift.brief.key.partition(_EARLIER)[0] + _EARLIER + (str(n) if n > 1 else "") for n in count(1))
    new = next(key for key in keys if key not in taken) + "/"
    moved = {known.id for known in drift.gone}
    tasks = (task for task in plan.everything() if task.requirements and moved.issuperset(task.requirements))
    return Proposal(
        tuple(
            Entry(task.id, fields={"origin": task.origin.replace(old, new, 1)}) for task in tasks if old in task.origin
        ),
        tuple(replace(known, origin=known.origin.replace(old, new, 1)) for known in drift.gone),
    )


def as_if_parted(drift: Drift, saved: Brief, plan: Plan) -> Drift:
    """A preview writes nothing, so it comes before the parting, which the last saved brief guides."""
    last = compare(saved, plan, revising=True)
    others = {known.id for known in last.gone} if last.brief.key == drift.brief.key else set()
    is_another = 2 * len(others.intersection(new.id for new in drift.current)) > len(drift.current) - len(drift.fresh)
    return replace(drift, gone=tuple(known for known in drift.gone if not is_another and known.id not in others))
