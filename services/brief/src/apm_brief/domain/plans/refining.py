"""A draft in words, with all that it takes to make a good plan of it."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from apm_brief.domain.briefs.likeness import PLACEMENT
from apm_brief.domain.briefs.records import Record
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.fields import FIELDS, stored_name
from apm_brief.domain.plans.lint import Finding, Kind
from apm_brief.domain.plans.plan import Plan, Task
from apm_text import shorten

_MOST_BLOCKS = 3000  # of one section
_Block = tuple[str, str]  # a line that is always shown, and text that may be cut
_STATED = {"constraint": "constraints", "stack": "stack", "non-goal": "non_goals", "question": "open_questions"}


def describe_draft(
    plan: Plan, records: Sequence[Record], tasks: Sequence[Task], found: Sequence[Finding], room: int
) -> str:
    """If it does not all fit, the longest texts are cut to one length, so that every task and passage is named."""
    live = [task for task in tasks if task.status != "cancelled"]
    shown = {task.id for task in live}
    others = Plan(task for task in plan.tasks if task.id not in shown)
    origins = {node.origin.partition(" #")[0] for task in live for node in (task, *task.subtasks)}
    origins |= {each.origin for record in records for each in record.open_passages}
    stated = [each for record in records for each in plan.guidance.get(record.key, ())]
    parts: dict[str, list[_Block]] = {
        "findings": [(f"- {each.kind}: {each.text}", "") for each in found if each.kind is not Kind.UNPLACED][:60],
        **{
            name: [("", "\n".join(f"- {text}" for kind, text in stated if kind == wanted))]
            for wanted, name in _STATED.items()
        },
        "background": [(record.title and f"# {record.title}", record.background) for record in records],
        "unplaced": [(f"{each.id} {each.title}", each.text) for record in records for each in record.open_passages],
        "requirements": [
            # The task that was drafted from one has its text, as has an open passage.
            (
                f"{known.id} {shorten(known.title, 120)}",
                "" if known.origin in origins else known.text.partition(PLACEMENT)[0],
            )
            for record in records
            for known in record.requirements
            if not known.retired
        ],
        "draft": list(islice((block for task in live for block in _blocks(plan, task)), _MOST_BLOCKS)),
        "other_tasks": [("", briefing.overview(others, 6000))],
    }

    def laid_out(most: int) -> dict[str, list[str]]:
        # A passage is all that is known of its part of the document, while a task's title says most of it.
        return {
            name: [
                f"{line}\n{shorten(text, most if name == 'draft' else 4 * most + 200)}".strip("\n")
                for line, text in blocks[:_MOST_BLOCKS]
            ]
            for name, blocks in parts.items()
        }

    def size(most: int) -> int:
        return sum(len(text) + 1 for texts in laid_out(most).values() for text in texts)

    room -= 400  # for the tags
    most = max(bisect_right(range(1, room), room, key=size), 1)
    share = min(room / (size(most) or 1), 1)
    return briefing.sections(
        **{
            name: briefing.within(int(share * sum(len(text) + 1 for text in texts)), texts, len(parts[name]))
            for name, texts in laid_out(most).items()
        }
    )


def _blocks(plan: Plan, task: Task) -> Iterator[_Block]:
    shown = replace(task, status="under way") if task.status == "pending" and plan.is_taken(task) else task
    yield "\n" + briefing.line(shown).replace("Task", "## Task", 1), _body(task)
    for subtask in task.subtasks:
        if subtask.status != "cancelled":
            facts = [subtask.status] * (subtask.status != "pending")
            facts += [f"after {', '.join(subtask.dependencies)}"] * bool(subtask.dependencies)
            facts += [f"serves {', '.join(subtask.requirements)}"] * (
                subtask.requirements not in ((), task.requirements)
            )
            line = f"Subtask {subtask.id}: {shorten(subtask.title, 200)}" + f" ({'; '.join(facts)})" * bool(facts)
            yield line, _body(subtask)


def _body(task: Task) -> str:
    if task.is_closed:
        return ""
    texts = {name: task.text(name) for name in FIELDS if name not in ("title", "priority")}
    said = (f"{stored_name(name)}: {text}" for name, text in texts.items() if text not in ("", "task", task.title))
    return "\n".join("  " + line for text in said for line in text.splitlines() if line.strip())
