"""Reading one heading or bullet, with all that is under it, as a feature."""

import re
from dataclasses import replace

from apm_brief.domain.briefs.brief import Feature, Item, fold
from apm_brief.domain.documents.stated_fields import stated_fields
from apm_brief.domain.documents.tables import as_items, lists_work
from apm_brief.domain.documents.tree import Kind, Node, entries, is_excluded, labelled, lead_in, render
from apm_brief.domain.documents.vocabulary import FINISHED, NOTHING, Facet, is_priority, priority_of
from apm_brief.domain.documents.wording import (
    asks,
    enumeration,
    in_words,
    plain,
    read_line,
    split_label,
    split_name,
    title_of,
)
from apm_checklists.marks import begins_with_tick

ALIAS = "Also listed as: "
TICKED = "The document puts a tick before this, which may mean that it is done."
_REMARK = re.compile(r" \(| [-–—] |[.;] ")  # as in "None (first story)"
_SCENARIO = re.compile(r"(?:given|dado) .* (?:then|entao) ")
_DEPENDS = re.compile(
    r"(?<!not )(?<!n't )\b(?:depends? (?:up)?on|blocked by|depende d[eoa]s?):? ((?:[^.;()]|\.\d){1,200})", re.I
)
_PRIORITY = re.compile(r"(?:^|[.!?] )(?:priority|prioridade?): ([^.;]{1,40})(?=[.;]|$)", re.I)


def read_feature(node: Node, *, is_story: bool = False) -> Feature:
    """A story's bullets describe it, unless they have checkboxes. Any other feature's are its steps."""
    reader = _Reader(node, is_story=is_story)
    reader.read(node.children)
    feature, steps = reader.feature, tuple(dict.fromkeys(item for item in reader.steps() if item.title))
    description = "\n\n".join(filter(None, reader.description))
    if feature.label and fold(feature.title) == fold(feature.label):  # "Requirement 1" says nothing of the work
        said = (*description.split("\n"), *(item.title for item in steps), *reader.acceptance)
        titles = (title_of(plain(text)) for text in said if is_story or asks(text))
        feature = replace(feature, title=next(filter(None, titles), feature.title))
    done = feature.done or (node.done is None and bool(steps) and all(item.done for item in steps))
    return replace(
        feature,
        description=description,
        priority=feature.priority or next(map(priority_of, _stated_priorities(description)), None),
        items=steps,
        details=render(reader.details),
        acceptance=tuple(dict.fromkeys(reader.acceptance)),
        depends_on=tuple(dict.fromkeys(name for name in reader.needs if not NOTHING.fullmatch(fold(name)))),
        done=done,
        started=node.started and not done,
    )


def joined(*mentions: Feature) -> Feature:
    """Make one feature of several mentions of the same work, keeping all that they say."""
    first, done = mentions[0], any(each.done for each in mentions)
    aliases = (f"{ALIAS}{each.title}" for each in mentions if fold(each.title) != fold(first.title))
    return replace(
        first,
        description="\n\n".join(dict.fromkeys(each.description for each in mentions if each.description)),
        details="\n\n".join(dict.fromkeys([*(each.details for each in mentions if each.details), *aliases])),
        items=tuple(dict.fromkeys(item for each in mentions for item in each.items)),
        acceptance=tuple(dict.fromkeys(criterion for each in mentions for criterion in each.acceptance)),
        depends_on=tuple(dict.fromkeys(name for each in mentions for name in each.depends_on)),
        priority=next((each.priority for each in mentions if each.priority), None),
        phase=next((each.phase for each in mentions if each.phase), ""),
        done=done,
        started=any(each.started for each in mentions) and not done,
    )


def stated_dependencies(text: str) -> list[str]:
    return [" ".join(phrase.split()) for line in text.split("\n") for phrase in _DEPENDS.findall(plain(line))]


def _stated_priorities(text: str) -> list[str]:
    """Find sentences such as "Priority: high" among others."""
    return [value for line in text.split("\n") for value in _PRIORITY.findall(plain(line)) if is_priority(value)]


def says_done(node: Node) -> bool:
    facet, value = labelled(node)
    return facet is Facet.STATUS and bool(FINISHED.fullmatch(fold(value)))


