"""What waits for what in a spec-kit list, from its layout and from what its prose says."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise, product
from operator import or_

from apm_checklists.markdown_lines import Line
from apm_checklists.marks import USER_STORY
from apm_checklists.model import Status
from apm_errors import ApmError, Code

STEP_ID = r"T\d{2,6}(?:[a-z]|\.\d+)?"
_IDS = re.compile(rf"\b({STEP_ID})\b(?:\s*(?:[-–—]|\.\.\.?|to|through)\s*({STEP_ID})\b)?", re.I)
_WAITS = re.compile(r"\b(?:depends? on|dependent on|blocked by|requires?|needs|after|depends:|deps:)", re.I)
_LEADS = re.compile(r"\bblocks?\b|\bbefore\b|→|->", re.I)
_NEXT_SUBJECT = re.compile(rf",(?=\s*{STEP_ID}\s+(?:blocks|depends|requires|needs)\b)", re.I)
_STORY = re.compile(rf"\b(?:{USER_STORY}|US)\s*(\d+)", re.I)
PHASE = re.compile(r"\bphase\s+(\d+(?:\.\d+)?)", re.I)
_SHARED_PHASES = ("setup", "foundational")
_MOST_EDGES = 1_000_000


@dataclass
class Step:
    id: str
    title: str
    status: Status
    labels: list[str]
    section: str
    indent: int  # -1 for one that is a heading
    lines: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)


@dataclass
class Phase:
    title: str
    level: int = 0
    lines: list[Line] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)


class _EdgeBudget:
    """One short line, such as "T001-T5000 before T5001-T9999", can stand for more edges than fit in memory."""

    def __init__(self) -> None:
        self._left = _MOST_EDGES

    def spend(self, edges: int) -> None:
        self._left -= edges
        if self._left < 0:
            message = f"The list's order and its prose imply over {_MOST_EDGES:,} dependencies. Split the feature."
            raise ApmError(Code.LIMIT_EXCEEDED, message, limit=_MOST_EDGES)


def put_in_order(phases: list[Phase], remarks: list[Line]) -> tuple[list[list[int]], list[str]]:
    """Fill in each step's needs. Give the positions that each phase needs, and the edges that point forwards."""
    prose = [*(line.text for line in remarks if not (line.is_literal or line.level)), *_drawn(remarks)]
    budget = _EdgeBudget()
    stated = _stated_phase_needs(phases, prose, budget)
    needs = [sorted(stated[number]) or implied for number, implied in enumerate(_implied_phase_needs(phases, budget))]
    for phase in phases:
        _chain(phase, budget)
    return needs, _add_stated_step_needs(phases, needs, prose, budget)


def _chain(phase: Phase, budget: _EdgeBudget) -> None:
    """Make steps wait for each other in order, except that neighbours marked [P] run together.

    One with no such neighbour runs beside the step before it, unless that may be laying out the project.
    """
    before: list[Step] = []
    group: list[Step] = []
    is_setup = "setup" in phase.title.lower()
    for step, following in zip(phase.steps, [*phase.steps[1:], None], strict=False):
        leads = following and "P" in following.labels and following.section == step.section
        may_join = group and "P" in step.labels and step.section == group[-1].section
        if not (may_join and ("P" in group[-1].labels or not (leads or is_setup))):
            before, group = group, []
        group.append(step)
        budget.spend(len(before))
        step.needs = [each.id for each in before]


def _add_stated_step_needs(
    phases: list[Phase], phase_needs: list[list[int]], prose: list[str], budget: _EdgeBudget
) -> list[str]:
    steps = [step for phase in phases for step in phase.steps]
    homes = [number for number, phase in enumerate(phases) for _ in phase.steps]
    awaited: list[int] = []  # for each phase, a bit for each that it waits for, directly or not
    for needs in phase_needs:
        awaited.append(reduce(or_, (awaited[each] | 1 << each for each in needs), 0))
    backwards = []
    for laters, earliers in _stated(steps, prose, budget):
        budget.spend(len(laters) * len(earliers))
        for later, earlier in product(laters, earliers):
            if earlier < later and not awaited[homes[later]] >> homes[earlier] & 1:
                steps[later].needs.append(steps[earlier].id)
            elif earlier > later:
                backwards.append(f"{steps[later].id} on {steps[earlier].id}")
    return backwards


