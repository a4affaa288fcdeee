"""Choosing a part of a graph that is small enough to read, and drawing it as a Mermaid flowchart."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from apm_dependency.domain.damage import ordered_tangles
from apm_dependency.domain.graph import PlanGraph, Status
from apm_graph.waits import start_of
from apm_text import counted, shorten, strip_controls

# Mermaid itself refuses more than 500 arrows or 50,000 characters.
MOST_TASKS, MOST_ARROWS, MOST_CHARACTERS = 100, 400, 30_000

_STYLES = {
    "in-progress": "fill:#dbeafe,stroke:#1d4ed8,color:#172554",
    "review": "fill:#fef3c7,stroke:#b45309,color:#451a03",
    "done": "fill:#dcfce7,stroke:#15803d,color:#052e16",
    "deferred": "fill:#f3f4f6,stroke:#6b7280,color:#374151",
    "cancelled": "fill:#f3f4f6,stroke:#6b7280,color:#374151,stroke-dasharray:4",
    "missing": "fill:#fee2e2,stroke:#b91c1c,color:#450a0a,stroke-dasharray:4",
}
# Even between quotes, Mermaid acts on "direction TB", and its Markdown makes a link of "www.example.com".
_SYNTAX_IN_PLAIN_WORDS = re.compile(r"(?<=direction) |(?<=www)\.", re.IGNORECASE)


class Drawing(NamedTuple):
    mermaid: str
    shown: int
    omitted: int


class _Arrow(NamedTuple):
    is_exact: bool  # False if it stands for an edge of a subtask that is not drawn
    on_a_cycle: bool


Arrows = dict[tuple[str, str], _Arrow]  # by (prerequisite, task)


def draw(graph: PlanGraph, focus: str | None = None) -> Drawing:
    """Draw the top-level tasks or, given a focus, its subtasks and all that it waits for or holds up."""
    opened = graph.top_of(focus) if focus is not None else None
    arrows = _arrows(graph, opened)
    wanted = _overview(graph, arrows) if focus is None else _surroundings(graph, arrows, focus)
    count = min(len(wanted), MOST_TASKS)
    while True:
        shown = set(wanted[:count])
        drawn = {ends: arrow for ends, arrow in arrows.items() if shown.issuperset(ends)}
        keys = [*(key for key in graph.nodes if key in shown), *sorted(shown.difference(graph.nodes))]
        text = _flowchart(graph, keys, drawn, focus, len(wanted) - count)
        to_parents = sum(graph.parent_of(key) in shown for key in keys)
        if len(drawn) + to_parents <= MOST_ARROWS and len(text) <= MOST_CHARACTERS:
            return Drawing(text, count, len(wanted) - count)
        count = count * 9 // 10


def _arrows(graph: PlanGraph, opened: str | None) -> Arrows:
    """Give every edge, with each subtask standing in its parent's place unless that is the opened task."""
    tangle_of = {event: number for number, events in enumerate(ordered_tangles(graph)) for event in events}

    def box_of(key: str) -> str:
        return key if graph.top_of(key) == opened else graph.top_of(key)

    arrows: Arrows = {}
    for key, node in graph.nodes.items():
        for name in node.dependencies:
            ends = box_of(name), box_of(key)
            on_a_cycle = name in tangle_of and tangle_of[name] == tangle_of.get(start_of(graph, key))
            if ends[0] != ends[1] or on_a_cycle:
                was = arrows.get(ends, _Arrow(False, False))
                arrows[ends] = _Arrow(was.is_exact or ends == (name, key), was.on_a_cycle or on_a_cycle)
    return arrows


def _overview(graph: PlanGraph, arrows: Arrows) -> list[str]:
    """Rank the boxes: damage, then open work, then the rest."""
    damage = (ends for ends, arrow in arrows.items() if arrow.on_a_cycle or ends[0] not in graph.nodes)
    closed = (Status.DONE, Status.CANCELLED)
    tasks = sorted(graph.top_level, key=lambda key: graph.nodes[key].status in closed)
    return list(dict.fromkeys([*chain.from_iterable(damage), *tasks]))


def _surroundings(graph: PlanGraph, arrows: Arrows, focus: str) -> list[str]:
    """Rank the boxes by their distance from the focus."""
    before: dict[str, list[str]] = {}
    after: dict[str, list[str]] = {}
    for prerequisite, task in arrows:
        before.setdefault(task, []).append(prerequisite)
        after.setdefault(prerequisite, []).append(task)
    family = {focus: 0, graph.top_of(focus): 0, **dict.fromkeys(graph.subtasks_of(focus), 1)}
    reached = [*_distances(family, before).items(), *_distances(family, after).items()]
    # However many subtasks there are, they leave room for the focus's own neighbours.
    reached.sort(key=lambda entry: (entry[1], entry[1] > 0 and entry[0] in family))
    return list(dict.fromkeys(key for key, _ in reached))


def _distances(sources: Mapping[str, int], neighbours: Mapping[str, Sequence[str]]) -> dict[str, int]:
    distances = dict(sources)
    frontier = deque(sources)
    while frontier:
        key = frontier.popleft()
        for neighbour in neighbours.get(key, ()):
            if neighbour not in distances:
                distances[neighbour] = distances[key] + 1
                frontier.append(neighbour)
    return distances


def _flowchart(graph: PlanGraph, keys: Sequence[str], arrows: Arrows, focus: str | None, omitted: int) -> str:
    names = {key: f"t{number}" for number, key in enumerate(keys, 1)}  # ids are users' text too
    states = {key: str(graph.nodes[key].status) if key in graph.nodes else "missing" for key in keys}
    lines = [_box(graph, key, name, states[key]) for key, name in names.items()]
    if omitted:
        lines.append(f'more(["… and {counted(omitted, "more task")}"])')
    for (prerequisite, task), arrow in arrows.items():
        shaft = "== cycle ==>" if arrow.on_a_cycle else "-->" if arrow.is_exact else "-.->"
        lines.append(f"{names[prerequisite]} {shaft} {names[task]}")
    lines += [f"{names[key]} -.-o {names[graph.top_of(key)]}" for key in keys if graph.parent_of(key) in names]
    lines += [f"classDef {_class(state)} {style}" for state, style in _STYLES.items() if state in states.values()]
    if focus in names:
        lines.append(f"style {names[focus]} stroke-width:4px")
    return "\n  ".join(["flowchart LR", *lines])


def _box(graph: PlanGraph, key: str, name: str, state: str) -> str:
    label = _escaped(shorten(graph.id_of(key), 30))
    if key in graph.nodes:
        label += f" · {_escaped(shorten(graph.nodes[key].title, 60))}"
    return f'{name}["{label} ({state})"]:::{_class(state)}' if state in _STYLES else f'{name}["{label}"]'


def _class(state: str) -> str:
    return state.replace("-", "_")


def _escaped(text: str) -> str:
    """Write all but letters, digits and harmless punctuation as Mermaid's entity codes."""
    line = "".join(_entity_codes(" ".join(strip_controls(text).split())))
    return _SYNTAX_IN_PLAIN_WORDS.sub(lambda found: f"#{ord(found[0])};", line)


def _entity_codes(text: str) -> Iterable[str]:
    for character in text:
        is_harmless = character in " .,-/()'?…" or unicodedata.category(character)[0] in "LMN"
        yield character if is_harmless else f"#{ord(character)};"
