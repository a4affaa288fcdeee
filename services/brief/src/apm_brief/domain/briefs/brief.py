"""What is to be built, whether it came from a document or an interview, and the requirements that it states."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from apm_brief.domain.plans.plan import Requirement
from apm_text import without_accents

Priority = Literal["high", "medium", "low"]
Form = Literal["", "outline", "sections", "task list", "prose"]

_WORD = re.compile(r"\w[\w+#]*")
_LONGEST_SLUG = 60


class Stage(StrEnum):
    """The interview's stages, in order."""

    PROJECT_OVERVIEW = "project_overview"
    GOALS_AND_STAKEHOLDERS = "goals_and_stakeholders"
    CONSTRAINTS = "constraints"
    TECHNOLOGIES = "technologies"
    TIMELINE_AND_PHASES = "timeline_and_phases"
    FEATURES = "features"
    REVIEW = "review"


@dataclass(frozen=True, slots=True)
class Item:
    """One step or part of a feature."""

    title: str
    # Its full wording, if the title is shorter, and whatever was nested under it.
    text: str = ""
    done: bool = False
    started: bool = False

    @property
    def checkbox(self) -> str:
        return "[x]" if self.done else "[~]" if self.started else "[ ]"


@dataclass(frozen=True, slots=True)
class Feature:
    """One piece of work."""

    title: str
    description: str = ""
    items: tuple[Item, ...] = ()
    details: str = ""
    acceptance: tuple[str, ...] = ()
    priority: Priority | None = None
    # The titles or labels of features, or the names of phases.
    depends_on: tuple[str, ...] = ()
    # The name of one of the brief's phases.
    phase: str = ""
    # The heading that it shares with related features.
    area: str = ""
    # The document's own id for it, such as "FR-3".
    label: str = ""
    done: bool = False
    started: bool = False
    # It is a requirement that stories cite, and no task of its own.
    cited_only: bool = False
    # The labels of such requirements, or their titles.
    cites: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Phase:
    name: str
    description: str = ""


@dataclass(frozen=True, slots=True)
class Note:
    """A passage that informs the work without being work: personas, risks, architecture, a glossary."""

    heading: str
    text: str


@dataclass(frozen=True, slots=True)
class Brief:
    title: str = ""
    description: str = ""
    goals: tuple[str, ...] = ()
    stakeholders: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    technologies: tuple[str, ...] = ()
    timeline: str = ""
    phases: tuple[Phase, ...] = ()
    features: tuple[Feature, ...] = ()
    out_of_scope: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    # Tells this brief's requirements from another's. Empty means the title does. To read a retitled document as a
    # revision of an earlier brief, give it `key_of(earlier)`.
    key: str = ""
    # Passages that may hold work, but whose structure does not say what.
    unplaced: tuple[Note, ...] = ()
    # How its document stated the work. A task list is taken as written, whichever planner is chosen.
    form: Form = field(default="", compare=False)
    source: str = field(default="", compare=False)  # its document's path
    digest: str = field(default="", compare=False)  # of the text there

    @property
    def needs_model(self) -> bool:
        return self.form == "prose"


def open_stages(brief: Brief) -> tuple[Stage, ...]:
    """Give the stages that the brief says nothing about. Review is always open."""
    known = {
        Stage.PROJECT_OVERVIEW: brief.description,
        Stage.GOALS_AND_STAKEHOLDERS: brief.goals or brief.stakeholders,
        Stage.CONSTRAINTS: brief.constraints,
        Stage.TECHNOLOGIES: brief.technologies,
        Stage.TIMELINE_AND_PHASES: brief.timeline or brief.phases,
        Stage.FEATURES: brief.features,
    }
    return tuple(stage for stage in Stage if not known.get(stage))


def requirements_of(brief: Brief) -> tuple[Requirement, ...]:
    """Give one requirement for each of the brief's features, in the same order."""
    key = key_of(brief)
    names = [slug(feature.title) for feature in brief.features]
    uses = Counter(names)
    seen: Counter[str] = Counter()
    requirements = []
    for name, feature in zip(names, brief.features, strict=True):
        place = feature.area or feature.phase or feature.label
        unique = f"{slug(place)}.{name}" if uses[name] > 1 and place else name
        seen[unique] += 1
        origin = f"{key}/{unique}" if seen[unique] == 1 else f"{key}/{unique}~{seen[unique]}"
        title = f"{feature.label}: {feature.title}" if feature.label else feature.title
        requirements.append(Requirement("", origin, title, statement_of(feature) or feature.title))
    return tuple(requirements)


def key_of(brief: Brief) -> str:
    return brief.key or slug(brief.title or "brief")


def fold(text: str) -> str:
    """Reduce text to its words, so that letter case, accents, punctuation and spacing make no difference."""
    return " ".join(_WORD.findall(without_accents(text).casefold()))


def slug(text: str) -> str:
    """Make a readable key of bounded length. Texts that fold differently get different keys."""
    words = fold(text).replace(" ", "-")
    if 0 < len(words) <= _LONGEST_SLUG:
        return words
    digest = hashlib.sha256((words or text).encode(errors="replace")).hexdigest()[:8]
    return f"{words[: _LONGEST_SLUG - 9]}-{digest}".lstrip("-")


def statement_of(feature: Feature) -> str:
    items = "\n".join(f"- {item.title}" + f"\n{item.text}".rstrip().replace("\n", "\n  ") for item in feature.items)
    criteria = "\n".join(f"- {criterion}" for criterion in feature.acceptance)
    parts = (feature.description, items, feature.details, criteria and f"Acceptance criteria:\n{criteria}")
    return "\n\n".join(filter(None, parts))