class _Reader:
    def __init__(self, node: Node, *, is_story: bool) -> None:
        line = read_line(node.text, heading=node.kind is Kind.HEADING)
        label = line.label or _id_of(node)
        self.feature = Feature(line.title, priority=line.priority, phase=line.phase, label=label, done=bool(node.done))
        self.description, self.needs = [line.rest], stated_dependencies(node.text)
        self._items: list[tuple[Item, str]] = []  # each with the words that lead to its list
        self.details = [Node(Kind.TEXT, TICKED)] if _may_be_done(node) else []
        self.acceptance: list[str] = []
        self._is_story = is_story

    def steps(self) -> list[Item]:
        """Several lists become one, so each of their steps says which it was in."""
        are_several = len({lead for _, lead in self._items}) > 1
        return [
            _saying(item, f"Under: {lead}") if lead and (are_several or is_priority(lead)) else item
            for item, lead in self._items
        ]

    def read(self, nodes: list[Node], lead: str = "") -> None:
        is_divided = sum(node.kind is Kind.HEADING and not labelled(node)[0] for node in nodes) > 1
        for node in nodes:
            facet, value = labelled(node)
            lead = lead_in(node) if node.kind is Kind.TEXT else lead
            is_remark = stated_fields(node.text) or (node.kind is Kind.ITEM and _DEPENDS.match(plain(node.text)))
            if is_excluded(node) or node.kind is Kind.CODE or (is_remark and facet is not Facet.DEPENDENCIES):
                self.needs += stated_dependencies(node.text) if is_remark else []
                self.details.append(node)
            elif facet:
                self._read_facet(node, facet, value)
            elif node.kind is not Kind.HEADING and _SCENARIO.match(fold(node.text[:600])):
                self.acceptance += entries([node])
            elif node.kind is Kind.TEXT:
                # In a story, "depends on" is as often about the product, so only an id counts.
                stated = stated_dependencies(node.text)
                self.needs += (name for name in stated if not self._is_story or split_label(name)[0])
                if self._items:
                    self.details.append(node)
                else:
                    self.description.append(node.text)
            elif (self._is_story and node.done is None) or (node.kind is Kind.TABLE and not lists_work(node)):
                self.details.append(node)
            elif node.kind is Kind.TABLE:
                self._items += ((_item(row), lead) for row in as_items(node))
            elif node.children and is_priority(node.text):
                self.read(node.children, plain(node.text).rstrip(":"))
            elif not fold(node.text) or (node.kind is Kind.HEADING and not is_divided and node.of_kind(Kind.ITEM)):
                self.description += [node.text] if fold(node.text) else []  # it may say when its steps apply
                self.read(node.children, node.text if fold(node.text) else lead)
            else:
                self._items.append((_item(node), "" if node.kind is Kind.HEADING else lead))

    def _read_facet(self, node: Node, facet: Facet, value: str) -> None:
        values = [*filter(None, [in_words(value)]), *entries(node.children)]
        first = values[0] if values else ""
        if facet is Facet.DESCRIPTION:
            self.description += [value, render(node.children)]
        elif facet is Facet.ACCEPTANCE:
            is_scenario = value and node.children and re.match(r"scenario|ac ?\d", fold(node.text))
            self.acceptance += [f"{first}: {'; '.join(values[1:])}"] if is_scenario else _criteria(values)
        elif facet is Facet.STEPS and node.children:
            self.description.append(value)
            self.read(node.children)
        elif facet is Facet.PRIORITY and priority_of(first):
            self.feature = replace(self.feature, priority=priority_of(first))
        elif facet is Facet.DEPENDENCIES:
            stated = (each for each in values if not NOTHING.fullmatch(fold(_REMARK.split(each)[0])))
            self.needs += [" ".join(name.split()) for listed in stated for name in enumeration(listed)]
        elif facet is Facet.PHASE and fold(first):
            phase = f"{split_name(node.text)[0]} {first}" if first.isdigit() else first
            self.feature = replace(self.feature, phase=" ".join(phase.split()))
        else:
            self.feature = replace(self.feature, done=self.feature.done or says_done(node))
            self.details.append(node)


def _may_be_done(node: Node) -> bool:
    return node.done is None and begins_with_tick(node.text)


def _saying(item: Item, more: str) -> Item:
    return replace(item, text=f"{item.text}\n\n{more}".strip())


def _id_of(node: Node) -> str:
    """A table's id column gives a row its number. A plain one is only its place."""
    return node.number if re.fullmatch(r"[A-Za-z][\w.-]*\d", node.number) else ""


def _criteria(lines: list[str]) -> list[str]:
    """Make one criterion of a scenario whose Given, When and Then are on lines of their own."""
    criteria: list[list[str]] = []
    for line in lines:
        word, last = fold(line[:6]).partition(" ")[0], fold(criteria[-1][-1]) if criteria else ""
        is_set_up = criteria and fold(criteria[-1][0]).startswith("given ") and not _SCENARIO.match(last[:600])
        if criteria and (word in ("then", "and", "but") or (word == "when" and is_set_up)):
            criteria[-1].append(line)
        else:
            criteria.append([line])
    return ["; ".join(parts) for parts in criteria]


def _item(node: Node) -> Item:
    line = read_line(node.text, heading=node.kind is Kind.HEADING)
    title, rest = line.title, line.rest
    if (
        " " not in title
        and rest
        and not plain(rest).lower().startswith(title.lower())
        and len(whole := f"{title}: {plain(rest)}".rstrip(".: ")) <= 60
    ):
        title, rest = whole, ""  # "Email" alone would say too little
    label = line.label or _id_of(node)
    text = "\n".join(filter(None, [rest, render(node.children), TICKED * _may_be_done(node)]))
    title = f"{label}: {title}" if label and label != title else title or title_of(plain(text).lstrip("-| "))
    marks = f" ({', '.join(line.marks)})" if line.marks else ""  # a step has no priority or phase of its own
    return Item(title + marks, text, bool(node.done), node.started)
