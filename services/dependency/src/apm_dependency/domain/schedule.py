"""An order for the remaining work, and how long it takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from statistics import median_low

from apm_dependency.domain.graph import PlanGraph, Status
from apm_dependency.domain.remaining import Reason, Remaining
from apm_graph.cycles import strong_components, tangles
from apm_graph.scheduling import Jobs, run_greedily
from apm_graph.waits import Event, awaited_by, task_of

Obstacles = dict[Event, tuple[Reason, str]]


@dataclass(frozen=True)
class Schedule:
    critical_path: list[str]
    waves: list[list[str]]
    weights: dict[str, int]
    unscheduled: dict[str, tuple[Reason, str]]  # with the task that the reason is about
    agents: int
    duration: int
    lower_bound: int
    default_weight: int


def schedule(graph: PlanGraph, agents: int = 0) -> Schedule:
    """Schedule for so many agents or, given 0, for as many as can work at once."""
    remaining = Remaining(graph)
    obstacles = _obstacles(remaining)
    prerequisites = _pieces_of_work(graph, remaining, obstacles)
    keys = [key for [key] in strong_components(prerequisites, prerequisites.__getitem__)]
    numbers = {key: number for number, key in enumerate(keys)}
    default = median_low([known for key in graph.top_level if (known := graph.nodes[key].complexity) > 0] or [1])
    weights = [_weight(graph, key, default) for key in keys]
    jobs = Jobs([[numbers[name] for name in prerequisites[key]] for key in keys], weights)

    def urgency(job: int) -> tuple[bool, int, int]:
        node = graph.nodes[keys[job]]
        return node.status is not Status.IN_PROGRESS, -jobs.chain_weights[job], node.urgency

    preference = sorted((numbers[key] for key in prerequisites), key=urgency)
    in_waves = run_greedily(jobs, [1] * len(keys), agents or len(keys), preference)
    timed = run_greedily(jobs, weights, agents or len(keys), preference)
    agents = agents or max(in_waves.most_at_once, timed.most_at_once)
    path = [keys[job] for job in jobs.critical_path()]
    return Schedule(
        critical_path=[*_review_before(graph, remaining, path[0]), *path] if path else [],
        waves=[[keys[job] for _, job in wave] for _, wave in groupby(in_waves.starts, itemgetter(0))],
        weights=dict(zip(keys, weights, strict=True)),
        unscheduled={key: obstacles[key] for key in graph.top_level if key in remaining.open and key in obstacles},
        agents=agents,
        duration=timed.duration,
        lower_bound=max(*jobs.chain_weights, -(-sum(weights) // agents)) if keys else 0,
        default_weight=default,
    )


def _review_before(graph: PlanGraph, remaining: Remaining, piece: str) -> list[str]:
    """Give a task in review that this piece waits for. It has no work left, but the chain can't start without it."""
    for name in _needed_by(graph, remaining, piece):
        if (hold := remaining.hold_on(name)) and hold[0] is Reason.REVIEW:
            return [hold[1]]
    return []


def _needed_by(graph: PlanGraph, remaining: Remaining, piece: str) -> Iterator[str]:
    for waiter in (graph.top_of(piece), *(remaining.subtasks_of(piece) or [piece])):
        yield from remaining.dependencies_of(waiter)


def _obstacles(remaining: Remaining) -> Obstacles:
    """Find the events that work alone can't bring about, each with a cause. A review is taken to end by itself."""
    found: Obstacles = {}
    roots: list[Event] = [*remaining.open]
    for events in strong_components(roots, lambda event: awaited_by(remaining, event)):
        event = events[-1]
        awaited = awaited_by(remaining, event)
        hold = remaining.hold_on(event) if isinstance(event, str) else None
        if len(events) > 1 or event in awaited:
            found |= dict.fromkeys(events, (Reason.CYCLE, task_of(event)))
        elif hold and hold[0] is not Reason.REVIEW:
            found[event] = hold
        elif inherited := next((found[each] for each in awaited if each in found), None):
            found[event] = inherited
    return found


def _pieces_of_work(graph: PlanGraph, remaining: Remaining, obstacles: Obstacles) -> dict[str, list[str]]:
    """Give what an agent can take in one go, in the plan's order, with the other pieces that each waits for.

    That is a top-level task. It falls into its subtasks if it can't be finished, or if it takes turns with another.
    """
    tops = [key for key in graph.top_level if key in remaining.open]
    split = {key for key in tops if key in obstacles}

    def pieces_of(key: str) -> list[str]:
        if key not in remaining.open:
            return []
        if graph.top_of(key) not in split:
            return [graph.top_of(key)]
        members = remaining.subtasks_of(key) or [key]
        return [member for member in members if member not in obstacles]

    def awaited_pieces(piece: str) -> Iterator[str]:
        return (other for name in _needed_by(graph, remaining, piece) for other in pieces_of(name) if other != piece)

    def link() -> dict[str, list[str]]:
        return {piece: list(dict.fromkeys(awaited_pieces(piece))) for key in tops for piece in pieces_of(key)}

    linked = link()
    taking_turns = {key for keys in tangles(linked, linked.__getitem__) for key in keys}
    split |= taking_turns
    return link() if taking_turns else linked


def _weight(graph: PlanGraph, key: str, default: int) -> int:
    parent = graph.parent_of(key)
    if graph.nodes[key].complexity > 0:
        return graph.nodes[key].complexity
    return default if parent is None else -(-_weight(graph, parent, default) // len(graph.subtasks_of(parent)))
