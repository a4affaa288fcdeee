"""What waits for what in a plan, counting the hierarchy.

A parent ends after its subtasks, and a subtask starts after its parent's prerequisites. So a task with subtasks is two
events, its `Start` and its end. Any other task is one event. A task's end goes by its id.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple, Protocol

from apm_graph.cycles import shortest_path, tangles


class Start(NamedTuple):
    task_id: str


Event = str | Start


class TaskGraph(Protocol):
    """A plan's edges. An unknown id has none."""

    def dependencies_of(self, task_id: str, /) -> Sequence[str]: ...

    def subtasks_of(self, task_id: str, /) -> Sequence[str]: ...

    def parent_of(self, task_id: str, /) -> str | None: ...


def start_of(graph: TaskGraph, task_id: str) -> Event:
    """Give the event that waits for the task's own prerequisites."""
    return Start(task_id) if graph.subtasks_of(task_id) else task_id


def awaited_by(graph: TaskGraph, event: Event) -> Sequence[Event]:
    if isinstance(event, Start):
        return graph.dependencies_of(event.task_id)
    if subtasks := graph.subtasks_of(event):
        return [Start(event), *subtasks]  # the first is implied, but keeps paths from detouring through a subtask
    parent = graph.parent_of(event)
    return graph.dependencies_of(event) if parent is None else [*graph.dependencies_of(event), Start(parent)]


def task_of(event: Event) -> str:
    return event.task_id if isinstance(event, Start) else event


def task_path(events: Iterable[Event]) -> list[str]:
    """Write a cycle of events as task ids, each waiting for the next, the first one again at the end."""
    ids = [task_id for task_id, _ in groupby(map(task_of, events))]
    return ids if len(ids) > 1 else ids * 2


def event_tangles(graph: TaskGraph, roots: Iterable[Event]) -> list[list[Event]]:
    return tangles(roots, lambda event: awaited_by(graph, event))


def cycle_through(graph: TaskGraph, edges: Sequence[tuple[str, str]]) -> list[str]:
    """Give a cycle that uses one of these (task, prerequisite) edges, or [] if none does."""
    found = event_tangles(graph, (prerequisite for _, prerequisite in edges))
    tangle_of = {event: members for members in map(set, found) for event in members}
    for task_id, prerequisite in edges:
        start = start_of(graph, task_id)
        if start in tangle_of.get(prerequisite, ()):
            if start == prerequisite:
                return [task_id, task_id]
            back = shortest_path(prerequisite, start, lambda event: awaited_by(graph, event), tangle_of[start])
            return task_path([start, *back])
    return []
