"""Reading one heading or bullet, with all that is under it, as a feature."""

import re
from dataclasses import dataclass, field

from apm_brief.domain.briefs.brief import Feature, Item, Priority, fold
from apm_brief.domain.documents.stated_fields import stated_fields
from apm_brief.domain.documents.tables import as_items, lists_work
from apm_brief.domain.documents.tree import Kind, Node, render
from apm_brief.domain.documents.vocabulary import Facet, Role, facet_of, priority_of, role_of, rules_out
from apm_brief.domain.documents.wording import (
    LONGEST_TITLE,
    enumeration,
    plain,
    read_line,
    sentences,
    split_name,
    states_work,
    title_of,
)
from apm_text import shorten

_NOTHING = re.compile(r"(?:none|n a|na|no|nothing|tbd|nenhuma?|ninguna|no dependencies)?")
_DONE = re.compile(r"done|completed?|implemented|shipped|concluid[oa]|feito")
_SCENARIO = re.compile(r"(?:given|dado) .* (?:then|entao) ")
_DEPENDS = re.compile(
    r"\b(?:depends? (?:up)?on|dependent on|blocked by|depende d[eoa]s?):? ([^.;()]{1,200}(?:\.\d+)*)", re.I
)
_DENIED = re.compile(r"\b(?:not|never|não) depend|n.t depend", re.I)
_MAY_DEPEND = re.compile(
    r"\b(?:requires|needs|after|builds on|once|requer|após|depois d[eoa]s?):? ([^.;()]{1,200}(?:\.\d+)*)", re.I
)
_STATED_PRIORITY = re.compile(
    r"\b(?:priority|prioridade)(?::| is|) (\w+)|\b(high|medium|low)[- ]priority\b|\b(nice[- ]to[- ]have)\b", re.I
)


@dataclass(slots=True)
class Candidate:
    """A feature while the document is still being read."""

    title: str
    description: list[str] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    details: list[Node] = field(default_factory=list)
    acceptance: list[str] = field(default_factory=list)
    priority: Priority | None = None
    depends_on: list[str] = field(default_factory=list)
    # Phrases such as "needs a database", which are dependencies only if they name a feature.
    hints: list[str] = field(default_factory=list)
    phase: str = ""
    area: str = ""
    label: str = ""
    done: bool = False
    # Its place in a numbered list, and the names of the candidates merged into it.
    number: str = ""
    aliases: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    # Its place in the roadmap, counted from 1.
    turn: int = 0

    def absorb(self, other: "Candidate") -> None:
        """Take in another mention of the same work, keeping all that it says."""
        if fold(other.title) != fold(self.title):
            self.aliases.append(other.title)
            if not other.description:
                self.details.append(Node(Kind.TEXT, f"Also listed as: {other.title}"))
        self.aliases += filter(None, [other.label, *other.aliases])
        self.description += other.description
        self.items += other.items
        self.details += other.details
        self.acceptance += other.acceptance
        self.depends_on += other.depends_on
        self.hints += other.hints
        self.priority = self.priority or other.priority
        self.phase = self.phase or other.phase
        self.turn = self.turn or other.turn
        self.done = self.done or (other.done and fold(other.title) == fold(self.title))

    def finish(self) -> Feature:
        items: dict[tuple[str, str], Item] = {}
        for item in (item for item in self.items if item.title):
            items.setdefault((fold(item.title) or item.title, item.text), item)
        return Feature(
            title=self.title,
            description="\n\n".join(dict.fromkeys(filter(None, self.description))),
            items=tuple(items.values()),
            details=render(self.details),
            acceptance=tuple(dict.fromkeys(filter(None, self.acceptance))),
            priority=self.priority,
            depends_on=tuple(dict.fromkeys(self.depends_on)),
            phase=self.phase,
            area=self.area,
            label=self.label,
            done=self.done or (bool(items) and all(item.done for item in items.values())),
        )


