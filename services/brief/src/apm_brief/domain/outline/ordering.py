"""Putting features in an order in which each comes after all that it waits for."""

import heapq
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import groupby, pairwise

from apm_brief.domain.briefs.brief import Brief, Item, fold
from apm_brief.domain.documents.features import stated_dependencies
from apm_brief.domain.documents.names import Names
from apm_brief.domain.documents.task_lists import split_facts
from apm_brief.domain.documents.vocabulary import Role, phase_mark, role_of
from apm_brief.domain.documents.wording import split_label
from apm_errors import Notice, listing
from apm_graph.phases import is_setup, wait_for_phase


@dataclass(frozen=True, slots=True)
class Order:
    """Features are named by their places in the brief."""

    sequence: list[int]
    # Twice the number of each feature's phase. An odd rank lies between phases, and waits for none.
    ranks: list[int]
    waits_for: list[list[int]]
    unknown: list[tuple[int, str]]  # the dependencies that name no feature, and whose they are
    dropped: list[tuple[int, int]]  # the edges that would close a cycle
    moved: set[int]  # to an earlier phase


def order_features(brief: Brief) -> Order:
    ranks = _ranks(brief)
    stated, unknown = _stated(brief, ranks)
    if brief.form != "task list":
        _wait_for_setup(brief, ranks, stated)
    finished, dropped = _break_cycles(stated)
    moved = _reconcile(ranks, stated, finished)
    sequence = _sequence(stated, ranks)
    phases = [list(places) for rank, places in groupby(sequence, ranks.__getitem__) if rank % 2 == 0]
    needs = dict(enumerate(stated))
    for earlier, later in pairwise(phases):
        if _is_done(brief, earlier) or not _is_done(brief, later):  # a "Done" section may well come last
            wait_for_phase(needs, earlier, later)
    return Order(sequence, ranks, stated, unknown, dropped, moved)


def _is_done(brief: Brief, places: list[int]) -> bool:
    return all(brief.features[place].done for place in places)


def notices_about(places: Set[int], order: Order, brief: Brief) -> tuple[Notice, ...]:
    """Say where these features' order is not the stated one. Of the others it has been said, and may be mended."""
    titles = [feature.title for feature in brief.features]
    touched = {each for place in places for each in (place, *order.waits_for[place])}
    findings = {
        "DEPENDENCY_NOT_FOUND": (
            "These dependencies name no feature, so they are only in the details",
            [f"{titles[place]} on “{name}”" for place, name in order.unknown if place in places],
        ),
        "DEPENDENCY_DROPPED": (
            "These dependencies would close a cycle, so they were left out",
            [f"{titles[place]} on {titles[needed]}" for place, needed in order.dropped if {place, needed} & places],
        ),
        "PHASE_CHANGED": (
            "An earlier phase depends on these, so they were moved to it",
            [titles[place] for place in sorted(order.moved & touched)],
        ),
    }
    return tuple(Notice(code, f"{text}: {listing(names, 8)}.") for code, (text, names) in findings.items() if names)


def order_steps(items: Sequence[Item], *, as_listed: bool) -> list[list[int]]:
    """Give, for each of a feature's steps, the others that it says it depends on."""
    facts = [split_facts(item.text)[1] for item in items]
    stated = [
        told.get("Depends on") or ([] if as_listed else stated_dependencies(item.text))
        for item, told in zip(items, facts, strict=True)
    ]
    if not any(stated):
        return [[] for _ in items]
    names = Names((item.title, split_label(item.title)[0], *facts[at].get("Id", ())) for at, item in enumerate(items))
    found = ((place for phrase in phrases for place in names.all(phrase)) for phrases in stated)
    waits_for = [[other for other in dict.fromkeys(needs) if other != place] for place, needs in enumerate(found)]
    _break_cycles(waits_for)
    return waits_for


