"""A plan in words, for a model or an agent. Every part is bounded, and says what it leaves out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from apm_brief.domain.briefs.brief import Brief
from apm_brief.domain.briefs.records import Record, records_of
from apm_brief.domain.plans.fields import FIELDS
from apm_brief.domain.plans.plan import Plan, Requirement, Task
from apm_text import shorten

_STATED = {"constraint": "Constraints", "stack": "Technologies", "non-goal": "Out of scope"}
_IN_THE_LINE = ("title", "priority")


@dataclass(frozen=True, slots=True)
class Surroundings:
    repository: str = ""
    brief: str = ""

    @property
    def has_code(self) -> bool:
        return bool(self.repository) and not self.repository.startswith("Languages: none yet")


def sections(**parts: str) -> str:
    """Wrap each part that has text in tags, which keep people's words apart from the instructions."""
    return "\n\n".join(
        f"<{name}>\n{text.strip().replace(f'</{name}>', f'< /{name}>')}\n</{name}>"
        for name, text in parts.items()
        if text.strip()
    )


def within(room: int, texts: Iterable[str], total: int, separator: str = "\n") -> str:
    """Join as many of `total` texts as fit. Those after them are never made."""
    kept: list[str] = []
    for text in texts:
        room -= len(text) + len(separator)
        if room < 0:
            break
        kept.append(text)
    return separator.join([*kept, f"({total - len(kept):,} more are not shown)"] if total > len(kept) else kept)


def describe_brief(brief: Brief, room: int = 100_000) -> str:
    from apm_brief.domain.documents import write_brief
    from apm_brief.domain.documents.saved import unescape_block

    return shorten(unescape_block(write_brief(brief, "markdown")), room)


def brief_for(plan: Plan, tasks: Iterable[Task], saved: str, room: int = 12_000) -> str:
    """Give the brief that these tasks came from. The saved one, which a person may edit, is a lone document's."""
    from apm_brief.domain.documents.saved import unescape_block

    records = records_of(plan)
    if len(records) < 2 and saved:
        return shorten(unescape_block(saved), room)
    families = Plan(plan.parent(task) or task for task in tasks)
    own = [record for record in records.values() if record.tasks_in(families)] or list(records.values())
    return "\n\n".join(shorten(_recorded(plan, record), room // len(own)) for record in own).strip()


def _recorded(plan: Plan, record: Record) -> str:
    stated = plan.guidance.get(record.key, ())
    lists = {heading: [f"- {text}" for kind, text in stated if kind == wanted] for wanted, heading in _STATED.items()}
    unplaced = (f"## {each.title}\n{each.text}" for each in record.passages)
    parts = ("\n".join([f"## {name}", *items]) for name, items in lists.items() if items)
    return "\n\n".join([f"# {record.title}", *parts, record.background, *unplaced]) if stated else ""


def overview(plan: Plan, room: int = 20_000) -> str:
    """List the top-level tasks, open ones first."""
    tasks = sorted((task for task in plan.tasks if task.status != "cancelled"), key=lambda task: task.is_closed)
    return within(room, map(line, tasks), len(tasks) + plan.unread)


def describe(task: Task, room: int = 20_000) -> str:
    texts = {name.replace("_", " ").capitalize(): task.text(name) for name in FIELDS if name not in _IN_THE_LINE}
    share = room // (sum(map(bool, [*texts.values(), task.subtasks])) or 1)
    lines = [line(task), *(f"{label}: {shorten(text, share)}" for label, text in texts.items() if text)]
    if task.subtasks:
        lines += ["Subtasks:", within(share, (f"  {line(part)}" for part in task.subtasks), len(task.subtasks))]
    return "\n".join(lines)


def describe_all(tasks: Sequence[Task], room: int) -> str:
    share = max(room // (len(tasks) or 1) - 200, 150)
    return within(room, (describe(task, share) for task in tasks), len(tasks), "\n\n")


def state(requirements: Iterable[Requirement], room: int = 20_000) -> str:
    listed = list(requirements)
    share = max(room // (len(listed) or 1) - 150, 0)
    texts = (f"{known.id} {shorten(known.title, 120)}\n{shorten(known.text, share)}" for known in listed)
    return within(room, texts, len(listed), "\n\n")


def cited_by(plan: Plan, *tasks: Task) -> list[Requirement]:
    names = dict.fromkeys(name for task in tasks for name in task.requirements)
    return [plan.requirements[name] for name in names if name in plan.requirements]


def line(task: Task) -> str:
    facts = [
        "claimed" if task.claimed else task.status,
        task.priority,
        f"after {shorten(', '.join(task.dependencies), 200)}" if task.dependencies else "",
        f"serves {shorten(', '.join(task.requirements), 200)}" if task.requirements else "",
    ]
    return f"Task {task.id}: {shorten(task.title, 200)} ({'; '.join(filter(None, facts))})"
