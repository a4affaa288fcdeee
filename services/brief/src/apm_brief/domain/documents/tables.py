"""Reading a table of features or phases as the list that it stands for."""

import re

from apm_brief.domain.briefs.brief import fold
from apm_brief.domain.documents.tree import Kind, Node
from apm_brief.domain.documents.vocabulary import Facet, facet_of, phase_mark
from apm_brief.domain.documents.wording import enumeration, plain, split_label

_ID = re.compile(r"(?:\w+ )?id|no?|ref|key|code|codigo|")
_WORK = re.compile(
    r"(?:feature|requirement|task|capability|(?:user )?story|epic|deliverable|funcionalidade?|requisito|tarefa"
    r"|historia)(?: name)?|i want(?: to)?"
)
_NAME = re.compile(r"name|title|item|module|nome|titulo|recurso")


def lists_work(table: Node) -> bool:
    heads = [fold(head) for head in table.rows[0]]
    return any(_WORK.fullmatch(head) for head in heads) or any(split_label(plain(row[0]))[0] for row in table.rows[1:2])


def as_items(table: Node) -> list[Node]:
    """Make an item of each row, with the other columns as labelled parts."""
    heads = [plain(head) for head in table.rows[0]]
    columns = range(len(heads))
    words = [fold(head) for head in heads]
    id_column = next((column for column in columns if _ID.fullmatch(words[column]) and _holds_ids(table, column)), None)
    others = [column for column in columns if column != id_column] or [0]
    named = [column for pattern in (_WORK, _NAME) for column in others if pattern.fullmatch(words[column])]
    untyped = [column for column in others if facet_of(heads[column]) in (None, Facet.DESCRIPTION)]
    name_column = (named or untyped or others)[0]
    items = []
    for row in table.rows[1:]:
        parts = [_part(heads[column], row[column]) for column in others if column != name_column and row[column]]
        number = "" if id_column is None else plain(row[id_column])
        if row[name_column] or parts:
            items.append(Node(Kind.ITEM, row[name_column] or number, parts, number=number))
    return items


def with_rows(nodes: list[Node]) -> list[Node]:
    """Put items in the place of each table."""
    return [item for node in nodes for item in (as_items(node) if node.kind is Kind.TABLE else [node])]


def as_phases(table: Node) -> list[Node]:
    """Make a heading of each row of a table that has a row for each phase. Any other table gives none."""
    heads = [plain(head) for head in table.rows[0]]
    rows = table.rows[1:]
    if facet_of(heads[0]) is not Facet.PHASE and not (rows and all(phase_mark(plain(row[0])) for row in rows)):
        return []
    phases = []
    for row in rows:
        name = plain(row[0])
        phase = Node(Kind.HEADING, f"{heads[0]} {name}" if name.isdigit() else name)
        for head, cell in zip(heads[1:], row[1:], strict=True):
            if facet_of(head) is Facet.STEPS or _WORK.fullmatch(fold(head)):
                members = (member for line in _lines(cell) for member in enumeration(line))
                phase.children += [Node(Kind.ITEM, member) for member in members]
            elif cell:
                phase.children.append(Node(Kind.TEXT, f"{head}: {cell}" if head else cell))
        phases.append(phase)
    return phases


def _holds_ids(table: Node, column: int) -> bool:
    cells = (plain(row[column]) for row in table.rows[1:])
    return all(len(cell.split()) < 2 or split_label(cell)[0] for cell in cells)


def _lines(cell: str) -> list[str]:
    lines = (re.sub(r"^(?:[-•*]|\d+\.) ", "", line.strip()) for line in re.split(r"<br ?/?>", cell))
    return list(filter(None, lines))


def _part(head: str, cell: str) -> Node:
    lines = _lines(cell)
    if facet_of(head) in (Facet.STEPS, Facet.ACCEPTANCE) and len(lines) > 1:
        return Node(Kind.HEADING, head, [Node(Kind.ITEM, line) for line in lines])
    return Node(Kind.TEXT, (": " if facet_of(head) else " — ").join(filter(None, [head, " ".join(lines)])))
