"""spec-kit's tasks.md. A phase becomes a task, and its checkboxes become subtasks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePosixPath
from textwrap import dedent

from apm_task.adapters.importers.foreign import File, in_our_words
from apm_task.adapters.importers.markdown_lines import Line, lines_of
from apm_task.adapters.importers.unboxed_steps import with_checkboxes
from apm_task.adapters.plan_format.json_text import json_text
from apm_task.domain.import_source import Source
from apm_task.domain.importing import notice_of
from apm_task.domain.task import Priority, Status, Task

_ID = r"T\d{2,6}(?:[a-z]|\.\d+)?"
_LABEL = r"[*`]*\[(?:P|US ?\d+|[\w ,/+-]{1,20})\](?!\()[*`]*"
_ENTRY = re.compile(rf"[*`\[]*(?P<id>{_ID})\b[\]*`:.]*(?P<labels>(?:\s*{_LABEL})*)[\s:*–—-]*(?P<title>.*)", re.I)
_CHECKBOX = re.compile(r"(\s*)(?:[-*+]|\d+[.)])\s+\[(.?)\]\s*(.*)")
_WRAPPED = re.compile(r"\s*(`{3,})(?:markdown|md)[ \t]*\r?\n(.*?)(?:\n\1`*)?", re.DOTALL)
_IDS = re.compile(rf"\b({_ID})\b(?:\s*(?:[-–—]|\.\.\.?|to|through)\s*({_ID})\b)?", re.I)
_WAITS = re.compile(r"\b(?:depends? on|dependent on|blocked by|requires?|needs|after|depends:|deps:)", re.I)
_LEADS = re.compile(r"\bblocks?\b|\bbefore\b|→|->", re.I)
_NEXT_SUBJECT = re.compile(rf",(?=\s*{_ID}\s+(?:blocks|depends|requires|needs)\b)", re.I)
_STORY = re.compile(r"\b(?:user story|US)\s*(\d+)", re.I)
_PHASE = re.compile(r"\bphase\s+(\d+(?:\.\d+)?)", re.I)
_TEST = re.compile(r"^\**independent test[\w ]*\**:\** *(.*(?:\n(?!\*\*).+)*)", re.I | re.MULTILINE)
_PRIORITIES = {"0": Priority.HIGH, "1": Priority.HIGH, "2": Priority.MEDIUM}
_STATUSES = {"x": Status.DONE, "✓": Status.DONE, "~": Status.IN_PROGRESS, "/": Status.IN_PROGRESS}


@dataclass
class _Step:
    id: str
    title: str
    status: Status
    labels: list[str]
    section: str
    indent: int  # -1 for one that is a heading
    lines: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)


@dataclass
class _Phase:
    title: str
    lines: list[Line] = field(default_factory=list)
    steps: list[_Step] = field(default_factory=list)


def read_spec_kit(file: File, text: str) -> Source:
    text = text.rstrip("\x1a")
    if wrapped := _WRAPPED.fullmatch(text.rstrip()):  # a model's answer, saved with its fence
        text = wrapped[2]
    lines = list(lines_of(text))
    sections = _sections(lines)
    if not any(each.steps for each in sections):
        sections = _sections(list(with_checkboxes(lines, _ID)))
    phases = [each for each in sections if each.steps]
    remarks = [line for each in sections if not each.steps for line in each.lines]
    prose = [*(line.text for line in remarks if not line.is_literal), *_drawn(remarks)]
    needs = [_phase_needs(number, phases, prose) for number in range(len(phases))]
    backwards = _order_steps(phases, needs, prose)
    titled = next((each.title for each in sections if each.title), "")
    feature = PurePosixPath(file.name).parent.name or titled or "tasks"
    # Every feature has a "Phase 1: Setup", and whoever takes one needs to know whose it is.
    home = f"Part of the spec-kit feature {feature}. Its spec.md and plan.md give the background."
    tasks = [_task(number, phase, needs[number], home) for number, phase in enumerate(phases)]
    unused = "These dependencies on later steps were left out, since the list runs in order: {}."
    notices = notice_of("DEPENDENCIES_SKIPPED", unused, backwards)
    unnumbered = "These sections have open checkboxes with no id such as T001, which did not become tasks: {}."
    notices += notice_of("RECORDS_SKIPPED", unnumbered, (each.title for each in sections if _has_loose_work(each)))
    return Source("speckit", file.name, list(map(in_our_words, tasks)), feature, notices=notices)


def _has_loose_work(section: _Phase) -> bool:
    """Tell of open checkboxes that are no steps, unless they are the list's own checklist."""
    boxes = (_CHECKBOX.fullmatch(line.text) for line in section.lines if not line.is_literal)
    return "checklist" not in section.title.lower() and any(box and not box[2].strip() for box in boxes)