def _ranks(brief: Brief) -> list[int]:
    names = [*(phase.name for phase in brief.phases), *(feature.phase for feature in brief.features)]
    rank_of = {name: 2 * rank for rank, name in enumerate(dict.fromkeys(fold(name) for name in names if name))}
    ranks = [rank_of.get(fold(feature.phase)) if feature.phase else None for feature in brief.features]
    # A roadmap that lists nothing for a first phase, or starts at a second, puts the other features before it.
    later_only = bool(rank_of) and phase_mark(next(iter(rank_of))).endswith(("2", "post mvp"))
    usual = -2 if later_only else 0 if 0 not in ranks else 1
    # Work that concerns the whole product comes last.
    last = usual if brief.form == "task list" else 2 * len(rank_of) + 1
    return [
        rank if rank is not None else last if role_of(feature.title) is Role.QUALITIES else usual
        for rank, feature in zip(ranks, brief.features, strict=True)
    ]


def _reconcile(ranks: list[int], waits_for: list[list[int]], finished: list[int]) -> set[int]:
    """Change ranks until none is below a prerequisite's. Give the features that had to leave their phases."""
    for place in finished:
        if ranks[place] % 2:
            ranks[place] = max([ranks[place], *(ranks[needed] | 1 for needed in waits_for[place])])
    moved = set()
    for place in reversed(finished):
        for needed in waits_for[place]:
            if ranks[needed] > ranks[place]:
                moved |= set() if ranks[needed] % 2 else {needed}
                ranks[needed] = ranks[place]
    return moved


def _stated(brief: Brief, ranks: list[int]) -> tuple[list[list[int]], list[tuple[int, str]]]:
    named: defaultdict[str, list[int]] = defaultdict(list)
    members: defaultdict[str, list[int]] = defaultdict(list)
    for place, feature in enumerate(brief.features):
        members[fold(feature.phase)].append(place)
        for name in {fold(feature.title), fold(feature.label)} - {""}:
            named[name].append(place)
    stated, unknown = [], []
    for place, feature in enumerate(brief.features):
        needs: list[int] = []
        for name in feature.depends_on:
            key = fold(name)
            if key in named:
                namesakes = [other for other in named[key][:20] if other != place]
                needs += sorted(namesakes, key=lambda other: brief.features[other].area != feature.area)[:1]
            elif not key or key not in members:
                unknown.append((place, name))
            elif not feature.phase or ranks[members[key][0]] > ranks[place]:  # or the phases' order says it already
                needs += members[key][-100:]
        stated.append(list(dict.fromkeys(needs)))
    return stated, unknown


def _wait_for_setup(brief: Brief, ranks: list[int], waits_for: list[list[int]]) -> None:
    """Nothing can be built before the project exists, so a first task that creates it comes before the rest."""
    first = min(range(len(ranks)), key=ranks.__getitem__)
    if is_setup(brief.features[first].title) and not waits_for[first]:
        for place, needs in enumerate(waits_for):
            if place != first and not needs and (ranks[place] == ranks[first] or ranks[place] % 2):
                needs.append(first)


def _break_cycles(waits_for: list[list[int]]) -> tuple[list[int], list[tuple[int, int]]]:
    """Remove the edges that close cycles. Give the features, each after those it waits for, and the edges removed."""
    finished: dict[int, None] = {}
    dropped = []
    # Starting from the end keeps the edges that agree with the document's order.
    for root in reversed(range(len(waits_for))):
        if root in finished:
            continue
        path = {root: iter(waits_for[root])}
        while path:
            place = next(reversed(path))
            needed = next(path[place], None)
            if needed is None:
                finished[path.popitem()[0]] = None
            elif needed in path:
                dropped.append((place, needed))
            elif needed not in finished:
                path[needed] = iter(waits_for[needed])
    removed = set(dropped)
    for place, needs in enumerate(waits_for):
        needs[:] = [needed for needed in needs if (place, needed) not in removed]
    return list(finished), sorted(dropped)


def _sequence(waits_for: list[list[int]], ranks: list[int]) -> list[int]:
    waiting = [len(needs) for needs in waits_for]
    followers: defaultdict[int, list[int]] = defaultdict(list)
    for place, needs in enumerate(waits_for):
        for needed in needs:
            followers[needed].append(place)
    ready = sorted((ranks[place], place) for place, count in enumerate(waiting) if not count)
    sequence = []
    while ready:
        _, place = heapq.heappop(ready)
        sequence.append(place)
        for follower in followers[place]:
            waiting[follower] -= 1
            if not waiting[follower]:
                heapq.heappush(ready, (ranks[follower], follower))
    return sequence
