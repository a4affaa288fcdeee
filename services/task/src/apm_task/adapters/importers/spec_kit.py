"""spec-kit's tasks.md. A phase becomes an epic, and its checkboxes become subtasks."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from textwrap import dedent

from apm_task.adapters.importers.foreign import File, in_our_words
from apm_task.adapters.importers.markdown_lines import Line, lines_of
from apm_task.adapters.importers.spec_kit_order import PHASE, STEP_ID, Phase, Step, put_in_order
from apm_task.adapters.importers.unboxed_steps import with_checkboxes
from apm_task.adapters.plan_format.counting import check_count
from apm_task.adapters.plan_format.json_text import json_text
from apm_task.domain.imports.source import SPEC_KIT, Source, notice_of
from apm_task.domain.plan.task import Priority, Status, Task, TaskType

_LABEL = r"[*`]*\[(?:P|US ?\d+|[\w ,/+-]{1,20})\](?!\()[*`]*"
_ENTRY = re.compile(rf"[*`\[]*(?P<id>{STEP_ID})\b[\]*`:.]*(?P<labels>(?:\s*{_LABEL})*)[\s:*–—-]*(?P<title>.*)", re.I)
# A file in a folder, or a folder.
_PATH = re.compile(r"(?<![^\s`(])(?:[\w.*-]+/)+(?:[\w*-][\w.*-]*\.[a-z]\w{0,7}\b|(?![^\s`),;]))")
_CHECKBOX = re.compile(r"(\s*)(?:[-*+]|\d+[.)])\s+\[(.?)\]\s*(.*)")
_STEP_LINE = re.compile(r"[\r\n](?:[^\w\r\n]|[\dx])*+T\d\d", re.I)  # in any form: a checkbox, a heading or a row
_WRAPPED = re.compile(r"\s*(`{3,})(?:markdown|md)[ \t]*\r?\n(.*?)(?:\n\1`*)?", re.DOTALL)
_TEST = re.compile(r"^\**independent test[\w ]*\**:\** *(.*(?:\n(?!\*\*).+)*)", re.I | re.MULTILINE)
_PRIORITIES = {"0": Priority.HIGH, "1": Priority.HIGH, "2": Priority.MEDIUM}
_STATUSES = {"x": Status.DONE, "✓": Status.DONE, "~": Status.IN_PROGRESS, "/": Status.IN_PROGRESS}


def check_steps(texts: Iterable[str]) -> None:
    """Refuse too many before parsing the Markdown, which is slow."""
    check_count(line for text in texts for line in _STEP_LINE.finditer(text))


def read_spec_kit(file: File, text: str) -> Source:
    if wrapped := _WRAPPED.fullmatch(text.rstrip()):  # a model's answer, saved with its fence
        text = wrapped[2]
    lines = list(lines_of(text))
    sections = _sections(lines)
    if not any(each.steps for each in sections):
        sections = _sections(list(with_checkboxes(lines)))
    phases = [each for each in sections if each.steps]
    needs, backwards = put_in_order(phases, [line for each in sections if not each.steps for line in each.lines])
    titled = next((each.title for each in sections if each.title), "")
    folder = PurePosixPath(file.name).parent.name
    feature = folder or titled or "tasks"
    # Every feature has a "Phase 1: Setup", and whoever takes one needs to know whose it is.
    home = f"Part of the spec-kit feature {feature}. Its spec.md and plan.md give the background."
    tasks = [_task(number, phase, needs[number], home) for number, phase in enumerate(phases)]
    unused = "These dependencies on later steps were left out, since the list runs in order: {}."
    notices = notice_of("DEPENDENCIES_SKIPPED", unused, backwards)
    unnumbered = "These sections have open checkboxes with no id such as T001, which did not become tasks: {}."
    notices += notice_of("RECORDS_SKIPPED", unnumbered, (each.title for each in sections if _has_loose_work(each)))
    return Source(
        SPEC_KIT, file.name, list(map(in_our_words, tasks)), feature, notices=notices, tag_is_guess=not folder
    )


def _has_loose_work(section: Phase) -> bool:
    """Tell of open checkboxes that are no steps, unless they are the list's own checklist."""
    boxes = (_CHECKBOX.fullmatch(line.text) for line in section.lines if not line.is_literal)
    return "checklist" not in section.title.lower() and any(box and not box[2].strip() for box in boxes)


def _sections(lines: list[Line]) -> list[Phase]:
    sections, section = [Phase("")], ""
    step: Step | None = None
    for line in lines:
        phase = sections[-1]
        indent = len(line.text.expandtabs(4)) - len(line.text.expandtabs(4).lstrip())
        if found := _step(line, section, indent):
            phase.steps.append(step := found)
        elif line.level and (line.level <= 2 or PHASE.match(line.heading)):
            sections.append(Phase(line.heading))
            step, section = None, ""
        elif line.level:
            step, section = None, line.heading
        elif step and (indent > step.indent or not line.text.strip()):
            step.lines.append(line.text)
        else:
            step = None
            phase.lines.append(line)
    return sections


def _step(line: Line, section: str, indent: int) -> Step | None:
    box = None if line.is_literal else _CHECKBOX.fullmatch(line.text) or _CHECKBOX.fullmatch(f"- {line.heading}")
    if not (entry := _ENTRY.fullmatch((box[3] if box else line.heading).strip())):
        return None
    mark = box[2].lower() if box else "x" if re.search(r"✅|\[x\]", line.heading, re.I) else ""
    title = entry["title"] if entry["title"].count("**") % 2 == 0 else entry["title"].replace("**", "", 1)
    labels = [label.upper() for label in re.findall(r"\[(.*?)\]", entry["labels"])]
    status = _STATUSES.get(mark, Status.PENDING)
    return Step(entry["id"].upper(), title, status, labels, section, -1 if line.level else indent)


def _task(number: int, phase: Phase, needs: list[int], details: str) -> Task:
    text = "\n".join(line.text for line in phase.lines if line.text.strip() != "---")
    statuses = {step.status for step in phase.steps}
    rank = re.search(r"\bP([0-9])\b", phase.title)
    return Task(
        id=f"phase {number + 1}",
        uid="",
        title=phase.title or "Tasks",
        description=re.sub(r"\n{3,}", "\n\n", _TEST.sub("", text)).strip(),
        status=statuses.pop() if len(statuses) == 1 else Status.IN_PROGRESS,
        priority=_PRIORITIES.get(rank[1], Priority.LOW) if rank else Priority.MEDIUM,
        dependencies=tuple(f"phase {each + 1}" for each in needs),
        details=details,
        test_strategy="\n".join(_TEST.findall(text)).strip(),
        type=TaskType.EPIC,
        subtasks=tuple(map(_subtask, phase.steps)),
    )


def _subtask(step: Step) -> Task:
    extra = {"specKitId": step.id, "section": step.section}
    return Task(
        id=step.id,
        uid="",
        title=step.title,
        status=step.status,
        dependencies=tuple(dict.fromkeys(name for name in step.needs if name != step.id)),
        details=dedent("\n".join(step.lines)).strip().removesuffix("---").strip(),
        labels=tuple(dict.fromkeys(step.labels)),
        files=tuple(dict.fromkeys(_PATH.findall(step.title))),
        extra=tuple((key, json_text(value)) for key, value in extra.items() if value),
    )
