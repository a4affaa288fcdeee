"""The templates whose work is a heading for each story or requirement: spec-kit, Kiro, OpenSpec and BMAD."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from apm_brief.domain.briefs.brief import Feature, Priority, fold
from apm_brief.domain.documents.features import joined, read_feature
from apm_brief.domain.documents.tables import with_rows
from apm_brief.domain.documents.tree import NAMED_LABEL, Kind, Node, is_excluded, labelled, render
from apm_brief.domain.documents.vocabulary import Facet, Role, phase_mark, role_of
from apm_brief.domain.documents.wording import STORY_WORDS, plain, split_label
from apm_brief.domain.documents.work import Place, Work
from apm_checklists.model import WITHIN

Path = tuple[Node, ...]

_STORY = re.compile(rf"(?:{STORY_WORDS}) ?#?\d|story \d+\.\d|requi(?:rement|sito): ", re.I)
_EPICS_STORY = re.compile(rf"{_STORY.pattern}|story \d", re.I)
_EPIC = re.compile(r"epic (\d{1,4})\b", re.I)
_FR = r"\b(?i:FR)(?:-[A-Z]{1,6})?[-_ ]?\d{1,6}(?:\.\d{1,3})*[a-z]?\b"
_FRS = re.compile(rf"({_FR})(?: ?(?:[-–—]|\.\.|to|through) ?({_FR}))?")
_OWNER = re.compile(r"\b(epic|(?:user )?story|us) ?(\d{1,4}(?:\.\d{1,3})*)", re.I)
_SHARED = re.compile(
    r"(?:primary user story|acceptance scenarios|edge cases|key entities|success criteria)(?: \(.*)?", re.I
)
_MOST_CITATIONS = 100_000
# spec-kit counts from P1, where others count from P0.
_RANKS: dict[str, Priority] = {"1": "high", "2": "medium"}


def take_stories(root: Node) -> Work | None:
    """Take the stories, their epics and the requirements that they cite out of a document, if it has stories."""
    story = _EPICS_STORY if any(node.level and _EPIC.match(node.text) for node in root.walk()) else _STORY
    stories = list(_take(root, lambda node: bool(node.level and story.match(node.text))))
    if not stories:
        return None
    epics: defaultdict[str, list[Node]] = defaultdict(list)
    for node, _ in _take(root, lambda node: bool(node.level and _EPIC.match(node.text))):
        epics[_owner(node.text)].append(node)
    work, texts = Work(), []
    for name in sorted(epics, key=lambda name: [int(part) for part in re.findall(r"\d+", name)]):
        work.phase_named(epics[name][-1].text, render(part for node in epics[name] for part in node.children))
    counts_from_one = not any(re.search(r"(?i)\bP0\b", node.text) for node, _ in stories)
    before: dict[str, str] = {}
    for node, path in stories:
        feature, mentions = _story(node, path, counts_from_one=counts_from_one), epics.get(_epic_of(node, path), [])
        phase = mentions[-1].text if mentions else next((each.text for each in path if phase_mark(each.text)), "")
        # An epic's stories are written to be built in order.
        is_free = not feature.depends_on and any(labelled(part)[0] is Facet.DEPENDENCIES for part in node.children)
        if mentions and phase in before and not is_free and not re.search(r"\d\.\d", " ".join(feature.depends_on)):
            feature = replace(feature, depends_on=(*feature.depends_on, before[phase]))
        before[phase] = feature.label
        work.put(feature, Place("", phase=phase, area=_area(path), done=any(each.done for each in (*path, *mentions))))
        texts.append(render([node]))
    for mentions in epics.values():
        if mentions[-1].text in before:
            work.remarks += [part for node in mentions for part in node.children if _may_be_work(part)]
        else:
            work.put(read_feature(mentions[-1]), Place("", phase=mentions[-1].text))
            texts.append(render(mentions))
    _cite(work, root, texts, epics)
    return work


def take_shared(root: Node) -> list[Feature]:
    """Take spec-kit's sections that hold for the whole feature, as requirements for each task to cite."""
    sections = _take(root, lambda node: bool(node.level and node.children and _SHARED.fullmatch(node.text)))
    return [
        Feature(node.text.partition(" (")[0], details=render(node.children), cited_only=True) for node, _ in sections
    ]


def _take(parent: Node, wanted: Callable[[Node], bool], path: Path = ()) -> Iterator[tuple[Node, Path]]:
    """Remove the wanted nodes, and the headings that they leave empty. Give each with the headings above it."""
    kept = []
    for node in parent.children:
        had_children = bool(node.children)
        if wanted(node) and not is_excluded(node):
            yield node, path
            continue
        is_background = role_of(node.text) is Role.CONTEXT and not fold(node.text).startswith("epic ")
        if node.level and not is_excluded(node) and not is_background:
            yield from _take(node, wanted, (*path, node))
        if node.children or not had_children or _EPIC.match(node.text):
            kept.append(node)
    parent.children = kept


