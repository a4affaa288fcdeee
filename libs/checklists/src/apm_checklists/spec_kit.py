"""spec-kit's tasks.md. A phase becomes an epic, and its checkboxes become subtasks."""

import re
from textwrap import dedent

from apm_checklists.markdown_lines import Line
from apm_checklists.marks import status_of
from apm_checklists.model import Listed, Priority, TaskList
from apm_checklists.spec_kit_order import PHASE, STEP_ID, Phase, Step, put_in_order
from apm_checklists.unboxed_steps import with_checkboxes

_LABEL = r"[*`]*\[(?:P|US ?\d+|[\w ,/+-]{1,20})\](?!\()[*`]*"
_ENTRY = re.compile(rf"[*`\[]*(?P<id>{STEP_ID})\b[\]*`:.]*(?P<labels>(?:\s*{_LABEL})*)[\s:*–—-]*(?P<title>.*)", re.I)
# A file in a folder, or a folder.
_PATH = re.compile(r"(?<![^\s`(])(?:[\w.*-]+/)+(?:[\w*-][\w.*-]*\.[a-z]\w{0,7}\b|(?![^\s`),;]))")
_CHECKBOX = re.compile(r"(\s*)(?:[-*+]|\d+[.)])\s+\[(.?)\]\s*(.*)")
_TEST = re.compile(r"^\**independent test[\w ]*\**:\** *(.*(?:\n(?!\*\*).+)*)", re.I | re.MULTILINE)
_PRIORITIES: dict[str, Priority] = {"0": "high", "1": "high", "2": "medium"}


def read_spec_kit(lines: list[Line]) -> TaskList | None:
    """Give None if it has no steps such as T001."""
    sections = _sections(lines)
    if not any(each.steps for each in sections):
        sections = _sections(list(with_checkboxes(lines)))
    if not (phases := [each for each in sections if each.steps]):
        return None
    others = [each for each in sections if not each.steps]
    needs, backwards = put_in_order(phases, [line for each in others for line in each.lines])
    rest = (text for each in others for text in (f"{'#' * each.level} {each.title}", *(at.text for at in each.lines)))
    return TaskList(
        title=next((each.title for each in sections if each.title), ""),
        tasks=[_task(number, phase, needs[number]) for number, phase in enumerate(phases)],
        rest="\n".join(rest),
        skipped=[each.title for each in sections if _has_loose_work(each)],
        backwards=backwards,
        is_spec_kit=True,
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
            sections.append(Phase(line.heading, min(line.level, 2)))
            step, section = None, ""
        elif line.level:
            step, section = None, line.heading
            phase.lines.append(line)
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
    status = status_of(mark)
    return Step(entry["id"].upper(), title, status, labels, section, -1 if line.level else indent)


def _task(number: int, phase: Phase, needs: list[int]) -> Listed:
    over_steps = {step.section for step in phase.steps}
    own = (
        line for line in phase.lines if line.text.strip() != "---" and not (line.level and line.heading in over_steps)
    )
    text = "\n".join(f"**{line.heading}**" if line.level else line.text for line in own)
    statuses = {step.status for step in phase.steps}
    rank = re.search(r"\bP([0-9])\b", phase.title)
    return Listed(
        id=f"phase {number + 1}",
        title=phase.title or "Tasks",
        description=re.sub(r"\n{3,}", "\n\n", _TEST.sub("", text)).strip(),
        status=statuses.pop() if len(statuses) == 1 else "in-progress",
        priority=_PRIORITIES.get(rank[1], "low") if rank else "medium",
        needs=[f"phase {each + 1}" for each in needs],
        criteria="\n".join(_TEST.findall(text)).strip(),
        is_epic=True,
        subtasks=list(map(_subtask, phase.steps)),
    )


def _subtask(step: Step) -> Listed:
    return Listed(
        id=step.id,
        number=step.id,
        title=step.title or f"Task {step.id}",
        status=step.status,
        needs=list(dict.fromkeys(name for name in step.needs if name != step.id)),
        details=dedent("\n".join(step.lines)).strip().removesuffix("---").strip(),
        section=step.section,
        labels=list(dict.fromkeys(step.labels)),
        files=list(dict.fromkeys(_PATH.findall(step.title))),
    )
