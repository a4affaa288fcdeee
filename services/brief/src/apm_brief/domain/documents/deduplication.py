"""Making one list of features from a document that names its work more than once."""

import re
from dataclasses import replace

from apm_brief.domain.briefs.brief import Item, fold
from apm_brief.domain.documents.features import Candidate
from apm_brief.domain.documents.matching import Index, terms
from apm_brief.domain.documents.tree import render
from apm_brief.domain.documents.wording import plain, split_label

_FULL_LIST = 5


def merge_repeats(features: list[Candidate]) -> list[Candidate]:
    """Join features of one name, unless their areas, phases or ids tell them apart."""
    kept: dict[tuple[str, ...], Candidate] = {}
    for feature in features:
        key = (fold(feature.title) or feature.title, feature.area, feature.phase, feature.label)
        if kept.setdefault(key, feature) is not feature:
            kept[key].absorb(feature)
    return list(kept.values())


def merge_roadmap(features: list[Candidate], scheduled: list[Candidate]) -> list[Candidate]:
    """Give features the phases of the roadmap entries that name them. Other entries are work of their own."""
    titles = Index(feature.title for feature in features)
    labels = {fold(feature.label): place for place, feature in enumerate(features) if feature.label}
    steps = [(feature, item) for feature in features for item in feature.items]
    step_titles = Index(item.title for _, item in steps)
    moved: set[int] = set()
    own: list[Candidate] = []
    for turn, entry in enumerate(scheduled, 1):
        entry.turn = turn
        places = _named_by(entry, titles, labels)
        # A later phase that names a feature in other words, as in "advanced search", is further work.
        repeats = not entry.items and all(terms(entry.title) == titles.terms[place] for place in places)
        if places and (repeats or all(features[place].phase in ("", entry.phase) for place in places)):
            _schedule([features[place] for place in places], entry)
            continue
        owners = [None if (at := step_titles.same(part)) is None else steps[at][0] for part in _parts(entry.title)]
        if len(owners) > 1 and owners[0] and all(owner and owner.phase in ("", entry.phase) for owner in owners):
            _schedule([owner for owner in owners if owner], entry)
            continue
        step = step_titles.same(entry.title)
        if step is not None and id(steps[step][1]) not in moved:
            owner, item = steps[step]
            if not owner.phase or owner.phase == entry.phase:
                owner.absorb(entry)
                continue
            moved.add(id(item))
            entry.description.append(item.text or item.title)
        own.append(entry)
    for feature in features:
        feature.items = [item for item in feature.items if id(item) not in moved]
    return sorted(_fold_into_entries(features, own), key=lambda feature: feature.turn or len(scheduled) + 1)


def _schedule(features: list[Candidate], entry: Candidate) -> None:
    features[0].absorb(entry)
    for feature in features:
        feature.phase = feature.phase or entry.phase
        feature.turn = feature.turn or entry.turn


def _parts(title: str) -> list[str]:
    return re.split(r",? (?:and|&|e) |, ", title)


def _named_by(entry: Candidate, titles: Index, labels: dict[str, int]) -> list[int]:
    if (label := fold(entry.label or entry.title)) in labels:
        return [labels[label]]
    parts = _parts(entry.title)
    each = [labels.get(fold(split_label(part)[0]), titles.same(part)) for part in parts] if len(parts) > 1 else [None]
    if None not in each:
        return list(dict.fromkeys(place for place in each if place is not None))
    place = titles.same(entry.title)
    return [] if place is None else [place]


def _fold_into_entries(features: list[Candidate], entries: list[Candidate]) -> list[Candidate]:
    """Join each feature that no entry names with the entry that describes it in other words, if there is one."""
    titles = Index(entry.title for entry in entries)
    wordings = Index(" ".join([entry.title, *(item.title for item in entry.items)]) for entry in entries)
    taken: set[int] = set()
    for feature in features:
        place = titles.covering(feature.title, 0.66)
        place = wordings.covering(feature.title, 0.66) if place is None else place
        if not feature.phase and place is not None and terms(feature.title) & titles.terms[place]:
            if place not in taken:
                feature.absorb(entries[place])
            feature.phase = entries[place].phase
            taken.add(place)
    return features + [entry for place, entry in enumerate(entries) if place not in taken]


def merge_restatements(features: list[Candidate], restatements: list[Candidate], heading: str) -> list[Candidate]:
    """File stories and scope lists under the features that they retell, as criteria.

    The others are work too. Beside a full list of features, the one-liners among them share a task named `heading`.
    """
    titles = Index(feature.title for feature in features)
    wordings = Index(map(_wording, features))
    own = []
    for story in restatements:
        place = titles.same(story.title)
        place = wordings.covering(story.title, 0.4) if place is None else place
        if place is None:
            own.append(story)
            continue
        features[place].acceptance.append(_told(story))
        features[place].absorb(replace(story, title=features[place].title, description=[], done=False))
    brief = [story for story in own if not (story.items or story.acceptance or story.phase or story.depends_on)]
    if len(features) < _FULL_LIST or len(brief) < 2:
        return features + own
    items = [Item(story.title, "\n".join([_told(story), render(story.details)]).strip(), story.done) for story in brief]
    gathered = set(map(id, brief))
    return [*features, *(story for story in own if id(story) not in gathered), Candidate(heading, items=items)]


def _told(story: Candidate) -> str:
    told = plain(" ".join(story.description))
    return told if terms(story.title) <= terms(told) else f"{story.title}: {told}".rstrip(": ")


def _wording(feature: Candidate) -> str:
    return " ".join([feature.title, *feature.description, *(f"{item.title} {item.text}" for item in feature.items)])
