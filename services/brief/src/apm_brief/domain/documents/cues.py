"""Signs of what a section or a line is, beyond the words of its heading."""

import re

from apm_brief.domain.briefs.brief import fold
from apm_brief.domain.documents.features import labelled
from apm_brief.domain.documents.tables import lists_work
from apm_brief.domain.documents.tree import NAMED_LABEL, Kind, Node
from apm_brief.domain.documents.vocabulary import (
    Facet,
    Role,
    likely_role_of,
    phase_mark,
    role_of,
)
from apm_brief.domain.documents.wording import (
    enumeration,
    plain,
    sentences,
    split_label,
    split_name,
    states_work,
)

WORK_ROLES = (Role.FEATURES, Role.STORIES, Role.SCOPE)
LIST_ROLES = (Role.GOALS, Role.PEOPLE, Role.CONSTRAINTS, Role.TECHNOLOGIES, Role.OUT_OF_SCOPE)
_NEVER_WORK = re.compile(r"risk|criteria|metric|question|assumption|principle|decision|objective|append|risco")
_PROPOSAL = re.compile(r"(?:the )?proposal|(?:proposed )?changes|implementation|proposta")
_TIME = re.compile(r"\b(?:\d+ (?:\d+ )?(?:days?|weeks?|months?|semanas?|meses|dias)|weeks? \d+|20\d\d|q[1-4]|tbd)\b")


def top_role(section: Node) -> Role | None:
    if role := role_of(section.text):
        return role
    role = None if split_label(section.text)[0] else likely_role_of(section.text)
    # "Savings goals" or "Voice notes", over a list of things to build, is a feature.
    doubtful = role in (Role.GOALS, Role.CONTEXT, Role.OVERVIEW) and not _NEVER_WORK.search(fold(section.text))
    return None if doubtful and section.of_kind(Kind.ITEM) and reads_as_work(section) else role


def role_in_roadmap(node: Node) -> Role | None:
    """A heading with no role is a phase. "Core architecture" may be one, and "Current tech stack" is not."""
    if node.kind is not Kind.HEADING:
        return None
    likely = likely_role_of(node.text)
    return role_of(node.text) or (likely if likely in (*LIST_ROLES, Role.CONTEXT) else None)


def reads_as_work(section: Node) -> bool:
    lines = [node for node in section.walk() if node.kind is Kind.ITEM] or section.of_kind(Kind.TEXT)
    asking = sum(
        node.done is not None or states_work(plain(node.text)) or bool(split_label(plain(node.text))[0])
        for node in lines
    )
    return asking * 2 >= len(lines) > 0 or any(map(lists_work, section.of_kind(Kind.TABLE)))


def is_feature_line(text: str, *, structured: bool) -> bool:
    """Whether a paragraph among features is one itself, as opposed to their introduction."""
    name, rest = split_name(text)
    if name and rest and (role_of(name) or labelled(Node(Kind.TEXT, text))[0]):
        return False
    marked = (
        split_label(plain(text))[0]
        or re.match(r"as an? |como ", fold(text))
        or (text.startswith("**") and name and rest)
    )
    return bool(marked) or (not structured and bool((name and rest) or (len(text) < 60 and text[-1] not in ".:")))


def is_area(heading: Node) -> bool:
    """Whether a heading gathers several features, as opposed to being one."""
    inner = [node for node in heading.of_kind(Kind.HEADING) if not labelled(node)[0] and node.level <= NAMED_LABEL]
    if re.match(r"(?:feature|funcionalidade)\b", fold(heading.text)):
        return len(inner) > 1 and all(node.number and node.children for node in inner)
    if inner:
        # Parts with ids of their own, as an epic's stories have, are features however short they are.
        named = all(split_label(node.text)[0] for node in inner) or _PROPOSAL.fullmatch(fold(heading.text))
        return not heading.of_kind(Kind.ITEM) and (
            bool(named) or any(node.of_kind(Kind.ITEM, Kind.HEADING, Kind.TABLE) for node in inner)
        )
    if any(labelled(node)[0] for node in heading.children) or split_label(heading.text)[0]:
        return False
    bullets = heading.of_kind(Kind.ITEM)
    gathers = likely_role_of(heading.text) in WORK_ROLES and all(split_name(node.text)[0] for node in bullets)
    rows = any(
        lists_work(table) and re.search(r"feature|depend", fold(" ".join(table.rows[0])))
        for table in heading.of_kind(Kind.TABLE)
    )
    return rows or (len(bullets) > 1 and (gathers or all(len(node.of_kind(Kind.ITEM)) > 1 for node in bullets)))


def phase_in(heading: str) -> str:
    """Give the phase of "Features (MVP)" or "Requirements — V2"."""
    last = re.split(r"[(:–—]| - | for ", heading)[-1].strip(" )")
    return last if phase_mark(last) == fold(last) else ""


def phase_line(node: Node) -> tuple[str, list[Node]]:
    """Part "Phase 1: login, search" into the phase's name and what it lists."""
    text = plain(node.text).rstrip(":")
    name, rest = split_name(node.text)
    if node.of_kind(Kind.ITEM, Kind.HEADING, Kind.TABLE) or (node.kind is Kind.HEADING and node.children) or not name:
        return text[:120].strip(), []
    return name, [Node(Kind.ITEM, member) for member in scheduled_in(rest)]


def scheduled_in(text: str) -> list[str]:
    members: list[str] = []
    for sentence in sentences(plain(text)):
        listed = enumeration(sentence)
        members += listed if all(len(member.split()) <= 8 for member in listed) else [sentence]
    return [member for member in members if not (mentions_time(member) and len(member.split()) <= 4)]


def describes_phase(node: Node) -> bool:
    facet = labelled(node)[0]
    if facet is Facet.STEPS:
        return not node.children
    return (
        bool(facet)
        or node.kind is Kind.CODE
        or (node.kind is Kind.TEXT and not is_feature_line(node.text, structured=True))
    )


def mentions_time(text: str) -> bool:
    return bool(_TIME.search(fold(text)))
