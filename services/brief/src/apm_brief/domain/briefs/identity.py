"""Which of a plan's documents a brief is a version of. Many are titled "Requirements", so a title proves little."""

from collections.abc import Sequence
from itertools import chain, count
from pathlib import PurePosixPath

from apm_brief.domain.briefs.brief import Brief, key_of, requirements_of, slug
from apm_brief.domain.briefs.likeness import likeness, renamed
from apm_brief.domain.briefs.records import Record, passages_of, records_of
from apm_brief.domain.plans.plan import Plan, Requirement

_SAME_TEXT = 0.6
_NAME_ALONE = 0.6  # what a known name with another text counts for, if so few are known that it may be chance


def key_in(plan: Plan, brief: Brief, *, revising: bool) -> str:
    """Give the key that the plan knows the brief by, or else one that is free."""
    records = records_of(plan)
    # A saved brief names its key. An untitled document has one made of its path, which may be another's by chance.
    if not records or (brief.key in records and (not brief.source or records[brief.key].source in ("", brief.source))):
        return key_of(brief)
    own = [*requirements_of(brief), *passages_of(brief)]
    best = max(records.values(), key=lambda record: _evidence(brief, own, record, revising))
    if _evidence(brief, own, best, revising):
        return best.key
    path = PurePosixPath(brief.source)
    by_path = (slug(name) for name in (path.stem, f"{path.parent.name} {path.stem}") if brief.source)
    names = chain([key_of(brief)], by_path, (f"{key_of(brief)}-{number}" for number in count(2)))
    return next(name for name in names if name not in records)


def _evidence(brief: Brief, own: Sequence[Requirement], record: Record, revising: bool) -> float:
    held = {_name(known): known for known in (*record.passages, *record.requirements)}
    has_its_title = key_of(brief) == record.key or bool(brief.title and brief.title == record.title)
    named = [(held[_name(new)], new) for new in own if _name(new) in held]
    if brief.source and brief.source == record.source:
        return 2 if has_its_title or named else 0
    is_elsewhere = bool(brief.source and record.source)
    alike = sum(likeness(*pair) >= _SAME_TEXT for pair in named)
    shared: float = alike
    if revising or has_its_title:
        left = {name: known for name, known in held.items() if not known.retired}
        for _, new in named:
            left.pop(_name(new), None)
        shared += len(renamed(list(left.values()), [new for new in own if _name(new) not in held]))
    if (revising or has_its_title) and not is_elsewhere:
        # "Requirement 2" names nothing.
        shared += (_NAME_ALONE if len(named) < 3 else 1) * sum(
            likeness(old, new) < _SAME_TEXT for old, new in named if not new.origin[-1].isdigit()
        )
    share = shared / (min(len(own), len(held)) or 1)
    return share if share > 0.5 or (share == 0.5 and has_its_title and not is_elsewhere) else 0


def _name(requirement: Requirement) -> str:
    return requirement.origin.partition("/")[2]
