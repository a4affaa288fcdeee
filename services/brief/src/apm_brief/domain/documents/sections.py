"""Sorting a document's sections into work and everything else."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from apm_brief.domain.briefs.brief import Brief, Note, Phase, Priority, fold
from apm_brief.domain.documents.cues import (
    LIST_ROLES,
    WORK_ROLES,
    describes_phase,
    is_area,
    is_feature_line,
    mentions_time,
    phase_in,
    phase_line,
    reads_as_work,
    role_in_roadmap,
    scheduled_in,
    top_role,
)
from apm_brief.domain.documents.deduplication import merge_repeats, merge_restatements, merge_roadmap
from apm_brief.domain.documents.features import Candidate, entries, is_excluded, labelled, read_feature
from apm_brief.domain.documents.links import link
from apm_brief.domain.documents.prose import read_prose
from apm_brief.domain.documents.tables import as_items, as_phases, lists_work
from apm_brief.domain.documents.tree import LEAD_IN, NAMED_LABEL, Kind, Node, render
from apm_brief.domain.documents.vocabulary import (
    Facet,
    Role,
    is_priority,
    likely_role_of,
    phase_mark,
    priority_of,
    role_of,
    rules_out,
)
from apm_brief.domain.documents.wording import (
    enumeration,
    plain,
    read_line,
    split_label,
    split_name,
    states_work,
    title_of,
)

# Among features, "Goals" or "Metrics" may well be one. These never are.
_NEVER_A_FEATURE = re.compile(
    r"overview|introduction|summary|assumptions|open questions|risks(?: and mitigations?)?|glossary|appendix.*"
    r"|success (?:metrics|criteria)|(?:user )?personas|key entities|visao geral|riscos"
)


@dataclass(frozen=True, slots=True)
class _Place:
    """What the headings above a node say about the work under them."""

    found: list[Candidate]
    phase: str = ""
    area: str = ""
    priority: Priority | None = None


class Sorter:
    def __init__(self) -> None:
        self._description: list[Node] = []
        self._timeline: list[Node] = []
        self._lists: dict[Role, list[str]] = {role: [] for role in LIST_ROLES}
        self._notes: list[Note] = []
        self._phases: dict[str, Phase] = {}
        self._order: list[Node] = []
        self._features: list[Candidate] = []
        self._scheduled: list[Candidate] = []
        self._in_scope: list[Candidate] = []
        self._restated: list[Candidate] = []
        self._headings: dict[Role, str] = {}
        self._qualities: list[Node] = []
        self._flows: list[Node] = []
        self._unknown: list[Node] = []

    def add_document(self, root: Node) -> None:
        loose = Node(Kind.HEADING)
        for node in root.children:
            if node.kind is Kind.HEADING:
                self.add_section(node)
            elif not self._add_labelled_line(node):
                (self._description if node.kind in (Kind.TEXT, Kind.CODE) else loose.children).append(node)
        if loose.children:
            self._unknown.insert(0, loose)

    def add_section(self, section: Node, role: Role | None = None) -> None:
        role = role or top_role(section)
        if role is Role.OUT_OF_SCOPE or is_excluded(section):
            self._lists[Role.OUT_OF_SCOPE] += entries(section.children) if role else _ruled_out(section)
        elif phase_mark(section.text):
            self._add_phase(section)
        elif role in WORK_ROLES:
            found = {Role.FEATURES: self._features, Role.SCOPE: self._in_scope, Role.STORIES: self._restated}[role]
            self._headings.setdefault(role, title_of(section.text))
            self._add_work(section, _Place(found))
        elif role is Role.ROADMAP:
            self._add_roadmap(section)
        elif role is Role.QUALITIES:
            self._qualities.append(section)
        elif role:
            self._add_context(section, role)
        elif split_label(section.text)[0]:
            self._add_feature(section, _Place(self._features))
        elif (
            sum(
                bool(role_of(child.text) or phase_mark(child.text)) and not labelled(child)[0]
                for child in section.of_kind(Kind.HEADING)
            )
            > 1
        ):
            self.add_document(section)
        else:
            self._unknown.append(section)

    def brief(self, title: str) -> Brief:
        self._settle_unknown()
        for feature in self._features + self._scheduled + self._in_scope + self._restated:
            feature.phase = feature.phase and self._phase_named(feature.phase)
        features = merge_roadmap(merge_repeats(self._features), merge_repeats(self._scheduled))
        for role, retold in ((Role.SCOPE, self._in_scope), (Role.STORIES, self._restated)):
            features = merge_restatements(features, merge_repeats(retold), self._headings.get(role, "User stories"))
        features += self._quality_features()
        for feature in features:
            self._lists[Role.OUT_OF_SCOPE] += feature.excluded
        phases = _in_order(list(self._phases.values()))
        link(features, phases, self._order)
        lists = {role: tuple(dict.fromkeys(listed)) for role, listed in self._lists.items()}
        return Brief(
            title=title,
            description=render(self._description),
            goals=lists[Role.GOALS],
            stakeholders=lists[Role.PEOPLE],
            constraints=lists[Role.CONSTRAINTS],
            technologies=lists[Role.TECHNOLOGIES],
            timeline=render(self._timeline),
            phases=tuple(phases),
            features=tuple(feature.finish() for feature in features),
            out_of_scope=lists[Role.OUT_OF_SCOPE],
            notes=tuple(self._notes),
        )

    def _add_labelled_line(self, node: Node) -> bool:
        """Read a line such as "Tech stack: Go, SQLite" as the section that it stands for."""
        name, value = split_name(node.text) if node.kind in (Kind.TEXT, Kind.ITEM) else ("", "")
        role = role_of(name) if name else None
        if name and phase_mark(name) and node.kind is Kind.TEXT:
            self._add_phase(node)
        elif role in (*LIST_ROLES, Role.FEATURES, Role.ROADMAP):
            members = enumeration(value) if role in (Role.FEATURES, Role.TECHNOLOGIES) else filter(None, [value])
            kind = Kind.TEXT if role is Role.ROADMAP else Kind.ITEM
            self.add_section(Node(Kind.HEADING, name, [*(Node(kind, text) for text in members), *node.children]), role)
        else:
            return False
        return True

    def _add_context(self, section: Node, role: Role) -> None:
        own = []
        for node in section.children:
            inner = role_of(node.text) if node.kind is Kind.HEADING else None
            # A persona's "Goals" are not the project's, and an appendix's "Requirements" are not its work.
            stands_alone = role in (Role.OVERVIEW, Role.GOALS) or (
                node.level < NAMED_LABEL and role is not Role.CONTEXT
            )
            # "Tasks" or "Users" in a data model is a table.
            entity = role is Role.DESIGN and inner is not Role.TECHNOLOGIES and len(node.text.split()) == 1
            if inner and inner is not role and stands_alone and not (entity and fold(node.text) != "features"):
                self.add_section(node, inner)
            elif role is not Role.OVERVIEW or not self._add_labelled_line(node):
                own += node.children if inner is role is Role.OVERVIEW else [node]
        if role is Role.OVERVIEW:
            self._description += own
        elif role in LIST_ROLES:
            self._lists[role] += entries(own)
        else:
            self._note(replace(section, children=own))
            self._order += [section] if role is Role.ORDER else []
            self._flows += [replace(section, children=own)] if role is Role.FLOWS else []

    def _note(self, section: Node) -> None:
        # A question that is ticked off is open no longer.
        if text := render(replace(each, text=f"[x] {each.text}") if each.done else each for each in section.children):
            self._notes.append(Note(section.text or "Notes", text))

    def _add_work(self, section: Node, place: _Place) -> None:
        """Read a section whose headings, bullets or rows are features."""
        stated = (
            priority_of(section.text) if is_priority(section.text) else read_line(section.text, heading=True).priority
        )
        place = replace(place, priority=stated or place.priority, phase=place.phase or phase_in(section.text))
        nodes = [item for node in section.children for item in (as_items(node) if node.kind is Kind.TABLE else [node])]
        structured = any(node.kind in (Kind.HEADING, Kind.ITEM) for node in nodes)
        prefixes = Counter(split_name(node.text)[0] for node in nodes if node.kind is Kind.ITEM)
        rest = []
        for node in nodes:
            prefix, value = split_name(node.text) if node.kind is Kind.ITEM else ("", "")
            if is_excluded(node):
                self._lists[Role.OUT_OF_SCOPE] += _ruled_out(node)
            elif node.kind is Kind.HEADING:
                self._add_heading(node, place)
            elif prefix and value and prefixes[prefix] > 1 and not (phase_mark(prefix) or is_priority(prefix)):
                # A name that several bullets share, as in "API: ...", is their area.
                self._add_bullet(replace(node, text=value), replace(place, area=prefix))
            elif node.kind is Kind.ITEM:
                self._add_bullet(node, place)
            elif node.kind is Kind.TEXT and is_feature_line(node.text, structured=structured):
                self._add_feature(node, place)
            else:
                rest.append(node)
        if not structured:
            self._add_prose(rest, place)
        self._note(replace(section, children=rest))

    def _add_prose(self, nodes: list[Node], place: _Place) -> None:
        prose = read_prose([node.text for node in nodes if node.kind is Kind.TEXT])
        self._lists[Role.OUT_OF_SCOPE] += prose.excluded
        for feature in prose.features:
            _put(feature, place)

    def _add_heading(self, node: Node, place: _Place) -> None:
        role = role_of(node.text)
        if phase_mark(node.text):
            self._add_phase(node, place.found)
        elif role is Role.QUALITIES and re.search(r"func|nfr|requi", fold(node.text)) and not place.phase:
            self._qualities.append(node)
        elif _NEVER_A_FEATURE.fullmatch(fold(node.text)) or labelled(node)[0] is Facet.ACCEPTANCE:
            self._note(node)
        elif role in (Role.ORDER, Role.CONSTRAINTS) or (role is Role.TECHNOLOGIES and not place.phase):
            self._add_context(node, role)
        elif role is Role.STORIES and place.found is self._features and place.found:
            self._add_work(node, replace(place, found=self._restated))
        elif role in WORK_ROLES or is_priority(node.text) or re.match(r"persona\b", fold(node.text)):
            self._add_work(node, place)
        elif is_area(node):
            self._add_work(node, replace(place, area=read_line(node.text, heading=True).title))
        else:
            self._add_feature(node, place)

    def _add_bullet(self, node: Node, place: _Place) -> None:
        name = plain(node.text).rstrip(":")
        if phase_mark(name) and (node.children or split_name(node.text)[0]) and not place.phase:
            self._add_phase(node)
        elif node.children and (not fold(name) or is_priority(name) or role_of(name) in WORK_ROLES):
            self._add_work(node, place)
        elif name.lower().startswith("no ") and not node.children:
            self._lists[Role.OUT_OF_SCOPE].append(name)
        elif fold(name):
            self._add_feature(node, place)

    def _add_feature(self, node: Node, place: _Place) -> None:
        feature = read_feature(node)
        if feature.title:
            _put(feature, place)
        else:
            self._add_work(node, place)

    def _add_roadmap(self, section: Node) -> None:
        nodes = [
            part for node in section.children for part in ((node.kind is Kind.TABLE and as_phases(node)) or [node])
        ]
        marked = any(phase_mark(plain(node.text)) for node in nodes)
        holders = [node for node in nodes if sum(bool(phase_mark(c.text)) for c in node.of_kind(Kind.HEADING)) > 1]
        if len(holders) == 1 and not marked:
            # One part lists the phases. Its neighbours talk about them.
            self._timeline += [node for node in nodes if node is not holders[0] and not is_excluded(node)]
            nodes = [*holders, *filter(is_excluded, nodes)]
        unphased = Node(Kind.HEADING)
        for node in nodes:
            role = role_in_roadmap(node)
            if is_excluded(node):
                self._lists[Role.OUT_OF_SCOPE] += _ruled_out(node)
            elif lists_work(node) if node.kind is Kind.TABLE else split_label(plain(node.text))[0]:
                unphased.children.append(node)
            elif phase_mark(plain(node.text)) or (node.kind is Kind.HEADING and not role):
                self._add_phase(node)
            elif role:
                self.add_section(node, role)
            elif node.kind is Kind.ITEM and not marked and node.of_kind(Kind.ITEM):
                self._add_phase(node)
            elif node.kind is Kind.ITEM and not mentions_time(node.text) and not labelled(node)[0]:
                unphased.children.append(node)
            else:
                self._timeline.append(node)
        self._add_work(unphased, _Place(self._scheduled))

    def _add_phase(self, section: Node, found: list[Candidate] | None = None) -> None:
        if sum(bool(phase_mark(node.text)) for node in section.of_kind(Kind.HEADING)) > 1:
            self._add_roadmap(section)
            return
        name, listed = phase_line(section)
        about = [node for node in section.children if describes_phase(node)]
        work = [*listed, *(node for node in section.children if not describes_phase(node))]
        if not work:
            work = [
                Node(Kind.ITEM, text) for node in about if not labelled(node)[0] for text in scheduled_in(node.text)
            ]
        name = self._phase_named(name, render(about))
        self._add_work(Node(Kind.HEADING, name, work), _Place(self._scheduled if found is None else found, name))

    def _phase_named(self, name: str, description: str = "") -> str:
        key = phase_mark(name) or fold(name)
        known = self._phases.get(key, Phase(name[:1].upper() + name[1:] or "Phase"))
        self._phases[key] = Phase(known.name, "\n\n".join(filter(None, [known.description, description])))
        return known.name

    def _settle_unknown(self) -> None:
        """Decide what the sections with no telling heading are, now that the rest is known."""
        has_features = bool(self._features) or len(self._scheduled + self._in_scope + self._restated) > 5
        for section in self._unknown:
            if has_features and not reads_as_work(section):
                self._note(section)
            elif not section.text:
                self._add_work(section, _Place(self._features))
            elif section.children or not has_features:
                self._add_heading(section, _Place(self._features))
        found = (self._features, self._scheduled, self._in_scope, self._restated)
        if not any(found):
            for section in self._flows:
                self._add_work(section, _Place(self._features))
        if not any(found):
            self._add_prose(self._description, _Place(self._features))

    def _quality_features(self) -> list[Candidate]:
        features = []
        for section in self._qualities:
            parts = []
            for node in section.children:
                role = likely_role_of(node.text) if node.kind is Kind.HEADING else None
                if role and role in (Role.TECHNOLOGIES, Role.CONSTRAINTS, Role.DESIGN, Role.CONTEXT, Role.ORDER):
                    self._add_context(node, role)
                else:
                    parts += as_items(node) if node.kind is Kind.TABLE else [node]
            feature = read_feature(replace(section, children=parts))
            feature.phase = ""
            if feature.items or any(map(states_work, feature.description)):
                features.append(feature)
            else:
                self._note(replace(section, children=parts))
        return merge_repeats(features)


def _ruled_out(node: Node) -> list[str]:
    """Give what an excluded node names. A heading such as "Dark mode (future)" is itself what is ruled out."""
    if node.kind is Kind.HEADING and node.children and rules_out(node.text.partition("(")[0]):
        only_introduces = node.level == LEAD_IN or role_of(node.text)
        return [*([] if only_introduces else [node.text]), *entries(node.children)]
    return entries([node])


def _put(feature: Candidate, place: _Place) -> None:
    feature.phase = feature.phase or place.phase
    feature.area = place.area
    feature.priority = feature.priority or place.priority
    place.found.append(feature)


def _in_order(phases: list[Phase]) -> list[Phase]:
    """Sort phases by number, if they all have one of the same kind: a table may mention them in any order."""
    marks = [re.fullmatch(r"(\D+)(\d{1,6})", phase_mark(phase.name)) for phase in phases]
    if not all(marks) or len({mark[1] for mark in marks if mark}) > 1:
        return phases
    numbers = {phase.name: int(mark[2]) for phase, mark in zip(phases, marks, strict=True) if mark}
    return sorted(phases, key=lambda phase: numbers[phase.name])