def read_feature(node: Node) -> Candidate:
    line = read_line(node.text, heading=node.kind is Kind.HEADING)
    numbered_id = "" if node.number.replace(".", "").isdigit() or len(node.number) < 2 else node.number
    feature = Candidate(line.title, priority=line.priority, phase=line.phase, number=node.number, done=bool(node.done))
    feature.done = feature.done or line.done
    feature.label = line.label or (numbered_id if any(map(str.isdigit, numbered_id)) else "")
    if line.rest:
        feature.description.append(line.rest)
    _read_statements(feature, node.text)
    _read_parts(feature, node.children, grouped=sum(map(_is_subheading, node.children)) > 1)
    if feature.label and fold(feature.title) == fold(feature.label):  # "Requirement 1" says nothing of the work
        said = (*feature.description, *(item.title for item in feature.items[:1]), *feature.acceptance[:1])
        feature.title = next((title_of(text) for text in map(plain, said) if states_work(text)), "") or feature.title
    return feature


def labelled(node: Node) -> tuple[Facet | None, str]:
    """Give the facet that a node is labelled with, and the value on its own line."""
    if node.kind is Kind.HEADING:
        name, value = split_name(node.text)
        return facet_of(name or node.text), value if name else ""
    if node.kind in (Kind.ITEM, Kind.TEXT):
        name, value = split_name(node.text)
        if not name and node.children:
            name, value = plain(node.text), ""
        return facet_of(name) if name else None, value
    return None, ""


def is_excluded(node: Node) -> bool:
    """Whether a node is struck out, or is labelled as not to be built."""
    name = node.text if node.kind is Kind.HEADING else split_name(node.text)[0]
    struck = node.text.startswith("❌") or (node.text.startswith("~~") and node.text.endswith("~~"))
    aside = re.search(r"[(\[](?:future|deferred|out of scope|won.t have)[)\]]", node.text[:200], re.IGNORECASE)
    future = role_of(name) is Role.OUT_OF_SCOPE and not re.match(
        r"future (?!enh|con|work|feat|imp|idea|sco|pla|road|ver|ext|pha)", fold(name)
    )
    return node.kind is not Kind.CODE and bool(struck or aside or future or rules_out(name))


def entries(nodes: list[Node]) -> list[str]:
    """Give each bullet, row and paragraph of a section as one entry of a list."""
    found = []
    for node in nodes:
        if node.kind is Kind.HEADING:
            inner = entries(node.children)
            general = role_of(node.text) or facet_of(node.text)
            found += inner if general else [f"{node.text}: {'; '.join(inner)}" if inner else node.text]
        elif node.kind is Kind.TABLE:
            found += [" — ".join(filter(None, map(plain, row))) for row in node.rows[1:]]
        elif node.kind is Kind.CODE:
            found.append(node.text)
        elif nested := "; ".join(entries(node.children)):
            found.append(f"{plain(node.text).rstrip(':')}: {nested}")
        elif not node.text.endswith(":"):
            found.append(plain(node.text))
    return [entry.strip() for entry in found if entry.strip()]


def _is_subheading(node: Node) -> bool:
    return node.kind is Kind.HEADING and labelled(node)[0] is None


def _read_parts(feature: Candidate, nodes: list[Node], *, grouped: bool = False) -> None:
    for node in nodes:
        facet, value = labelled(node)
        if is_excluded(node):
            feature.excluded += entries([node])
        elif node.kind is Kind.ITEM and not node.children and stated_fields(node.text):
            feature.details.append(node)
        elif facet:
            _read_facet(feature, node, facet, value)
        elif node.kind is Kind.TABLE and lists_work(node):
            feature.items += map(_item, as_items(node))
        elif node.kind is Kind.TEXT:
            _read_paragraph(feature, node)
        elif node.kind is Kind.ITEM:
            _read_bullet(feature, node)
        elif node.kind is not Kind.HEADING or not node.of_kind(Kind.ITEM, Kind.TEXT, Kind.HEADING, Kind.TABLE):
            feature.details.append(node)
        elif grouped or not node.of_kind(Kind.ITEM):
            feature.items.append(_item(node))
        else:
            _read_parts(feature, node.children)


