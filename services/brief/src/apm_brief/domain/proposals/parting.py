"""Parting documents that version 0.1.0 took for one, since they had the same title."""

from dataclasses import replace
from itertools import count

from apm_brief.domain.briefs.brief import Brief
from apm_brief.domain.briefs.drift import Drift, compare
from apm_brief.domain.briefs.records import records_of
from apm_brief.domain.plans.plan import Plan, Requirement
from apm_brief.domain.proposals.proposal import Entry, Proposal

_EARLIER = "-earlier"


def maybe_of_others(drift: Drift, plan: Plan) -> tuple[Requirement, ...]:
    """Give the requirements that the brief lacks, and that may be those of another document with its title."""
    if drift.brief.key in plan.guidance or not drift.gone:
        return ()
    if _EARLIER in drift.brief.key:  # it was recognised among what `parted` moved, which may hold yet others
        return drift.gone
    # With no saved brief to go by: each document's requirements were added together, and it has more than one.
    order = {name: place for place, name in enumerate(plan.requirements)}
    own = [order[known.id] for known in drift.current if known.id] or [-1]
    first, last = min(own), max(own)
    before = [known for known in drift.gone if order[known.id] < first]
    after = [known for known in drift.gone if order[known.id] > last]
    return tuple(known for run in (before, after) if len(run) > 1 for known in run)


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