def _statements(line: str) -> Iterator[str]:
    for sentence in re.split(r";|\.\s", line):
        # A comma parts "T1 blocks T2, T3 blocks T4", but not "T1, T2 block T3".
        start = 0
        for comma in _NEXT_SUBJECT.finditer(sentence):
            if _LEADS.search(said := sentence[start : comma.start()]) or _WAITS.search(said):
                yield said
                start = comma.end()
        yield sentence[start:]


def _stated(steps: list[Step], prose: list[str], budget: _EdgeBudget) -> Iterator[tuple[list[int], list[int]]]:
    """Give the places of some steps, and of those that the text says they wait for."""
    places = {step.id: place for place, step in reversed(list(enumerate(steps)))}

    def named(text: str) -> list[int]:
        ends = ((places.get(one.upper()), places.get((other or one).upper())) for one, other in _IDS.findall(text))
        spans = [range(first, last + 1) for first, last in ends if first is not None and last is not None]
        budget.spend(sum(len(span[1:]) for span in spans))
        return [place for span in spans for place in span]

    def awaited(text: str) -> list[int]:
        return [n for clause in _WAITS.split(text)[1:] for n in named(_LEADS.split(clause.partition(")")[0])[0])]

    for place, step in enumerate(steps):
        own = (re.sub(r"(?i)\bdependenc(?:y|ies)\**:", "depends:", line) for line in (step.title, *step.lines))
        yield from (([place], awaited(line)) for line in own)
    for sentence in (each for line in prose for each in _statements(line)):
        if _WAITS.search(sentence):
            yield named(_WAITS.split(sentence)[0]), awaited(sentence)
        else:
            yield from ((second, first) for first, second in pairwise(map(named, _LEADS.split(sentence))))


def _stated_phase_needs(phases: list[Phase], prose: list[str], budget: _EdgeBudget) -> dict[int, set[int]]:
    """Give, by a phase's position, the earlier ones that a line such as "Phase 3: depends on Setup" names."""
    by_name: defaultdict[object, list[int]] = defaultdict(list)
    for number, phase in enumerate(phases):
        names = [(kind, name) for kind in (PHASE, _STORY) for name in kind.findall(phase.title)[:1]]
        for name in [*names, *([] if _STORY.search(phase.title) else _shared_words(phase.title))]:
            by_name[name].append(number)

    def named(text: str) -> set[int]:
        names = {(kind, name) for kind in (PHASE, _STORY) for name in kind.findall(text)}
        found = [n for name in (*names, *([] if PHASE.search(text) else _shared_words(text))) for n in by_name[name]]
        budget.spend(len(found[1:]))
        return set(found)

    stated: defaultdict[int, set[int]] = defaultdict(set)
    for line in prose:
        subject, _, rest = line.partition(":")
        if "+" not in subject and (laters := named(subject)):
            clause = " ".join(re.split(r"\s[-–—]\s", rest)[0].split())
            earliers = {number for part in _WAITS.split(clause)[1:] for number in named(part)}
            budget.spend(len(laters) * len(earliers))
            for later in laters:
                stated[later] |= {earlier for earlier in earliers if earlier < later}
    return stated


def _shared_words(text: str) -> list[str]:
    return [word for word in _SHARED_PHASES if word in text.lower()]


def _implied_phase_needs(phases: list[Phase], budget: _EdgeBudget) -> Iterator[list[int]]:
    """User stories wait for the shared phase before them, the next shared one for those, and Polish for them all."""
    shared, first_story = -1, None
    for number, phase in enumerate(phases):
        is_story = _STORY.search(phase.title)
        needs = [] if is_story else list(range(shared + 1, number))
        if first_story is not None and "polish" in phase.title.lower():
            needs = list(range(first_story, number))
        budget.spend(len(needs))
        yield needs or ([shared] if shared >= 0 else [])
        if not is_story:
            shared = number
        elif first_story is None:
            first_story = number


def _drawn(lines: list[Line]) -> list[str]:
    """Put the arrows of a Mermaid graph into words."""
    text = "\n".join(line.text for line in lines if line.is_literal)
    labels = {name: label.replace(":", "") for name, label in re.findall(r"\b(\w+)\[([^][\n]*)\]", text)}
    arrows = re.findall(r"\b(\w+) *--> *(?=(\w+))", re.sub(r"\[[^][\n]*\]", "", text))
    return [f"{labels.get(later, later)}: depends on {labels.get(earlier, earlier)}" for earlier, later in arrows]
