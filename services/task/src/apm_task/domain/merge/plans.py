"""Merges two versions of a plan, and says where they conflict."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from apm_task.domain.merge.conflicts import Conflict, Words, clash_in_words
from apm_task.domain.merge.numbering import Numbering
from apm_task.domain.merge.outcome import Outcome
from apm_task.domain.merge.requirements import with_merged_ids
from apm_task.domain.merge.sides import Side, Version
from apm_task.domain.merge.three_way import Clash, merge_header
from apm_task.domain.plan.task import Counters, Header, Requirement, number_in


class MergedPlan(NamedTuple):
    """The two versions are equal unless there are conflicts. Each is a sound plan with all that did not conflict."""

    preferring_ours: Version
    preferring_theirs: Version
    conflicts: list[Conflict]
    new_ids: dict[str, str]  # of their tasks and requirements


def merge_plans(base: Version, ours: Version, theirs: Version, was_made_here: Callable[[str], bool]) -> MergedPlan:
    # Branches of one clone share their counters, so ours counts ids that only theirs has used.
    known = {task.uid for version in (base, ours) for task in version.tasks}
    added = [task.uid for task in theirs.tasks if task.uid not in known]
    if added and was_made_here(added[-1]):
        base = base._replace(counters=base.counters.at_least(ours.counters))
    merge = ThreeSides(base, ours, theirs)
    outcomes = [Outcome(merge.was, merge.first, merge.second, side) for side in (merge.first, merge.second)]
    numbering = Numbering(merge.was, merge.first, merge.second, outcomes)
    clashes: list[Clash] = []
    header = merge.header(merge.first, clashes)
    counters = merge.counters(numbering)

    ids = numbering.ids(outcomes[1]) | numbering.ids(outcomes[0])
    words = Words(merge.first, merge.second, ids)
    conflicts = [
        *map(clash_in_words, clashes),
        *map(words.clash, outcomes[0].clashes),
        *(words.trouble(each) for outcome in outcomes for each in outcome.troubles),
    ]
    preferring_ours = Version(numbering.tasks(outcomes[0]), header, counters)
    preferring_theirs = (
        Version(numbering.tasks(outcomes[1]), merge.header(merge.second, []), counters)
        if conflicts
        else preferring_ours
    )
    new_to_us = {uid: name for uid, name in ids.items() if name != merge.first.ids.get(uid)}
    return MergedPlan(preferring_ours, preferring_theirs, list(dict.fromkeys(conflicts)), merge.new_ids(new_to_us))


class ThreeSides:
    """Three versions, taken apart. Where both sides used one id, the first keeps it."""

    def __init__(self, base: Version, first: Version, second: Version) -> None:
        (was_header, was_cited), *renamed = with_merged_ids(base, first, second)
        self._cited = [cited for _, cited in renamed]
        self.was = Side(base, None, was_cited)
        self.first, self.second = Side(first, self.was, self._cited[0]), Side(second, self.was, self._cited[1])
        self._headers = {self.first: renamed[0][0], self.second: renamed[1][0]}
        self._was_header = _guarding_citations(was_header, self.was, *self._headers.items())
        self._counters = first.counters.at_least(second.counters)

    def header(self, preferred: Side, clashes: list[Clash], *, keeps_work: bool = False) -> Header:
        other = self.second if preferred is self.first else self.first
        merged = merge_header(self._was_header, self._headers[preferred], self._headers[other], clashes)
        if keeps_work:
            removed = [each.theirs for each in clashes if each.ours is None and isinstance(each.theirs, Requirement)]
            merged = replace(merged, requirements=(*merged.requirements, *removed))
        return _sorted(merged, self._headers[self.first])

    def counters(self, numbering: Numbering) -> Counters:
        cited = (number_in(name.removeprefix("R")) for each in self._cited for name in each.values())
        return Counters(numbering.highest(), max(cited, default=0)).at_least(self._counters)

    def new_ids(self, task_ids: Mapping[str, str]) -> dict[str, str]:
        """Give the second side's ids that change, by the old: its requirements', and these tasks', which go by uid."""
        tasks = ((name, task_ids[uid]) for uid, name in self.second.ids.items() if uid in task_ids)
        return {old: new for old, new in (*self._cited[1].items(), *tasks) if old != new}


def _guarding_citations(header: Header, base: Side, *sides: tuple[Side, Header]) -> Header:
    """Make a requirement that one side removed, and the other newly cites, look changed, so that the two conflict."""
    cited = {
        name
        for side, _ in sides
        for uid, node in side.nodes.items()
        for name in node.requirements
        if uid not in base.nodes or name not in base.nodes[uid].requirements
    }
    cited -= set.intersection(*({each.id for each in own.requirements} for _, own in sides))
    guarded = (replace(each, origin="\0") if each.id in cited else each for each in header.requirements)
    return replace(header, requirements=tuple(guarded))


def _sorted(header: Header, ours: Header) -> Header:
    """Put the requirements that are new to us last, and keep our order of keys."""
    places = {each.id: place for place, each in enumerate(ours.requirements)}

    def rank(each: Requirement) -> tuple[int, int]:
        return places.get(each.id, len(places)), number_in(each.id.removeprefix("R"))

    requirements = tuple(sorted(header.requirements, key=rank))
    return replace(
        header, requirements=requirements, key_order=ours.key_order, metadata_key_order=ours.metadata_key_order
    )