def _story(node: Node, path: Path, *, counts_from_one: bool) -> Feature:
    feature = read_feature(
        replace(node, text=node.text.removesuffix(" MVP") if ") " in node.text else node.text), is_story=True
    )
    if counts_from_one and (rank := re.search(r"(?i)[(（][^()]*\bP(\d)\b", node.text)):
        feature = replace(feature, priority=_RANKS.get(rank[1], "low"))
    change = next(
        (fold(each.text).split()[0] for each in path if re.match(r"(?i)(modified|removed) req", each.text)), ""
    )
    return replace(feature, title={"modified": "Change: ", "removed": "Remove: "}.get(change, "") + feature.title)


def _may_be_work(part: Node) -> bool:
    """Tell a section that stands beside an epic's stories, such as a spike, from one that describes the epic."""
    return 0 < part.level < NAMED_LABEL and not (
        labelled(part)[0] or is_excluded(part) or role_of(part.text) is Role.CONTEXT
    )


def _area(path: Path) -> str:
    """Give the headings that group a story or a requirement with others."""
    names = (node.text for node in path)
    return WITHIN.join(name for name in names if not (role_of(name) or phase_mark(name) or _EPIC.match(name)))


def _owner(text: str) -> str:
    return next(_owners(text), "")


def _owners(text: str) -> Iterator[str]:
    return (f"{'epic' if kind.lower() == 'epic' else 'story'} {number}" for kind, number in _OWNER.findall(text))


def _epic_of(story: Node, path: Path) -> str:
    above = next((_owner(each.text) for each in path if _EPIC.match(each.text)), "")
    found = re.match(r"(?i)story (\d+)\.", story.text)
    return f"epic {found[1]}" if found and "." not in above else above  # "Epic 2.5" was put between two others


def _cite(work: Work, root: Node, texts: list[str], epics: dict[str, list[Node]]) -> None:
    """Have stories cite the functional requirements that the document ties to them."""
    requirements: dict[str, Feature] = {}
    lines = [f"{name} {' '.join(_requirements_in(node))}" for name, mentions in epics.items() for node in mentions]
    for node, path in list(_take(root, _is_requirement)):
        for row in with_rows([node]):
            stated = replace(
                read_feature(row, is_story=True), cited_only=True, depends_on=(), phase="", area=_area(path)
            )
            if stated.title and requirements.setdefault(_key(stated.label), stated) is not stated:
                work.remarks.append(Node(Kind.HEADING, path[-1].text if path else "", [row]))
            lines.append(
                f"{stated.label} {' '.join(_owners(' '.join([*(each.text for each in path), render([row])])))}"
            )
    lines += render(root.children).split("\n")
    for shared in [] if epics else take_shared(root):
        requirements[shared.title] = joined(*filter(None, [requirements.get(shared.title), shared]))
    keys = {key: place for place, key in enumerate(requirements)}
    labels = [each.label or each.title for each in requirements.values()]

    def named(text: str) -> set[int]:
        ends = ((keys.get(_key(first)), keys.get(_key(last or first))) for first, last in _FRS.findall(text))
        return {at for first, last in ends if first is not None for at in range(first, max(first, last or 0) + 1)}

    tied: defaultdict[str, set[int]] = defaultdict(set)
    for line in lines:
        for owner in set(_owners(line)):
            tied[owner] |= named(line)
    own = [named(text) | tied[_owner(story.label)] for story, text in zip(work.features, texts, strict=True)]
    loose = set(range(len(labels))).difference(*own)
    loose = loose if len(loose) * len(own) <= _MOST_CITATIONS else set()
    for place, story in enumerate(work.features):
        # What no story is tied to holds for all of its epic or, where there are no epics, for the whole feature.
        cited = own[place] | (loose & tied[_owner(story.phase)] if epics else loose)
        work.features[place] = replace(story, cites=tuple(labels[at] for at in sorted(cited)))
    work.features += requirements.values()


def _requirements_in(node: Node) -> list[str]:
    return [found[0] for found in _FRS.finditer(render([node]))]


def _is_requirement(node: Node) -> bool:
    text = node.rows[1][0] if len(node.rows) > 1 else node.text
    return bool(re.fullmatch(_FR, split_label(plain(text))[0]))


def _key(label: str) -> str:
    return re.sub(r"[\s_-]", "", label.lower())
