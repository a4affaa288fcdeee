"""A task list as a brief's features. What a feature or a step has no field for goes in the last lines of its text."""

import re
from collections import Counter
from collections.abc import Mapping

from apm_brief.domain.briefs.brief import Feature, Item
from apm_brief.domain.documents.vocabulary import role_of
from apm_checklists import Listed

_FACT = re.compile(r"(Id|Area|Depends on|Priority|Type|Labels|Files): (.+)")


def features_of(tasks: list[Listed]) -> tuple[Feature, ...]:
    everything = [part for task in tasks for part in (task, *task.subtasks)]
    titles = Counter(task.title.casefold() for task in tasks)
    labels = {task.id: task.id for task in tasks if task.number or titles[task.title.casefold()] > 1}
    names = {part.id: part.id if part.number else _line(part.title) for part in everything} | labels
    return tuple(
        Feature(
            title=_line(task.title),
            description=task.description,
            items=tuple(_item(step, names) for step in task.subtasks),
            details=_with_facts(task.details, {"Type": "epic" * task.is_epic, "Labels": "; ".join(task.labels)}),
            acceptance=(task.criteria,) if task.criteria else (),
            priority=task.priority,
            depends_on=tuple(names[name] for name in task.needs),
            area="" if task.section.isalpha() and role_of(task.section) else task.section,
            label=labels.get(task.id, ""),
            done=task.status == "done",
            started=task.status == "in-progress",
        )
        for task in tasks
    )


def split_facts(text: str) -> tuple[str, dict[str, list[str]]]:
    """Part a text from the facts that end it."""
    body, _, last = text.rpartition("\n\n")
    found = [_FACT.fullmatch(line) for line in last.split("\n")]
    return (body, {fact[1]: fact[2].split("; ") for fact in found if fact}) if all(found) else (text, {})


def _item(step: Listed, names: Mapping[str, str]) -> Item:
    facts = {
        "Id": step.number and step.id,
        "Area": _line(step.section),
        "Depends on": "; ".join(names[name] for name in step.needs),
        "Priority": step.priority if step.priority != "medium" else "",
        "Labels": "; ".join(step.labels),
        "Files": "; ".join(step.files),
    }
    text = _with_facts(step.details, facts)
    return Item(_line(step.title), text, step.status == "done", step.status == "in-progress")


def _with_facts(text: str, facts: Mapping[str, str]) -> str:
    return "\n\n".join([text, "\n".join(f"{name}: {value}" for name, value in facts.items() if value)]).strip()


def _line(text: str) -> str:
    return " ".join(text.split())
