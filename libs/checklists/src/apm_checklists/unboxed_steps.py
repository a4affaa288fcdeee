"""spec-kit lists that have no checkboxes: a table with a step in each row, or lines that begin with a step's id."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from apm_checklists.markdown_lines import Line
from apm_checklists.spec_kit_order import STEP_ID
from apm_text import letters

_STATUS = re.compile(r"[\s*-]*status\**:[*\s]*(.*)", re.IGNORECASE)
_TICK = re.compile(r"✅|✓|✔|\[x\]", re.IGNORECASE)
_DONE = ("done", "completed", "complete", "finished", "closed")
_STARTED = ("inprogress", "doing", "started", "active", "wip")
_TITLES = ("task", "title", "description")


def with_checkboxes(lines: Sequence[Line]) -> Iterator[Line]:
    """Rewrite such steps as spec-kit's own template has them. An id that comes again is only a mention."""
    step = re.compile(rf"(?:[-*+] +|\d+[.)] +)?[*`]*({STEP_ID})[*`]*(?: \[P\])? ?[:.–—-][*`]* +(.+)")
    seen: set[str] = set()

    def is_new(name: str) -> bool:
        return bool(re.fullmatch(STEP_ID, name)) and name not in seen

    def is_detail(line: Line) -> bool:
        return bool(line.text.strip()) and not line.level and not step.fullmatch(line.text)

    columns: list[str] = []
    position = 0
    while position < len(lines):
        line = lines[position]
        position += 1
        cells = [] if line.is_literal else _cells(line.text)
        columns = (columns or cells) if cells else []
        if cells[1:] and is_new(name := cells[0].strip("*`")):
            at = next((n for n, column in enumerate(columns[: len(cells)]) if n and column.lower() in _TITLES), 1)
            others = (pair for n, pair in enumerate(zip(columns, cells, strict=False)) if n not in (0, at))
            title, details = cells[at], [Line(f"- {column}: {cell}") for column, cell in others if cell.strip("-")]
        elif not line.is_literal and (found := step.fullmatch(line.text)) and is_new(name := found[1]):
            title = f"[P] {found[2]}" if "[P]" in line.text[: found.start(2)] else found[2]
            details = list(takewhile(is_detail, map(lines.__getitem__, range(position, len(lines)))))
            position += len(details)
        else:
            yield line
            continue
        seen.add(name)
        parallel = "[P] " if "[P]" in title else ""
        yield Line(f"- [{_mark(details)}] {name} {parallel}{' '.join(title.replace('[P]', '').split())}")
        yield from (each._replace(text=f"  {each.text}") for each in details)


def _cells(text: str) -> list[str]:
    row = text.strip()
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip("|"))] if row.startswith("|") else []


def _mark(details: Sequence[Line]) -> str:
    said = next((found[1] for each in details if (found := _STATUS.fullmatch(each.text))), "")
    word = letters(re.split(r"[(,;—]| - ", said)[0].strip("* "))
    return "x" if _TICK.search(said) or word in _DONE else "~" if word in _STARTED else " "
