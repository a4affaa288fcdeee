"""Recognising a requirement under another title."""

from collections.abc import Sequence

from apm_brief.domain.briefs.brief import fold
from apm_brief.domain.plans.plan import Requirement

PLACEMENT = "\n\nPlace in the plan:\n"
_ALIKE = 0.7
_MOST_PAIRS_COMPARED = 250_000

_Words = tuple[set[str], set[str]]


def renamed(missing: Sequence[Requirement], new: Sequence[Requirement]) -> dict[str, Requirement]:
    """Pair requirements that vanished with new ones that say nearly the same, by the new one's origin."""
    if len(missing) * len(new) > _MOST_PAIRS_COMPARED:
        return {}
    before, after = ([(known, _words(known)) for known in each] for each in (missing, new))
    scored = [(_likeness(ours, theirs), old, known) for old, ours in before for known, theirs in after]
    pairs: dict[str, Requirement] = {}
    for score, old, known in sorted(scored, key=lambda pair: -pair[0]):
        if score >= _ALIKE and known.origin not in pairs and old not in pairs.values():
            pairs[known.origin] = old
    return pairs


def likeness(one: Requirement, other: Requirement) -> float:
    return _likeness(_words(one), _words(other))


def _words(requirement: Requirement) -> _Words:
    body = set(fold(requirement.text.partition(PLACEMENT)[0]).split())
    return body | set(fold(requirement.title).split()), body


def _likeness(one: _Words, other: _Words) -> float:
    # A long text that stayed the same under a new title counts, but a short one may be the same by chance.
    comparable = [(one[0], other[0]), *([(one[1], other[1])] if len(one[1]) >= 6 else [])]
    return max(len(first & second) / (len(first | second) or 1) for first, second in comparable)
