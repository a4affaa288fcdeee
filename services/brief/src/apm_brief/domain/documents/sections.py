"""Sorting a document's sections into work, background, and what can't be placed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from textwrap import indent

from apm_brief.domain.briefs.brief import Brief, Feature, Form, Note, Phase, fold, statement_of
from apm_brief.domain.documents.features import read_feature
from apm_brief.domain.documents.schedule import linked, scheduled
from apm_brief.domain.documents.tables import with_rows
from apm_brief.domain.documents.tree import NAMED_LABEL, Kind, Node, entries, is_excluded, labelled, render
from apm_brief.domain.documents.vocabulary import (
    NOTHING,
    WORK_ROLES,
    Role,
    is_never_a_feature,
    is_solution,
    phase_mark,
    role_of,
)
from apm_brief.domain.documents.wording import asks, enumeration, plain, sentences, split_label, split_name
from apm_brief.domain.documents.work import Work
from apm_checklists.marks import heads_finished_work

_LISTS = (Role.GOALS, Role.PEOPLE, Role.CONSTRAINTS, Role.TECHNOLOGIES, Role.OUT_OF_SCOPE)
_LEAST_PROSE = 500
_SENTENCE = re.compile(r"(?:an?|the|this|it|we|uma?) ")


class Sections:
    def __init__(self, root: Node) -> None:
        self._by_role: defaultdict[Role | None, list[Node]] = defaultdict(list)
        self._unplaced: list[Note] = []
        self._timeline: list[Node] = []
        self._form: Form = "outline"
        self._add_document(root)
        background = self._by_role.pop(Role.CONTEXT, [])
        self._by_role[Role.CONTEXT] = [section for section in background if not _has_phases(section)]
        self._unplaced += _passages(filter(_has_phases, background), whole=True)

    def brief(self, stated: Work | None = None) -> Brief:
        """Make the brief. If a template or a task list has `stated` the work, no other section holds any."""
        work = stated or self._work()
        features = work.features if stated else work.once_each()
        if stated:
            self._by_role[Role.CONSTRAINTS] += self._by_role.pop(Role.QUALITIES, [])
        features += filter(None, map(self._quality, self._by_role.pop(Role.QUALITIES, [])))
        features = linked(features, work.numbers, [] if stated else self._by_role[Role.ORDER])
        lists = {role: entries([node for each in self._by_role[role] for node in each.children]) for role in _LISTS}
        unread = (*WORK_ROLES, Role.ROADMAP, Role.ORDER, Role.DESIGN, None)
        unplaced = (
            *self._unplaced,
            *_passages(work.remarks),
            *_passages(section for role in unread for section in self._by_role[role]),
        )
        description = render(node for section in self._by_role[Role.OVERVIEW] for node in section.children)
        left = len(description) + sum(len(note.text) for note in unplaced)
        is_prose = left > max(2 * sum(len(each.title + statement_of(each)) for each in features), _LEAST_PROSE)
        return Brief(
            description=description,
            goals=_once(lists[Role.GOALS]),
            stakeholders=_once(lists[Role.PEOPLE]),
            constraints=_once(lists[Role.CONSTRAINTS]),
            technologies=_once(lists[Role.TECHNOLOGIES]),
            out_of_scope=_once([*lists[Role.OUT_OF_SCOPE], *work.excluded]),
            timeline=render(self._timeline),
            phases=_in_order(list(work.phases.values())),
            features=tuple(features),
            notes=tuple(_passages(self._by_role[Role.CONTEXT], whole=True)),
            unplaced=unplaced,
            form="prose" if not stated and (is_prose or 2 * work.from_prose >= len(features)) else self._form,
        )

    def _add_document(self, root: Node) -> None:
        loose, opening = Node(Kind.HEADING), Node(Kind.HEADING)
        for node in root.children:
            if section := node if node.level else _as_section(node):
                self._add(section, _role_at_the_top(section))
            else:
                is_about_it = node.kind is Kind.TABLE and not any(node.rows[0])  # such as its author and status
                (opening if node.kind in (Kind.TEXT, Kind.CODE) or is_about_it else loose).children.append(node)
        self._by_role[Role.OVERVIEW].insert(0, opening)
        self._by_role[None] += [loose] if loose.children else []

    def _add(self, section: Node, role: Role | None) -> None:
        inner = [node for node in section.of_kind(Kind.HEADING) if role_of(node.text) or phase_mark(node.text)]
        if role is None and sum(not labelled(node)[0] or is_never_a_feature(node.text) for node in inner) > 1:
            self._add_document(section)  # it only wraps other sections
        elif role is Role.OUT_OF_SCOPE or (role in (Role.FEATURES, Role.ROADMAP) and _names_work(section)):
            self._by_role[role].append(Node(Kind.HEADING, section.text, [section]))  # the heading says something too
        else:
            self._by_role[role].append(own := replace(section, children=[]))
            for node in section.children:
                part = node if node.level else _as_section(node) if role in (Role.OVERVIEW, Role.GOALS) else None
                if part and role and _stands_alone(part, role):
                    self._add(part, role_of(part.text))
                else:
                    own.children.append(node)

    def _work(self) -> Work:
        work = Work()
        finished = [section for section in self._by_role[None] if heads_finished_work(section.text)]
        self._by_role[None] = [section for section in self._by_role[None] if not heads_finished_work(section.text)]
        # Documents tell their work again as stories or as scope, so only the first kind of list that has any is read.
        for role in WORK_ROLES:
            for section in [] if work.features else self._by_role.pop(role, []):
                work.add_list(section)
        roadmap = Work(phases=work.phases, excluded=work.excluded, remarks=work.remarks)
        for section in self._by_role.pop(Role.ROADMAP, []):
            self._timeline += roadmap.add_roadmap(section)
        leads = not work.features or any(entry.done or entry.started for entry in roadmap.features)
        if not work.features:
            self._add_other_sections(work)
        if not work.features and not roadmap.features:
            self._add_solution(work)
        if not work.features and not roadmap.features:
            self._add_prose(work)
        for section in finished:  # last, since these say nothing of where the open work is
            work.add_list(section)
        self._form = "outline" if roadmap.features else self._form
        work.features, left = scheduled(work.once_each(), roadmap.once_each(), leads=leads)
        by_heading: defaultdict[str, list[str]] = defaultdict(list)
        for each in left:
            text = f"- {each.title}\n{indent(statement_of(each), '  ')}".strip()
            by_heading[each.phase or each.area or ("Features" if leads else "Roadmap")].append(text)
        self._unplaced += [Note(heading, "\n".join(lines)) for heading, lines in by_heading.items()]
        return work

    def _add_other_sections(self, work: Work) -> None:
        """With no list of features, each section that is nothing else is one."""
        for section in self._by_role.pop(None, []):
            work.from_prose += bool(section.children) and not any(node.kind is Kind.ITEM for node in section.walk())
            (work.add if section.text else work.add_list)(section)
            self._form = "sections" if section.text else self._form
        if self._form == "sections":  # what seems an overview, such as "Proposed solution", may hold work too
            work.remarks += (section for section in self._by_role[Role.OVERVIEW] if section.text)
        if work.features:  # then "Metrics" or "Notes" may be one too
            context = self._by_role.pop(Role.CONTEXT, [])
            for section in context:
                self._by_role[Role.CONTEXT if is_never_a_feature(section.text) else None].append(section)

    def _add_solution(self, work: Work) -> None:
        """Beside a list of features it only sums them up, but a proposal may have no other list."""
        for section in self._by_role.pop(Role.OVERVIEW):
            if is_solution(section.text) and section.of_kind(Kind.ITEM, Kind.HEADING):
                work.add_list(section)
            else:
                self._by_role[Role.OVERVIEW].append(section)

    def _add_prose(self, work: Work) -> None:
        """With no structure at all, a first draft has a task for each paragraph that asks for something."""
        for section in self._by_role[Role.OVERVIEW]:
            work.remarks.append(rest := replace(section, children=[]))
            for node in section.children:
                said = sentences(plain(node.text)) if node.kind is Kind.TEXT else []
                first = next((at for at, text in enumerate(said) if asks(text)), None)
                if first is None:
                    rest.children.append(node)
                else:
                    work.from_prose += 1
                    work.add(Node(Kind.ITEM, " ".join(said[first:])))

    def _quality(self, section: Node) -> Feature | None:
        parts = with_rows(section.children)
        return replace(read_feature(replace(section, children=parts)), phase="") if parts else None


def _as_section(line: Node) -> Node | None:
    """Read a line such as "Tech stack: Go, SQLite" as the section that it stands for."""
    name, value = split_name(line.text) if line.kind in (Kind.TEXT, Kind.ITEM) else ("", "")
    if name and phase_mark(name) and line.kind is Kind.TEXT:
        return Node(Kind.HEADING, "Roadmap", [line])
    if (role := role_of(name)) not in (*_LISTS, Role.FEATURES):
        return None
    members = enumeration(value) if role in (Role.FEATURES, Role.TECHNOLOGIES) else [value] * bool(value)
    if role is Role.FEATURES and members[1:] and _SENTENCE.match(fold(value)):
        return Node(Kind.HEADING, "", [line])  # its commas part no features
    return Node(Kind.HEADING, name, [*(Node(Kind.ITEM, text) for text in members), *line.children])


def _role_at_the_top(section: Node) -> Role | None:
    if is_excluded(section):
        return Role.OUT_OF_SCOPE
    if phase_mark(section.text) and role_of(section.text) is not Role.FEATURES:
        return Role.ROADMAP
    return role_of(section.text) or (Role.FEATURES if split_label(section.text)[0] else None)


def _has_phases(section: Node) -> bool:
    """Background that lists phases, as a migration path does, may hold work."""
    return sum(node.kind is Kind.ITEM and bool(phase_mark(split_name(node.text)[0])) for node in section.walk()) > 1


def _names_work(section: Node) -> bool:
    return bool(phase_mark(section.text) or split_label(section.text)[0])


def _stands_alone(section: Node, outer: Role) -> bool:
    """Whether a section inside another is what its heading says. A persona's "Goals" are not the project's."""
    role = role_of(section.text)
    if role is None or outer is Role.CONTEXT or phase_mark(section.text):
        return False
    if outer in (*WORK_ROLES, Role.ROADMAP, Role.QUALITIES):  # where "Goals" or "Data model" may well be work
        return is_never_a_feature(section.text) and (role is not outer or outer is not Role.QUALITIES)
    is_table = outer is Role.DESIGN and " " not in section.text and fold(section.text) != "features"  # as "Tasks" is
    return outer in (Role.OVERVIEW, Role.GOALS) or (section.level < NAMED_LABEL and role is not outer and not is_table)


def _passages(sections: Iterable[Node], *, whole: bool = False) -> Iterator[Note]:
    for section in sections:
        if not whole and role_of(section.text) and section.children and all(node.level for node in section.children):
            yield from _passages(section.children, whole=True)
        elif not NOTHING.fullmatch(fold(text := render(section.children))):
            yield Note(section.text or "Opening", text)
        elif not text and fold(section.text) and not (role_of(section.text) or phase_mark(section.text)):
            yield Note(section.text, section.text)  # a bare heading may name work


def _once(texts: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _in_order(phases: list[Phase]) -> tuple[Phase, ...]:
    """Sort phases by number, if they all have one of the same kind: a table may mention them in any order."""
    marks = {phase: mark for phase in phases if (mark := re.fullmatch(r"(\D+)(\d{1,6})", phase_mark(phase.name)))}
    is_numbered = len(marks) == len(phases) and len({mark[1] for mark in marks.values()}) == 1
    return tuple(sorted(phases, key=lambda phase: int(marks[phase][2])) if is_numbered else phases)
