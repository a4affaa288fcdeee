"""What is wrong with a graph, and the least that mends it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from apm_dependency.domain.graph import Node, PlanGraph
from apm_graph.cycles import shortest_path
from apm_graph.feedback import Arc, feedback_arcs
from apm_graph.waits import Event, Start, TaskGraph, awaited_by, event_tangles, start_of, task_of, task_path

_EFFORT = 4_000_000  # for improving the repair, shared by all of a plan's tangles


class Edges(NamedTuple):
    task: Node
    dependencies: Sequence[str]


class Tangle(NamedTuple):
    path: list[str]
    size: int


@dataclass(frozen=True)
class Damage:
    tangles: list[Tangle]
    missing: list[Edges]
    repeated_ids: dict[str, int]


@dataclass(frozen=True)
class Repair:
    circular: list[Edges]
    missing: list[Edges]
    renumbers: bool
    rests_on: list[Node]  # if the edges of one of these change, another repair may be the right one

    def __bool__(self) -> bool:
        return bool(self.circular or self.missing or self.renumbers)

    def kept_edges(self) -> list[Edges]:
        """Give each task that loses an edge, with those that it keeps."""
        kept: dict[str, Edges] = {}
        for task, names in (*self.circular, *self.missing):
            before, gone = kept[task.uid].dependencies if task.uid in kept else task.dependencies, set(names)
            kept[task.uid] = Edges(task, [name for name in before if name not in gone])
        return list(kept.values())


def find_damage(graph: PlanGraph) -> Damage:
    tangles = [
        Tangle([graph.id_of(key) for key in cycle_in(graph, events)], len({*map(task_of, events)}))
        for events in ordered_tangles(graph)
    ]
    repeats = Counter(map(graph.id_of, graph.repeats))
    return Damage(tangles, _missing_edges(graph), {task_id: count + 1 for task_id, count in repeats.items()})


def plan_repair(as_read: PlanGraph) -> Repair:
    graph = _as_renumbered(as_read)
    tangles = ordered_tangles(graph)
    cut: dict[str, list[str]] = {}
    for events in tangles:
        for key, prerequisite in _edges_to_cut(graph, events, _EFFORT // len(tangles)):
            cut.setdefault(key, []).append(graph.id_of(prerequisite))
    circular = [Edges(node, cut[key]) for key, node in as_read.nodes.items() if key in cut]
    missing = _missing_edges(as_read)
    tangled = dict.fromkeys(task_of(event) for events in tangles for event in events)
    rests_on = [*(as_read.nodes[key] for key in tangled), *(edges.task for edges in missing)]
    return Repair(circular, missing, bool(graph.repeats), rests_on)


def _as_renumbered(graph: PlanGraph) -> PlanGraph:
    """Once a task has a new id, the edges among its subtasks name each other, and no longer the first holder's."""
    rewired: dict[str, Node] = {}
    for repeat in graph.repeats:
        siblings = {graph.id_of(key): key for key in reversed(graph.subtasks_of(repeat))}
        for key in graph.subtasks_of(repeat):
            names = [siblings.get(name, name) for name in graph.dependencies_of(key)]
            rewired[key] = replace(graph.nodes[key], dependencies=names)
    return PlanGraph((graph.nodes | rewired).values()) if rewired else graph


def cycle_in(graph: TaskGraph, tangle: Sequence[Event]) -> list[str]:
    """Give a shortest cycle through the tangle's first event, as keys."""
    return task_path(shortest_path(tangle[0], tangle[0], lambda event: awaited_by(graph, event), set(tangle)))


def ordered_tangles(graph: PlanGraph) -> list[list[Event]]:
    """Give the tangles, and the events of each, in the plan's order."""
    places = _places(graph)
    # Every cycle has an edge that points forward. Most plans have few, so most of the graph is never walked.
    ahead = [
        prerequisite
        for key, node in graph.nodes.items()
        if node.dependencies
        for start in (places[start_of(graph, key)],)
        for prerequisite in node.dependencies
        if places.get(prerequisite, -1) >= start
    ]
    tangles = [sorted(events, key=places.__getitem__) for events in event_tangles(graph, ahead)]
    return sorted(tangles, key=lambda events: places[events[0]])


def _places(graph: PlanGraph) -> dict[Event, int]:
    """Number the events in the plan's order. In it, the hierarchy only ever waits for what came before."""
    events: list[Event] = []
    for key in graph.top_level:
        if subtasks := graph.subtasks_of(key):
            events += [Start(key), *subtasks]
        events.append(key)
    return {event: place for place, event in enumerate(events)}


def _missing_edges(graph: PlanGraph) -> list[Edges]:
    absent = {name for node in graph.nodes.values() for name in node.dependencies if name not in graph.nodes}
    return [
        Edges(node, [name for name in dict.fromkeys(node.dependencies) if name in absent])
        for node in (graph.nodes.values() if absent else ())
        if not absent.isdisjoint(node.dependencies)
    ]


def _edges_to_cut(graph: PlanGraph, events: Sequence[Event], effort: int) -> Iterable[tuple[str, str]]:
    numbers = {event: number for number, event in enumerate(events)}
    arcs: set[Arc] = set()
    hierarchy: set[Arc] = set()
    for event, number in numbers.items():
        holds_the_edges = event == start_of(graph, task_of(event))
        for awaited in awaited_by(graph, event):
            if awaited in numbers:
                is_edge = holds_the_edges and not isinstance(awaited, Start)
                (arcs if is_edge else hierarchy).add((number, numbers[awaited]))
    for tail, head in feedback_arcs(len(events), arcs, hierarchy, effort):
        yield task_of(events[tail]), task_of(events[head])
