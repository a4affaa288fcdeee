"""How a brief's requirements differ from those that a plan holds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from apm_brief.domain.briefs.brief import Brief, Feature, Note, fold, requirements_of
from apm_brief.domain.briefs.identity import key_in
from apm_brief.domain.briefs.likeness import PLACEMENT, renamed
from apm_brief.domain.briefs.records import Record, mark_of, passages_of, records_of
from apm_brief.domain.documents.wording import read_line
from apm_brief.domain.plans.plan import Plan, Requirement, digest


class Tick(NamedTuple):
    """A feature, or one of its steps, that its document marks as finished."""

    origin: str
    step: str = ""  # its folded title

    @property
    def mark(self) -> str:
        return digest(*self)[:8]


@dataclass(frozen=True)
class Drift:
    brief: Brief  # keyed as the plan knows it
    is_known: bool  # whether the plan was made from an earlier form of this brief
    # A requirement that the plan has, even as a retired one, carries its id.
    current: tuple[Requirement, ...]
    fresh: tuple[Requirement, ...]
    changed: tuple[tuple[Requirement, Requirement], ...]  # as it was, and as it is
    gone: tuple[Requirement, ...]
    # Unplaced text: all of it, what is still to be placed, and of that what the plan has not seen.
    passages: tuple[Requirement, ...] = ()
    open_passages: tuple[Requirement, ...] = ()
    new_passages: tuple[Requirement, ...] = ()
    restated: tuple[tuple[Requirement, Requirement], ...] = ()  # passages that tasks cite, and that have changed
    ticks: tuple[Tick, ...] = ()  # those that the plan has once this call is done
    new_ticks: tuple[Tick, ...] = ()  # on work that was planned before it was ticked

    @property
    def planned(self) -> set[str]:
        return {known.origin for known in self.current} - {known.origin for known in self.fresh}

    @property
    def already_built(self) -> set[str]:
        """Give the origins of the requirements that the brief ticks off."""
        return {new.origin for new, feature in zip(self.current, self.brief.features, strict=True) if feature.done}

    @property
    def updates(self) -> tuple[Requirement, ...]:
        retired = (replace(known, retired=True) for known in self.gone)
        return (*self.fresh, *(new for _, new in (*self.changed, *self.restated)), *retired)

    def earlier_origin(self, origin: str) -> str:
        return self._earlier_origins.get(origin, origin)

    @cached_property
    def _earlier_origins(self) -> dict[str, str]:
        return {new.origin: old.origin for old, new in self.changed}


def compare(brief: Brief, plan: Plan, *, revising: bool) -> Drift:
    brief = replace(brief, key=key_in(plan, brief, revising=revising))
    record = records_of(plan).get(brief.key) or Record(brief.key)
    held = {known.origin: known for known in record.requirements}
    stated = [replace(new, id=held[new.origin].id) if new.origin in held else new for new in _stated(brief)]
    passages = passages_of(brief)
    # If every task that came of the brief has been deleted, it is planned anew.
    is_known = bool(record.tasks_in(plan))
    active = {origin: known for origin, known in held.items() if is_known and not known.retired}
    origins = {new.origin for new in (*stated, *passages)}
    missing = [known for origin, known in active.items() if origin not in origins]
    earlier = active | renamed(missing, [new for new in (*stated, *passages) if new.origin not in held])
    current = [replace(new, id=earlier[new.origin].id) if new.origin in earlier else new for new in stated]
    pairs = [(earlier[new.origin], new) for new in current if new.origin in earlier]
    cited = [(old, replace(new, id=old.id)) for new in passages if (old := earlier.get(new.origin))]
    kept = {old.id for old, _ in (*pairs, *cited)}

    def wanted(requirements: Sequence[Requirement]) -> tuple[Requirement, ...]:
        set_aside = record.set_aside if is_known else ()
        return tuple(new for new in requirements if new.origin not in earlier and mark_of(new) not in set_aside)

    seen = {known.wording for known in record.passages}
    unplaced = _names_in(brief.unplaced) if missing else set()
    ticks = list(_ticks(brief, current))
    new_ticks = {each: None for each in ticks if each.origin in earlier and each.mark not in record.ticked}
    return Drift(
        brief,
        is_known,
        current=tuple(current),
        fresh=wanted(current),
        changed=tuple(
            (old, new) for old, new in pairs if old.wording != new.wording and mark_of(new) not in record.set_aside
        ),
        gone=tuple(known for known in missing if known.id not in kept and fold(known.title) not in unplaced),
        passages=tuple(passages),
        open_passages=wanted(passages),
        new_passages=tuple(new for new in wanted(passages) if new.wording not in seen),
        restated=tuple((old, new) for old, new in cited if old.wording != new.wording),
        ticks=tuple(each for each in ticks if revising or each not in new_ticks),
        new_ticks=tuple(new_ticks),
    )


def _ticks(brief: Brief, stated: Sequence[Requirement]) -> Iterator[Tick]:
    for known, feature in zip(stated, brief.features, strict=True):
        yield from [Tick(known.origin)] * feature.done
        yield from (Tick(known.origin, fold(item.title)) for item in feature.items if item.done and fold(item.title))


def _names_in(passages: Sequence[Note]) -> set[str]:
    """What the document still lists, though where it gets no task, has not been dropped."""
    lines = (line for note in passages for line in (note.heading, *note.text.split("\n")))
    read = (read_line(re.sub(r"^\s*- (?:\[x\] )?", "", line)) for line in lines)
    return {fold(f"{line.label} {line.title}") for line in read}


def _stated(brief: Brief) -> list[Requirement]:
    return [
        replace(stated, text=stated.text + _placement(feature))
        for stated, feature in zip(requirements_of(brief), brief.features, strict=True)
    ]


def _placement(feature: Feature) -> str:
    """Put a feature's phase, priority and prerequisites into its text, so that a change to them is a change to it."""
    facts = {"Id": feature.label, "Area": feature.area, "Phase": feature.phase, "Priority": feature.priority}
    facts["Kind"] = "requirement" if feature.cited_only else ""
    facts["Depends on"] = ", ".join(feature.depends_on)
    told = "\n".join(f"{name}: {value}" for name, value in facts.items() if value)
    return PLACEMENT + told if told else ""
