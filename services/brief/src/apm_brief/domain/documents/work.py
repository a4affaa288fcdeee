"""Reading the sections that list work: features, and the phases of a roadmap."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import pairwise

from apm_brief.domain.briefs.brief import Feature, Phase, fold
from apm_brief.domain.documents.features import joined, read_feature, says_done
from apm_brief.domain.documents.tables import as_phases, lists_work, with_rows
from apm_brief.domain.documents.tree import NAMED_LABEL, Kind, Node, entries, is_excluded, labelled, lead_in, render
from apm_brief.domain.documents.vocabulary import (
    NOTHING,
    WORK_ROLES,
    Facet,
    is_priority,
    phase_mark,
    priority_of,
    role_of,
)
from apm_brief.domain.documents.wording import enumeration, plain, read_line, split_label, split_name
from apm_checklists.model import WITHIN

# What the headings above say about the work under them: its phase, area and priority, and whether it is done.
Place = Feature
ANYWHERE = Place("")
_TIME = re.compile(r"\b(?:\d+ (?:\d+ )?(?:days?|weeks?|months?|semanas?|meses|dias)|weeks? \d+|20\d\d|q[1-4]|tbd)\b")


@dataclass
class Work:
    features: list[Feature] = field(default_factory=list)
    numbers: dict[str, str] = field(default_factory=dict)  # the section's number, by the feature's title
    phases: dict[str, Phase] = field(default_factory=dict)
    excluded: list[str] = field(default_factory=list)
    remarks: list[Node] = field(default_factory=list)  # sections, with only what they say besides listing work
    from_prose: int = 0  # how many of the features were paragraphs

    def add_list(self, section: Node, place: Place = ANYWHERE) -> None:
        """Read a section whose headings, bullets or rows are features."""
        line = read_line(section.text, heading=True)
        priority = priority_of(section.text) if is_priority(section.text) else line.priority
        place = replace(place, priority=priority or place.priority, done=place.done or bool(section.done))
        place = replace(place, phase=place.phase or line.phase)
        nodes = with_rows(section.children)
        is_listed = any(node.kind in (Kind.HEADING, Kind.ITEM) for node in nodes)
        prefixes = Counter(split_name(node.text)[0] for node in nodes if node.kind is Kind.ITEM)
        # Where a section has several lists, the words that lead to each are all that tells their entries apart.
        leads = sum(one.kind is Kind.TEXT and other.kind is Kind.ITEM for one, other in pairwise(nodes))
        rest, outer = [], place
        for node in nodes:
            prefix, value = split_name(node.text)
            if leads > 1 and node.kind is not Kind.ITEM:
                place = _under(outer, lead_in(node) if node.kind is Kind.TEXT else "")
            if is_excluded(node):
                self.excluded += entries([node])
            elif node.kind is Kind.ITEM and plain(node.text).lower().startswith("no "):
                rest.append(node)  # "No ads" rules work out, but "No results page" is some
            elif node.kind is Kind.ITEM and value and prefixes[prefix] > 1 and _is_plain_name(prefix):
                self.add(replace(node, text=value), _under(place, prefix))  # as in "API: list orders"
            elif node.kind is Kind.CODE or (node.kind is Kind.TEXT and is_listed and not _is_marked(node)):
                rest.append(node)
            elif node.children or not NOTHING.fullmatch(fold(node.text)):
                self.from_prose += node.kind is Kind.TEXT and not _is_marked(node) and node.text.endswith(".")
                self.add(node, place)
        self.remarks += [replace(section, children=rest)] if rest else []

    def add(self, node: Node, place: Place = ANYWHERE) -> None:
        """Read a heading or a bullet as a phase, a group of features, or one feature."""
        name = plain(node.text).rstrip(":")
        if phase_mark(name) and (node.children or split_name(name)[0]) and (node.level or not place.phase):
            self._add_phase(node, place)
        elif node.children and (not fold(name) or is_priority(name) or role_of(name) in WORK_ROLES):
            self.add_list(node, _under(place, name) if " features" in name.lower() else place)
        elif node.kind is Kind.HEADING and _is_area(node):
            self.add_list(node, _under(place, read_line(name, heading=True).title))
        elif (feature := read_feature(node)).title:
            self.put(feature, place)
            self.numbers.setdefault(feature.title, node.number)

    def put(self, feature: Feature, place: Place) -> None:
        phase, done = feature.phase or place.phase, feature.done or place.done
        feature = replace(feature, area=place.area, priority=feature.priority or place.priority, done=done)
        started = feature.started and not done
        self.features.append(replace(feature, phase=phase and self.phase_named(phase), started=started))

    def add_roadmap(self, section: Node, place: Place = ANYWHERE) -> list[Node]:
        """Read its phases, and give what it says besides."""
        nodes = [row for node in section.children for row in ((node.kind is Kind.TABLE and as_phases(node)) or [node])]
        is_marked = any(phase_mark(plain(node.text)) for node in nodes)
        unphased, timeline = Node(Kind.HEADING), []
        for node in nodes:
            if is_excluded(node):
                self.excluded += entries([node])
            elif lists_work(node) if node.kind is Kind.TABLE else split_label(plain(node.text))[0]:
                unphased.children.append(node)
            elif phase_mark(plain(node.text)) or node.level or (node.of_kind(Kind.ITEM) and not is_marked):
                timeline += self._add_phase(node, place)
            elif node.kind is Kind.ITEM and not _TIME.search(fold(node.text)) and not labelled(node)[0]:
                unphased.children.append(node)
            else:
                timeline.append(node)
        self.add_list(unphased, place)
        return timeline

    def _add_phase(self, section: Node, place: Place) -> list[Node]:
        place = replace(place, done=place.done or bool(section.done) or any(map(says_done, section.children)))
        if sum(bool(phase_mark(node.text)) for node in section.of_kind(Kind.HEADING)) > 1:
            return self.add_roadmap(section, place)
        about = [node for node in section.children if _describes_phase(node)]
        work = [node for node in section.children if not _describes_phase(node)]
        name, listed = split_name(section.text)
        if work or section.level or not name:
            name = plain(section.text).rstrip(":")[:120].strip()
        else:  # as in "Phase 1: login, search"
            work = [Node(Kind.ITEM, each) for each in enumeration(plain(listed)) if not _TIME.search(fold(each))]
        name = self.phase_named(name, render(about))
        self.add_list(Node(Kind.HEADING, name, work), replace(place, phase=name))
        self.remarks += [] if work else [section]
        return []

    def phase_named(self, name: str, description: str = "") -> str:
        key = phase_mark(name) or fold(name)
        known = self.phases.get(key, Phase(name[:1].upper() + name[1:] or "Phase"))
        self.phases[key] = Phase(known.name, "\n\n".join(filter(None, [known.description, description])))
        return known.name

    def once_each(self) -> list[Feature]:
        """Join features of one name, unless their areas, phases or ids tell them apart."""
        mentions: dict[tuple[str, ...], list[Feature]] = {}
        for each in self.features:
            mentions.setdefault((fold(each.title) or each.title, each.area, each.phase, each.label), []).append(each)
        return [joined(*same) if same[1:] else same[0] for same in mentions.values()]


def _under(place: Place, name: str) -> Place:
    return replace(place, area=WITHIN.join(filter(None, [place.area, name])))


def _is_plain_name(prefix: str) -> bool:
    return bool(prefix) and not (phase_mark(prefix) or is_priority(prefix) or fold(prefix) in ("task", "feature"))


def _is_marked(paragraph: Node) -> bool:
    """Whether a paragraph is set out as a feature: with an id, as a story, or with a name in bold."""
    text, (name, rest) = paragraph.text, split_name(paragraph.text)
    is_named = text.startswith("**") and name and rest and not role_of(name) and not labelled(paragraph)[0]
    return bool(is_named or split_label(plain(text))[0] or re.match(r"as an? |como ", fold(text)))


def _describes_phase(node: Node) -> bool:
    if facet := labelled(node)[0]:
        return facet is not Facet.STEPS or not node.children
    return node.kind is Kind.CODE or (node.kind is Kind.TEXT and not _is_marked(node))


def _is_area(heading: Node) -> bool:
    """Whether a heading gathers several features, as opposed to being one."""
    inner = [node for node in heading.of_kind(Kind.HEADING) if not labelled(node)[0] and node.level <= NAMED_LABEL]
    if any(fold(node.text) == "tasks" for node in heading.of_kind(Kind.HEADING)):
        return False
    if inner:
        has_parts = any(node.of_kind(Kind.ITEM, Kind.HEADING) or split_label(node.text)[0] for node in inner)
        return has_parts and not heading.of_kind(Kind.ITEM) and not fold(heading.text).startswith("feature")
    bullets = heading.of_kind(Kind.ITEM)
    is_nested = len(bullets) > 1 and all(len(node.of_kind(Kind.ITEM)) > 1 for node in bullets)
    return is_nested and not any(labelled(node)[0] for node in heading.children)