def _sections(lines: list[Line]) -> list[_Phase]:
    sections, section = [_Phase("")], ""
    step: _Step | None = None
    for line in lines:
        phase = sections[-1]
        indent = len(line.text.expandtabs(4)) - len(line.text.expandtabs(4).lstrip())
        if found := _step(line, section, indent):
            phase.steps.append(step := found)
        elif line.level and (line.level <= 2 or _PHASE.match(line.heading)):
            sections.append(_Phase(line.heading))
            step, section = None, ""
        elif line.level:
            step, section = None, line.heading
        elif step and (indent > step.indent or not line.text.strip()):
            step.lines.append(line.text)
        else:
            step = None
            phase.lines.append(line)
    return sections


def _step(line: Line, section: str, indent: int) -> _Step | None:
    box = None if line.is_literal else _CHECKBOX.fullmatch(line.text) or _CHECKBOX.fullmatch(f"- {line.heading}")
    if not (entry := _ENTRY.fullmatch((box[3] if box else line.heading).strip())):
        return None
    mark = box[2].lower() if box else "x" if re.search(r"✅|\[x\]", line.heading, re.I) else ""
    title = entry["title"] if entry["title"].count("**") % 2 == 0 else entry["title"].replace("**", "", 1)
    labels = [label.upper() for label in re.findall(r"\[(.*?)\]", entry["labels"])]
    status = _STATUSES.get(mark, Status.PENDING)
    return _Step(entry["id"].upper(), title, status, labels, section, -1 if line.level else indent)


def _order_steps(phases: list[_Phase], phase_needs: list[list[int]], prose: list[str]) -> list[str]:
    """Give each step what it needs, and return the stated dependencies that point the wrong way."""
    for phase in phases:
        before: list[_Step] = []
        group: list[_Step] = []
        for step in phase.steps:
            joins = group and "P" in step.labels and "P" in group[-1].labels and step.section == group[-1].section
            before, group = (before, [*group, step]) if joins else (group, [step])
            step.needs = [each.id for each in before]
    steps = [step for phase in phases for step in phase.steps]
    places = {step.id: place for place, step in reversed(list(enumerate(steps)))}
    homes = [number for number, phase in enumerate(phases) for _ in phase.steps]
    awaited: list[set[int]] = []  # by each phase, directly or not
    for needs in phase_needs:
        awaited.append(set(needs).union(*(awaited[each] for each in needs)))
    backwards = []
    for later, earlier in _stated(steps, places, prose):
        if earlier < later and homes[earlier] not in awaited[homes[later]]:
            steps[later].needs.append(steps[earlier].id)
        elif earlier > later:
            backwards.append(f"{steps[later].id} on {steps[earlier].id}")
    return backwards


def _statements(line: str) -> Iterator[str]:
    for sentence in re.split(r";|\.\s", line):
        # A comma parts "T1 blocks T2, T3 blocks T4", but not "T1, T2 block T3".
        start = 0
        for comma in _NEXT_SUBJECT.finditer(sentence):
            if _LEADS.search(said := sentence[start : comma.start()]) or _WAITS.search(said):
                yield said
                start = comma.end()
        yield sentence[start:]


