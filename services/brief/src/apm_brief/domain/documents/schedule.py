"""Tying together the places where a document names the same work: its features, roadmap and dependencies."""

import re
from dataclasses import replace
from itertools import pairwise, product

from apm_brief.domain.briefs.brief import Feature, fold
from apm_brief.domain.documents.features import joined
from apm_brief.domain.documents.names import Names
from apm_brief.domain.documents.tree import Kind, Node
from apm_brief.domain.documents.wording import plain, read_line, split_label
from apm_graph.phases import is_setup

_GROUNDWORK = re.compile(r"\b(?:groundwork|foundations?|set ?up|infrastructure|scaffolding|phase 0)\b")
_WAITS = re.compile(r" (?:depends? (?:up)?on|requires?|(?:is |are )?blocked by|dependem? d[eoa]s?) ", re.I)
_ARROW = re.compile(r" ?(?:→|-{1,2}>|=>) ?")


def scheduled(features: list[Feature], roadmap: list[Feature], *, leads: bool) -> tuple[list[Feature], list[Feature]]:
    """Give features the phases of the entries that name them. Also give what can't be placed.

    An entry that names no feature may be, in other words, a feature that no entry names. So that no work is there
    twice, only one kind is kept: the entries if the roadmap `leads`, and otherwise the features and any groundwork.
    """
    names = Names((feature.title, feature.label) for feature in features if roadmap)
    order: list[int | Feature] = []
    named: dict[int, list[Feature]] = {}
    for entry in roadmap:
        places = names.all(f"{entry.label} {entry.title}".strip()) or names.all(entry.title)
        phases = {features[place].phase or named.get(place, [entry])[0].phase for place in places}
        # A feature that comes again in a later phase, as "Fuzzy search" after "Search", is further work.
        if not places or not phases <= {"", entry.phase}:
            order.append(entry)
            continue
        for place in places:
            order += [] if place in named else [place]
            told = entry if place == places[0] else Feature(entry.title, phase=entry.phase, done=entry.done)
            named.setdefault(place, []).append(told)
    unnamed = [feature for place, feature in enumerate(features) if place not in named]
    ordered = [joined(features[each], *named[each]) if isinstance(each, int) else each for each in order]
    others = [each for each in order if isinstance(each, Feature)]
    if not unnamed or not others:
        return ordered + unnamed, []
    if leads:
        return ordered, unnamed
    first = roadmap[0].phase if _GROUNDWORK.search(fold(roadmap[0].phase)) else None
    left = {id(entry): entry for entry in others if entry.phase != first and not is_setup(entry.title)}
    unnamed = [replace(each, depends_on=(*each.depends_on, first)) if first else each for each in unnamed]
    return [each for each in ordered if id(each) not in left] + unnamed, list(left.values())


def linked(features: list[Feature], numbers: dict[str, str], orders: list[Node]) -> list[Feature]:
    """Rewrite each dependency as a name that the brief holds. One that names nothing stays as stated."""
    if not orders and not any(feature.depends_on for feature in features):
        return features
    names = Names(
        (each.title, each.label, numbers.get(each.title, ""), *(split_label(item.title)[0] for item in each.items))
        for each in features
    )
    phases = {fold(feature.phase) for feature in features}

    def resolved(phrase: str, place: int) -> list[str]:
        found = [] if fold(phrase) in phases else names.all(phrase.replace("Stories ", "Story "))
        if not found and len(parts := re.split(r",? and |, ", phrase, maxsplit=50)) > 1 and fold(phrase) not in phases:
            return [name for part in parts[:50] for name in resolved(part, place)] + parts[50:]
        return [name_of(other) for other in found if other != place] if found else [phrase]

    def name_of(place: int) -> str:
        return features[place].title if names.exactly(features[place].title) == place else features[place].label

    needs = [[name for phrase in each.depends_on for name in resolved(phrase, at)] for at, each in enumerate(features)]
    for earlier, later in (pair for section in orders for pair in _pairs(section, names, features)):
        needs[later] += [name_of(earlier)] if earlier != later else []
    return [replace(each, depends_on=(*dict.fromkeys(filter(None, needs[at])),)) for at, each in enumerate(features)]


def _pairs(section: Node, names: Names, features: list[Feature]) -> list[tuple[int, int]]:
    """Read "B depends on A" and "A → B", or failing those a numbered list."""
    pairs: list[tuple[int, int]] = []
    for line in (plain(line).rstrip(".") for node in section.walk() for line in node.text.split("\n")):
        steps = _WAITS.split(line, maxsplit=1)[::-1] if _WAITS.search(line) else _ARROW.split(line)
        found = [pair for before, after in pairwise(map(names.all, steps)) for pair in product(before, after)]
        # People draw a single arrow either way, so the document's own order decides.
        pairs += [(min(pair), max(pair)) for pair in found] if len(_ARROW.findall(line)) == 1 else found
    listed = (
        names.one(read_line(node.text).title) for node in section.walk() if node.kind is Kind.ITEM and node.number
    )
    chain = pairwise(dict.fromkeys(place for place in listed if place is not None))
    # Phases order themselves.
    return pairs or [(one, other) for one, other in chain if features[one].phase == features[other].phase]
