"""What a plan remembers of each document that it was made from. The task service keeps it among the guidance."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from apm_brief.domain.briefs.brief import Brief, Note, key_of, slug
from apm_brief.domain.plans.plan import Plan, Requirement, Task, digest
from apm_errors import ApmError, Code, listing
from apm_text import document_named, shorten

TITLE, SOURCE, BACKGROUND, UNPLACED, SET_ASIDE = "brief", "source", "background", "unplaced", "set-aside"
DIGEST, TICKED = "digest", "ticked"
_LONGEST_PASSAGE = 200_000


@dataclass
class Record:
    key: str
    title: str = ""
    source: str = ""  # its path, if it was read from a file
    background: str = ""  # all that its brief says besides the work
    requirements: list[Requirement] = field(default_factory=list)
    passages: list[Requirement] = field(default_factory=list)
    set_aside: set[str] = field(default_factory=set)  # the marks of what needs no further task, or was overruled
    ticked: set[str] = field(default_factory=set)  # the marks of the ticks that the plan has taken

    @property
    def name(self) -> str:
        return self.source or self.key

    @property
    def open_passages(self) -> list[Requirement]:
        """Give those that nobody has cited or dismissed as they are worded now."""
        return [each for each in self.passages if mark_of(each) not in self.set_aside]

    def tasks_in(self, plan: Plan) -> list[Task]:
        cited = {known.id for known in self.requirements}
        return [
            task
            for task in plan.tasks
            if task.came_of(self.key) or any(cited.intersection(each.requirements) for each in (task, *task.subtasks))
        ]


def records_of(plan: Plan) -> dict[str, Record]:
    """Give the documents by key, oldest first. One that version 0.1.0 planned has only its requirements."""
    records = {key: Record(key) for key in plan.guidance}
    unrecorded: dict[str, Record] = {}
    for known in plan.requirements.values():
        key, slash, _ = known.origin.partition("/")
        if slash:
            (records.get(key) or unrecorded.setdefault(key, Record(key))).requirements.append(known)
    for key, stated in plan.guidance.items():
        record, said = records[key], dict(stated)
        record.title, record.source, record.background = (said.get(kind, "") for kind in (TITLE, SOURCE, BACKGROUND))
        notes = (Note(*text.partition("\n")[::2]) for kind, text in stated if kind == UNPLACED)
        record.passages = _passages(key, notes)
        record.set_aside = {text for kind, text in stated if kind == SET_ASIDE}
        record.ticked = {mark for kind, text in stated if kind == TICKED for mark in text.split()}
    return records | unrecorded


def record_named(plan: Plan, name: str) -> Record:
    records = records_of(plan)
    if key := document_named(name, {key: record.source for key, record in records.items()}):
        return records[key]
    known = listing(record.name for record in records.values()) or "none"
    raise ApmError(Code.INVALID_ARGUMENT, f"{shorten(name, 100)!r} is not one of the plan's documents: {known}.")


def passages_of(brief: Brief) -> list[Requirement]:
    """Give the unplaced text as requirements in waiting. Each becomes one when a task cites it."""
    opening = [Note(brief.title, brief.description)] if brief.unplaced and not brief.features else []
    notes = (Note(" ".join(note.heading.split()) or "Text", note.text.strip()) for note in (*opening, *brief.unplaced))
    return _passages(key_of(brief), dict.fromkeys(note for note in notes if note.text))


def _passages(key: str, notes: Iterable[Note]) -> list[Requirement]:
    seen: Counter[str] = Counter()
    passages = []
    for note in notes:
        seen[name := slug(note.heading)] += 1
        origin = f"{key}/~{name}" + (f"~{seen[name]}" if seen[name] > 1 else "")
        passages.append(
            Requirement(f"U-{digest(origin)[:6]}", origin, note.heading, shorten(note.text, _LONGEST_PASSAGE))
        )
    return passages


def is_passage(requirement: Requirement) -> bool:
    return "/~" in requirement.origin


def mark_of(requirement: Requirement) -> str:
    """Differs once the wording does, so that what was set aside comes back when it is rewritten."""
    return digest(*requirement.wording)


def brief_name(plan: Plan, key: str) -> str:
    """Name a document's saved brief, without the suffix. The first document has the plain name."""
    return "project-brief" if key == next(iter(records_of(plan)), key) else f"project-brief.{slug(key)}"