def _read_paragraph(feature: Candidate, node: Node) -> None:
    _read_statements(feature, node.text)
    if feature.items or len(feature.description) > 1:
        feature.details.append(node)
    else:
        feature.description.append(node.text)


def _read_bullet(feature: Candidate, node: Node) -> None:
    words = fold(node.text)
    if _SCENARIO.match(words[:600]):
        feature.acceptance += entries([node])
    elif _DEPENDS.match(plain(node.text)):
        _read_statements(feature, node.text)
        feature.details.append(node)
    elif re.match(r"important (?:for|to|because) ", words):
        feature.details.append(node)
    elif words:
        feature.hints += (found[1] for found in _DEPENDS.finditer(plain(node.text)))
        feature.items.append(_item(node))
    else:
        _read_parts(feature, node.children)


def _read_facet(feature: Candidate, node: Node, facet: Facet, value: str) -> None:
    values = [*filter(None, [plain(value)]), *entries(node.children)]
    first = values[0] if values else ""
    if facet is Facet.DESCRIPTION:
        feature.description += [value, render(node.children)]
        _read_statements(feature, value)
    elif facet is Facet.ACCEPTANCE:
        feature.acceptance += values
    elif facet is Facet.STEPS and node.children:
        feature.description.append(value)
        _read_parts(feature, node.children)
    elif facet is Facet.PRIORITY and priority_of(first):
        feature.priority = priority_of(first)
    elif facet is Facet.DEPENDENCIES:
        names = (name for listed in values for name in enumeration(listed))
        feature.depends_on += [" ".join(name.split()) for name in names if not _NOTHING.fullmatch(fold(name))]
    elif facet is Facet.PHASE and fold(first):
        feature.phase = f"{split_name(node.text)[0]} {first}".strip() if first.isdigit() else " ".join(first.split())
    else:
        feature.done = feature.done or (facet is Facet.STATUS and bool(_DONE.fullmatch(fold(first))))
        feature.details.append(node)


def stated_dependencies(text: str) -> list[str]:
    """Give what a text says that it depends on, in its own words."""
    affirmed = (sentence for sentence in sentences(plain(text)) if not _DENIED.search(sentence))
    return [name for said in affirmed for found in _DEPENDS.finditer(said) for name in enumeration(found[1].strip())]


def _read_statements(feature: Candidate, text: str) -> None:
    feature.depends_on += stated_dependencies(text)
    for sentence in sentences(plain(text)):
        feature.hints += (found[1] for found in _MAY_DEPEND.finditer(sentence))
        if stated := _STATED_PRIORITY.search(sentence):
            closing = len(sentence) - stated.end() < 2 or ":" in stated[0]
            feature.priority = feature.priority or (
                priority_of(stated[1] or stated[2] or stated[3]) if closing else None
            )


def _item(node: Node) -> Item:
    line = read_line(node.text, heading=node.kind is Kind.HEADING)
    title, rest = line.title, line.rest
    if line.named and rest and len(title.split()) == 1 and len(whole := f"{title}: {plain(rest)}".rstrip(".: ")) <= 60:
        title, rest = whole, ""
    if node.kind is Kind.ITEM and node.text.endswith(":") and node.children:
        # A lead-in says little without what it leads to.
        title = shorten(f"{title}: {'; '.join(plain(child.text) for child in node.children[:6])}", LONGEST_TITLE)
        title = title.rstrip(":; ")
    label = line.label or (node.number if re.fullmatch(r"[A-Za-z][\w.-]*\d", node.number) else "")
    text = "\n".join(filter(None, [rest, render(node.children)]))
    title = f"{label}: {title}" if label and label != title else title or title_of(plain(text).lstrip("-| "))
    return Item(title, text, bool(node.done) or line.done)
