"""Requirements have no uid, so those of three versions are told apart by what they say."""

from itertools import count

from msgspec.structs import replace

from apm_task.domain.merge.sides import Version
from apm_task.domain.plan.pairing import REQUIREMENT_CLUES, Clue, pair_up
from apm_task.domain.plan.task import Header, Requirement, number_in

_CLUES_TO_THE_PAST: tuple[Clue[Requirement], ...] = (
    *REQUIREMENT_CLUES,
    lambda each: each.title and (each.id, each.title),
    lambda each: each.text,
    lambda each: each.title,
    lambda each: each.id,
)


def with_merged_ids(base: Version, ours: Version, theirs: Version) -> list[tuple[Header, dict[str, str]]]:
    """Give each version's header with the ids that its requirements have after the merge, and those ids by the old."""
    was, mine, other = (version.header.requirements for version in (base, ours, theirs))
    my_past, other_past = (pair_up(side, was, _CLUES_TO_THE_PAST) for side in (mine, other))
    my_new = [n for n in range(len(mine)) if n not in my_past]
    other_new = [n for n in range(len(other)) if n not in other_past]
    twins = pair_up([other[n] for n in other_new], [mine[n] for n in my_new], REQUIREMENT_CLUES)
    fresh = (f"R{n}" for n in count(max(ours.counters.requirement, theirs.counters.requirement) + 1))

    # Ours keep their ids, except where theirs renumbered one that we left alone. No two of ours share one.
    mine_by_past = {past: n for n, past in my_past.items()}
    followed = {
        own: other[n].id
        for n, past in other_past.items()
        if (own := mine_by_past.get(past)) is not None and mine[own].id == was[past].id != other[n].id
    }
    my_ids = [followed.get(n, each.id) for n, each in enumerate(mine)]
    taken: set[str] = set()
    for n in sorted(range(len(mine)), key=followed.__contains__):
        my_ids[n] = next(fresh) if my_ids[n] in taken else my_ids[n]
        taken.add(my_ids[n])

    def free(name: str) -> str:
        was_ours = base.counters.requirement < number_in(name.removeprefix("R")) <= ours.counters.requirement
        taken.add(name := next(fresh) if was_ours or name in taken else name)
        return name

    past_ids = {past: my_ids[n] for past, n in mine_by_past.items()}
    past_ids |= {past: free(other[n].id) for n, past in other_past.items() if past not in past_ids}
    other_ids = {n: past_ids[past] for n, past in other_past.items()}
    for position, n in enumerate(other_new):
        other_ids[n] = my_ids[my_new[twins[position]]] if position in twins else free(other[n].id)
    return [
        _renamed(base.header, [past_ids.get(n, f"removed {each.id}") for n, each in enumerate(was)]),
        _renamed(ours.header, my_ids),
        _renamed(theirs.header, [other_ids[n] for n in range(len(other))]),
    ]


def _renamed(header: Header, ids: list[str]) -> tuple[Header, dict[str, str]]:
    pairs = list(zip(header.requirements, ids, strict=True))
    requirements = tuple(replace(each, id=name) for each, name in pairs)
    return replace(header, requirements=requirements), {each.id: name for each, name in reversed(pairs)}
