"""Lists of checkboxes: Kiro's and OpenSpec's, which are numbered, and plain ones."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from textwrap import dedent

from apm_checklists.checklist_order import OPTIONAL, put_in_order
from apm_checklists.markdown_lines import Line
from apm_checklists.marks import status_of, without_tick
from apm_checklists.model import WITHIN, Listed, Priority, TaskList

_BOX = re.compile(r"\s*(?:[-*+•]|(\d{1,4})[.)])\s+\[(.?)\](\\?\*(?=\s))?\s+(\S.*)")
_BARE = re.compile(r"\s*(?:[-*+•]|\d{1,4}[.)])\s+\S")
_NUMBER = re.compile(r"(\d{1,4}(?:\.\d{1,4})+[a-z]?|\d{1,4}(?=[.)]))[.):]? +(?=\S)")
_LEAD_IN = re.compile(r"\*\*([^*]{1,100})\*\*:?|(\w[^:|]{0,60}):|((?:Phase|Milestone|Sprint) \d.{0,80})")
_PHASE = re.compile(r"\W*(?:(?:phase|milestone|sprint|stage|week|fase|etapa) \w{1,4}\b|v\d|mvp\b)", re.I)
# Headings that only say that tasks follow, or what state they are in.
_GENERAL = re.compile(
    r"\W*(?:(?:\w+ )?(?:tasks|features|requirements)|to.?dos?|checklist|backlog|roadmap|(?:implementation )?plan"
    r"|done|completed|doing|in progress|next|now|tarefas|\w+ priority|p\d|critical|important"
    r"|(?:must|should|could|nice.to).haves?)(?: \(.*)?\W*",
    re.I,
)
_CRITERIA = re.compile(r"\W*(?:(?:acceptance|success|exit) criteria|definition of done|done when)\b[*:\s]*(.*)", re.I)
_NOT_WORK = re.compile(
    r"\W*(?:(?:out.of.scope|non.?goals|not.in.scope)(?:(?::| for| in| -) .{1,30})?"
    r"|future(?: \w+){0,2}|later|deferred|icebox|won.t (?:do|have)|(?:open )?questions"
    r"|goals|risks|(?:success )?metrics|fora d[eo] escopo)(?: \(.*)?\W*",
    re.I,
)
_STILL_OPEN = re.compile(r"(?i:\bstill to.?do)\b|\bTODO:|[-*+] \[ \]")
_FIRST_SENTENCE = re.compile(r"(.{20,}?(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?]) +(?![a-z])(.+)")
_LONGEST_TITLE = 120
_PRIORITIES: dict[Priority, str] = {
    "high": "high|critical|p0|must.have",
    "low": "low|p[2-9]|could.have|nice.to.have|optional",
}


@dataclass(eq=False)
class _Entry:
    """A heading or a checkbox, with what stands under it."""

    task: Listed
    depth: int  # a heading's level, or a checkbox's indentation
    parent: "_Entry | None" = None
    lines: list[str] = field(default_factory=list)
    boxes: list["_Entry"] = field(default_factory=list)
    is_work: bool = True
    has_box: bool = False  # which, left open, says that something remains
    has_id: bool = False  # a number after its checkbox, as in a template's list
    is_mixed: bool = False  # its list has entries with no checkbox too, which may be the work that is left

    def path(self) -> list["_Entry"]:
        return [self, *(self.parent.path() if self.parent else ())]


def read_checklist(lines: list[Line]) -> TaskList | None:
    """Give None unless the checkboxes are the bulk of the document."""
    sections = _sections(lines)
    boxes = [box for section in sections for box in section.boxes]
    listed = sum(1 + _size(part.lines) for box in boxes for part in (box, *box.boxes))
    is_numbered = 2 * sum(bool(box.task.number) for box in boxes) > len(boxes)
    if not boxes or listed * (4 if is_numbered else 1) < sum(_size(section.lines) for section in sections):
        return None
    is_divided = sum(bool(section.boxes) for section in sections) > 1
    tasks: list[tuple[Listed, object]] = []
    over_boxes = {each for section in sections if section.boxes for each in section.path()}
    rest, skipped = [], []
    for section in sections:
        phase = next((each for each in section.path() if _PHASE.match(each.task.title)), None)
        if _is_task(section, is_divided=is_divided):
            tasks.append((_finished(section, section.parent), phase))
            continue
        tasks += [(_finished(box, section), phase) for box in section.boxes]
        if section not in over_boxes or section.depth == 1 or any(section.lines):
            rest += [f"{'#' * min(section.depth, 6)} {section.task.title}" if section.depth else "", *section.lines]
        loose = r"\s*[-*+] " if section.boxes else r"\s*[-*+] \[ \]"
        skipped += [section.task.title or "the top"] * any(re.match(loose, line) for line in section.lines)
    for task in (part for whole, _ in tasks for part in (whole, *whole.subtasks)):
        if task.status == "done" and _STILL_OPEN.search(task.details):  # nobody reads a finished task
            skipped.append(f"Left open under the finished entry: {task.title}")
            rest += [f"## {skipped[-1]}", task.details]
    titles = Counter(task.title for task, _ in tasks)
    for task in (task for task, _ in tasks if titles[task.title] > 1 and task.section and not task.number):
        task.title += f" ({task.section.rpartition(WITHIN)[2].partition(':')[0]})"
    seen: Counter[str] = Counter()
    for task in (part for whole, _ in tasks for part in (whole, *whole.subtasks)):
        seen[name := task.number or "item"] += 1
        task.id = name if task.number and seen[name] == 1 else f"{name} ({seen[name]})"
    phases = [[task for task, _ in run] for _, run in groupby(tasks, lambda pair: pair[1])]
    backwards = put_in_order(phases, [bool(key) for key, _ in groupby(tasks, lambda pair: pair[1])], is_numbered)
    title = next((section.task.title for section in sections if section.depth == 1), "")
    are_ticks = all(part.task.status == "done" and not part.has_id for box in boxes for part in (box, *box.boxes))
    only_ticks = are_ticks and any(section.is_mixed for section in sections)
    return TaskList(title, [task for task, _ in tasks], "\n".join(rest), skipped, backwards, only_ticks=only_ticks)


def _size(lines: list[str]) -> int:
    return sum(map(bool, map(str.strip, re.sub(r"(?s)```.*?(?:```|$)", "", "\n".join(lines)).split("\n"))))


def _sections(lines: list[Line]) -> list[_Entry]:
    sections = [_Entry(Listed("", ""), 0)]
    inside: list[_Entry] = []
    boxed: set[bool] = set()  # of the entries in the present list
    for at, line in enumerate(lines):
        text, section = line.text.replace("\xa0", " ").expandtabs(4).rstrip(), sections[-1]
        lead_in = None if line.is_literal else _LEAD_IN.fullmatch(text)
        if lead_in and not _leads_on(text, lines[at + 1 : at + 3]):
            lead_in = None
        if (lead_in or line.level > section.depth) and section.depth > 1 and _CRITERIA.fullmatch(text):
            section.is_work = False  # they stay with their section
        elif line.level or lead_in:
            heading = lead_in[lead_in.lastindex or 0] if lead_in else line.heading
            sections.append(_section(heading, line.level or 7, section))
            inside, boxed = [], set()
            continue
        indent = len(text) - len(text.lstrip())
        while text and inside and indent <= inside[-1].depth:
            inside.pop()
        box = _BOX.fullmatch(text) if section.is_work and not line.is_literal else None
        if text and not inside:
            is_entry = section.is_work and not line.is_literal and _BARE.match(text)
            boxed = boxed | {bool(box)} if is_entry else boxed if indent else set()
            section.is_mixed |= len(boxed) > 1
        # A third level, and a list of criteria, stay text.
        if box and not (inside and (inside[-1].parent or any(map(_CRITERIA.fullmatch, inside[-1].lines[-20:])))):
            inside.append(_add_box(box, indent, inside[0] if inside else None, section))
        elif not re.fullmatch(r"[-*_]{3,}", text):
            (inside[-1] if inside else section).lines.append(text)
    return sections


def _leads_on(text: str, following: list[Line]) -> bool:
    """Whether a line in bold, or with a colon, acts as a heading. "Files:" over a list of files does not."""
    first = next((line.text for line in following if line.text.strip()), "")
    return bool(_BOX.fullmatch(first) or _PHASE.match(text) or _NOT_WORK.fullmatch(text) or _CRITERIA.fullmatch(text))


def _section(heading: str, level: int, before: _Entry) -> _Entry:
    parent = next(each for each in before.path() if each.depth < level)
    task = _named(heading)
    if _PHASE.match(task.title) and task.title[0] in "✅✓✔":
        task.title, task.status = task.title.lstrip("✅✓✔\ufe0f "), "done"
    titles = (task.title, *(each.task.title for each in parent.path()))
    return _Entry(
        task, level, parent, is_work=not any(_NOT_WORK.fullmatch(t) or _CRITERIA.fullmatch(t) for t in titles)
    )


def _named(text: str) -> Listed:
    title, done = without_tick(" ".join(re.sub(r"`[^`]*`|(\*\*)", lambda f: "" if f[1] else f[0], text).split()))
    number = _NUMBER.match(title)
    title = title[number.end() :] if number else title
    return Listed("", title or text, "done" if done else "pending", number=number[1] if number else "")


def _add_box(box: re.Match[str], indent: int, parent: _Entry | None, section: _Entry) -> _Entry:
    task = _named(box[4])
    has_id, task.number = bool(task.number), task.number or ("" if parent else box[1] or "")
    # Kiro marks the task that it is working on with a dash, and an optional one with a star.
    task.status = "in-progress" if box[2] == "-" and task.number else status_of(box[2])
    task.labels = [OPTIONAL] if box[3] else []
    if not parent and section.boxes and task.number.startswith(f"{section.boxes[-1].task.number}."):
        parent = section.boxes[-1]
    (parent or section).boxes.append(entry := _Entry(task, indent, parent, has_box=True, has_id=has_id))
    if len(task.title) > _LONGEST_TITLE and (parts := _FIRST_SENTENCE.match(task.title)):
        task.title, task.details = parts.groups()
    return entry


def _is_task(section: _Entry, *, is_divided: bool) -> bool:
    """Whether a heading names one task, of which its checkboxes are the steps."""
    if not section.task.title or not section.boxes or any(box.boxes for box in section.boxes):
        return False
    if section.task.number and all(box.task.number.startswith(f"{section.task.number}.") for box in section.boxes):
        return True
    is_named = not _PHASE.match(section.task.title) and not _GENERAL.fullmatch(section.task.title)
    return is_divided and is_named


def _finished(entry: _Entry, section: _Entry | None) -> Listed:
    task, headings = entry.task, [each.task for each in section.path()] if section else []
    at = next((n for n, line in enumerate(entry.lines) if _CRITERIA.fullmatch(line)), len(entry.lines))
    task.details = "\n".join([task.details, dedent("\n".join(entry.lines[:at]))]).strip()
    if criteria := entry.lines[at:]:
        task.criteria = (_CRITERIA.sub(r"\1", criteria[0]) + "\n" + dedent("\n".join(criteria[1:]))).strip()
    above = [each.task.title for each in reversed(section.path()) if each.depth > 1] if section else []
    task.section = WITHIN.join(above)
    task.subtasks = [_finished(box, None) for box in entry.boxes]
    is_ticked_below = not (entry.has_box or entry.is_mixed) and {step.status for step in task.subtasks} == {"done"}
    if is_ticked_below or any(each.status == "done" for each in headings):
        task.status = "done"
    for priority, words in _PRIORITIES.items():
        stated = rf"[(\[](?:{words})(?: priority)?[)\]]|\bpriority[*: ]+(?:{words})\b"
        marked = rf"^\W*(?:{words})s?(?: priority| \(|\W*$)|\((?:{words})(?:\)| [-–—] )"
        is_inherited = any(re.search(marked, name, re.I) for name in above)
        if is_inherited or re.search(stated, f"{task.title}\n{task.details}", re.I):
            task.priority = priority
    task.priority = "low" if OPTIONAL in task.labels else task.priority
    return task