def _stated(steps: list[_Step], places: dict[str, int], prose: list[str]) -> Iterator[tuple[int, int]]:
    """Give pairs of places: a step, and one that the text says it waits for."""

    def named(text: str) -> list[int]:
        spans = ((places.get(one.upper()), places.get((other or one).upper())) for one, other in _IDS.findall(text))
        return [n for first, last in spans if first is not None and last is not None for n in range(first, last + 1)]

    def awaited(text: str) -> list[int]:
        return [n for clause in _WAITS.split(text)[1:] for n in named(_LEADS.split(clause.partition(")")[0])[0])]

    for place, step in enumerate(steps):
        own = (re.sub(r"(?i)\bdependenc(?:y|ies)\**:", "depends:", line) for line in (step.title, *step.lines))
        yield from ((place, earlier) for line in own for earlier in awaited(line))
    for sentence in (each for line in prose for each in _statements(line)):
        if _WAITS.search(sentence):
            subject = named(_WAITS.split(sentence)[0])
            yield from ((later, earlier) for later in subject for earlier in awaited(sentence))
        else:
            for first, second in pairwise(map(named, _LEADS.split(sentence))):
                yield from ((later, earlier) for later in second for earlier in first)


def _phase_needs(number: int, phases: list[_Phase], prose: list[str]) -> list[int]:
    """Give the earlier phases that the text says this one waits for, or else those that spec-kit's layout implies."""
    earlier = phases[:number]
    stated = set()
    for line in prose:
        subject, _, rest = line.partition(":")
        if "+" not in subject and _names(subject, phases[number]):
            clause = " ".join(re.split(r"\s[-–—]\s", rest)[0].split())
            for part in _WAITS.split(clause)[1:]:
                stated |= {n for n, each in enumerate(earlier) if _names(part, each)}
    if stated:
        return sorted(stated)
    shared = max((n for n, each in enumerate(earlier) if not _STORY.search(each.title)), default=-1)
    stories = [] if _STORY.search(phases[number].title) else list(range(shared + 1, number))
    if "polish" in phases[number].title.lower() and any(_STORY.search(each.title) for each in earlier):
        return list(range(next(n for n, each in enumerate(earlier) if _STORY.search(each.title)), number))
    return stories or ([shared] if shared >= 0 else [])


def _names(text: str, phase: _Phase) -> bool:
    if any(set(kind.findall(text)) & set(kind.findall(phase.title)[:1]) for kind in (_PHASE, _STORY)):
        return True
    return any(word in text.lower() and word in phase.title.lower() for word in ("setup", "foundational")) and not (
        _STORY.search(phase.title) or _PHASE.search(text)
    )


def _drawn(lines: list[Line]) -> list[str]:
    """Put the arrows of a Mermaid graph into words."""
    text = "\n".join(line.text for line in lines if line.is_literal)
    labels = {name: label.replace(":", "") for name, label in re.findall(r"\b(\w+)\[([^][\n]*)\]", text)}
    arrows = re.findall(r"\b(\w+) *--> *(?=(\w+))", re.sub(r"\[[^][\n]*\]", "", text))
    return [f"{labels.get(later, later)}: depends on {labels.get(earlier, earlier)}" for earlier, later in arrows]


def _task(number: int, phase: _Phase, needs: list[int], details: str) -> Task:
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
        subtasks=tuple(map(_subtask, phase.steps)),
    )


def _subtask(step: _Step) -> Task:
    extra = {"specKitId": step.id, "labels": step.labels, "section": step.section}
    return Task(
        id=step.id,
        uid="",
        title=step.title,
        status=step.status,
        dependencies=tuple(dict.fromkeys(name for name in step.needs if name != step.id)),
        details=dedent("\n".join(step.lines)).strip().removesuffix("---").strip(),
        extra=tuple((key, json_text(value)) for key, value in extra.items() if value),
    )
