"""Merges two versions of a plan, and says where they conflict."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from apm_errors import listing
from apm_task.domain.merging import Clash, merge_header
from apm_task.domain.plan_merge.numbering import Numbering
from apm_task.domain.plan_merge.outcome import Outcome, Trouble
from apm_task.domain.plan_merge.requirements import with_merged_ids
from apm_task.domain.plan_merge.sides import Side, Version
from apm_task.domain.task import Counters, Header, PlaneLink, Requirement, number_in
from apm_text import shorten


class Conflict(NamedTuple):
    kind: str  # field, removed, needed, parent, levels or cycle
    message: str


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
    (was_header, was_cited), (my_header, my_cited), (other_header, other_cited) = with_merged_ids(base, ours, theirs)
    was = Side(base, None, was_cited)
    mine, other = Side(ours, was, my_cited), Side(theirs, was, other_cited)
    outcomes = [Outcome(was, mine, other, preferred) for preferred in (mine, other)]
    numbering = Numbering(was, mine, other, outcomes)
    was_header = _guarding_citations(was_header, was, (mine, my_header), (other, other_header))
    clashes: list[Clash] = []
    header = _sorted(merge_header(was_header, my_header, other_header, clashes), my_header)
    their_header = _sorted(merge_header(was_header, other_header, my_header, []), my_header) if clashes else header
    cited = (number_in(name.removeprefix("R")) for name in (*my_cited.values(), *other_cited.values()))
    counters = Counters(numbering.highest(), max(cited, default=0)).at_least(ours.counters).at_least(theirs.counters)

    ids = numbering.ids(outcomes[1]) | numbering.ids(outcomes[0])
    words = _Words(mine, other, other.ids | mine.ids | ids)
    conflicts = [
        *map(_clash_in_words, clashes),
        *(_clash_in_words(each._replace(subject=words.task(each.subject))) for each in outcomes[0].clashes),
        *(words.trouble(each) for outcome in outcomes for each in outcome.troubles),
    ]
    preferring_ours = Version(numbering.tasks(outcomes[0]), header, counters)
    preferring_theirs = Version(numbering.tasks(outcomes[1]), their_header, counters) if conflicts else preferring_ours
    new_ids = {name: ids[uid] for uid, name in other.ids.items() if uid in ids and ids[uid] != mine.ids.get(uid)}
    new_ids = {old: new for old, new in (other_cited | new_ids).items() if old != new}
    return MergedPlan(preferring_ours, preferring_theirs, list(dict.fromkeys(conflicts)), new_ids)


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


def _clash_in_words(clash: Clash) -> Conflict:
    subject = clash.subject[:1].upper() + clash.subject[1:]
    if clash.field == "existence":
        sides = "ours removed it and theirs" if clash.ours is None else "theirs removed it and ours"
        return Conflict("removed", f"{subject}: {sides} changed or cited it.")
    values = f"ours has {_shown(clash.ours)}, theirs has {_shown(clash.theirs)}"
    return Conflict("field", f"{subject}: both changed {shorten(clash.field, 60)}; {values}.")


def _shown(value: object) -> str:
    if isinstance(value, PlaneLink):
        return f"a link to {shorten(value.key or value.item_id, 60)}"
    value = value[1] if isinstance(value, tuple) else value  # an unknown field's key and JSON
    return "none" if value is None else '"' + shorten(" ".join(str(value).split()), 60).strip('"') + '"'


class _Words(NamedTuple):
    ours: Side
    theirs: Side
    ids: dict[str, str]

    def task(self, uid: str) -> str:
        title = (self.ours.nodes.get(uid) or self.theirs.nodes[uid]).title
        return f"task {shorten(self.ids[uid], 60)} ({shorten(' '.join(title.split()), 40)})"

    def _some(self, uids: Iterable[str]) -> str:
        return listing((shorten(self.ids[uid], 60) for uid in uids), 10)

    def trouble(self, trouble: Trouble) -> Conflict:
        first, last = self.task(trouble.uids[0]), self.task(trouble.uids[-1])
        remover, keeper = ("Ours", "theirs") if trouble.remover is self.ours else ("Theirs", "ours")
        messages = {
            "removed": f"{remover} removed {first}, and {keeper} changed it or gave it a subtask.",
            "needed": f"{remover} removed {first}, and {keeper} made {last} depend on it.",
            "parent": f"Both moved {first}, to different places.",
            "levels": f"One side put {first} under {last}, which the other made a subtask.",
            "cycle": f"Together, the two sides make a cycle among tasks {self._some(trouble.uids)}.",
        }
        return Conflict(trouble.kind, messages[trouble.kind])
