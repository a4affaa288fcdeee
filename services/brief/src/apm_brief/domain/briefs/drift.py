"""How a brief's requirements differ from those that a plan holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from apm_brief.domain.briefs.brief import Brief, Feature, fold, key_of, requirements_of
from apm_brief.domain.plans.plan import Plan, Requirement

PLACEMENT = "\n\nPlace in the plan:\n"
_ALIKE = 0.7
_MOST_PAIRS_COMPARED = 250_000


@dataclass(frozen=True)
class Drift:
    brief: Brief  # keyed as the plan knows it
    is_known: bool  # whether the plan was made from an earlier form of this brief
    # A requirement that the plan has, even as a retired one, carries its id.
    current: tuple[Requirement, ...]
    fresh: tuple[Requirement, ...]
    changed: tuple[tuple[Requirement, Requirement], ...]  # as it was, and as it is
    gone: tuple[Requirement, ...]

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
        return (*self.fresh, *(new for _, new in self.changed), *retired)

    def earlier_origin(self, origin: str) -> str:
        return self._earlier_origins.get(origin, origin)

    @cached_property
    def _earlier_origins(self) -> dict[str, str]:
        return {new.origin: old.origin for old, new in self.changed}


def compare(brief: Brief, plan: Plan, *, revising: bool) -> Drift:
    brief = replace(brief, key=_known_key(brief, plan, revising))
    held = {known.origin: known for known in plan.requirements.values() if known.origin.startswith(f"{brief.key}/")}
    stated = [replace(new, id=held[new.origin].id) if new.origin in held else new for new in _stated(brief)]
    cited = {name for task in plan.everything() for name in task.requirements}
    # If every task that came of the brief has been deleted, it is planned anew.
    is_known = any(known.id in cited for known in held.values()) or any(t.came_of(brief.key) for t in plan.tasks)
    active = {origin: known for origin, known in held.items() if is_known and not known.retired}
    origins = {new.origin for new in stated}
    missing = [known for origin, known in active.items() if origin not in origins]
    earlier = active | _renamed(missing, [new for new in stated if not new.id])
    current = [replace(new, id=earlier[new.origin].id) if new.origin in earlier else new for new in stated]
    pairs = [(earlier[new.origin], new) for new in current if new.origin in earlier]
    kept = {old.id for old, _ in pairs}
    return Drift(
        brief,
        is_known,
        current=tuple(current),
        fresh=tuple(new for new in current if new.origin not in earlier),
        changed=tuple((old, new) for old, new in pairs if _wording(old) != _wording(new)),
        gone=tuple(known for known in missing if known.id not in kept),
    )


def _stated(brief: Brief) -> list[Requirement]:
    return [
        replace(stated, text=stated.text + _placement(feature))
        for stated, feature in zip(requirements_of(brief), brief.features, strict=True)
    ]


def _placement(feature: Feature) -> str:
    """Put a feature's phase, priority and prerequisites into its text, so that a change to them is a change to it."""
    facts = {"Id": feature.label, "Area": feature.area, "Phase": feature.phase, "Priority": feature.priority}
    facts["Depends on"] = ", ".join(feature.depends_on)
    told = "\n".join(f"{name}: {value}" for name, value in facts.items() if value)
    return PLACEMENT + told if told else ""


def _wording(requirement: Requirement) -> tuple[str, ...]:
    """Ignore letter case and spacing, but not punctuation: "< 5" is not "> 5"."""
    texts = (requirement.origin, requirement.title, requirement.text)
    return tuple("".join(text.casefold().split()) for text in texts)


def _known_key(brief: Brief, plan: Plan, revising: bool) -> str:
    """Recognise a retitled document by its features. Unless it is said to be a revision, most must be unchanged."""

    def marks(requirements: Sequence[Requirement]) -> set[tuple[str, str]]:
        return {(known.origin.partition("/")[2], "" if revising else fold(known.text)) for known in requirements}

    by_key: dict[str, list[Requirement]] = {}
    for known in plan.requirements.values():
        if "/" in known.origin:
            by_key.setdefault(known.origin.partition("/")[0], []).append(known)
    if key_of(brief) in by_key or not by_key:
        return key_of(brief)
    own = marks(_stated(brief))
    shared, key = max((len(own & marks(requirements)), key) for key, requirements in by_key.items())
    return key if shared > len(own) / (4 if revising else 2) else key_of(brief)


def _renamed(missing: Sequence[Requirement], new: Sequence[Requirement]) -> dict[str, Requirement]:
    """Pair requirements that vanished with new ones that say nearly the same, by the new one's origin."""
    if len(missing) * len(new) > _MOST_PAIRS_COMPARED:
        return {}
    words = {known.origin: _words(known) for known in (*missing, *new)}
    scored = [(_likeness(words[old.origin], words[known.origin]), old, known) for old in missing for known in new]
    pairs: dict[str, Requirement] = {}
    for likeness, old, known in sorted(scored, key=lambda pair: -pair[0]):
        if likeness >= _ALIKE and known.origin not in pairs and old not in pairs.values():
            pairs[known.origin] = old
    return pairs


def _words(requirement: Requirement) -> tuple[set[str], set[str]]:
    body = set(fold(requirement.text.partition(PLACEMENT)[0]).split())
    return body | set(fold(requirement.title).split()), body


def _likeness(one: tuple[set[str], set[str]], other: tuple[set[str], set[str]]) -> float:
    # A long text that stayed the same under a new title counts, but a short one may be the same by chance.
    comparable = [(one[0], other[0]), *([(one[1], other[1])] if len(one[1]) >= 6 else [])]
    return max(len(first & second) / (len(first | second) or 1) for first, second in comparable)
