"""The part of a graph that still holds work back."""

from collections.abc import Collection, Sequence
from enum import StrEnum

from apm_dependency.domain.graph import PlanGraph, Status


class Reason(StrEnum):
    """Where an unfinished task stands. Those that most need a decision come first."""

    CYCLE = "CYCLE"
    MISSING = "MISSING"
    QUESTION = "QUESTION"
    PARKED = "PARKED"
    CANCELLED = "CANCELLED"
    DEFERRED = "DEFERRED"
    REVIEW = "REVIEW"
    REWOUND = "REWOUND"
    IN_PLANE = "IN_PLANE"
    EXPIRED = "EXPIRED"
    READY = "READY"
    IN_PROGRESS = "IN_PROGRESS"
    WAITING = "WAITING"


_HOLDS = {Status.CANCELLED: Reason.CANCELLED, Status.DEFERRED: Reason.DEFERRED, Status.REVIEW: Reason.REVIEW}


class Remaining:
    """A graph without what is done. A task on hold waits for no other task, and does not hold up its parent."""

    def __init__(self, graph: PlanGraph, at_hand: Collection[str] = ()) -> None:
        """`at_hand` has the commits of unlanded work that the asker's checkout has."""
        self._graph = graph
        self.done: set[str] = set()
        self.holds: dict[str, tuple[Reason, str]] = {}  # with the task whose status it is: itself or its parent
        for key, node in graph.nodes.items():
            parent = graph.parent_of(key)
            if node.status is Status.DONE or parent in self.done:
                self.done.add(key)
            elif node.status in _HOLDS:
                self.holds[key] = _HOLDS[node.status], key
            elif parent is not None and parent in self.holds:
                self.holds[key] = self.holds[parent]
        usable = (key for key in self.holds if graph.nodes[key].usable_commit in at_hand)
        self._met = self.done.union(usable) if at_hand else self.done
        self.open = dict.fromkeys(key for key in graph.nodes if key not in self.done and key not in self.holds)
        self._subtasks = {
            key: [subtask for subtask in subtasks if subtask in self.open]
            for key in self.open
            if (subtasks := graph.subtasks_of(key))
        }

    def dependencies_of(self, key: str, /) -> Sequence[str]:
        return self.unmet(key) if key in self.open else ()

    def subtasks_of(self, key: str, /) -> Sequence[str]:
        return self._subtasks.get(key, ())

    def parent_of(self, key: str, /) -> str | None:
        return self._graph.parent_of(key) if key in self.open else None

    def unmet(self, key: str) -> list[str]:
        """Give a task's own prerequisites that are not done, whatever its status."""
        return [name for name in dict.fromkeys(self._graph.dependencies_of(key)) if name not in self._met]

    def hold_on(self, key: str) -> tuple[Reason, str] | None:
        return self.holds.get(key) if key in self._graph.nodes else (Reason.MISSING, key)

    def can_start(self, key: str) -> bool:
        parent, subtasks = self.parent_of(key), self.subtasks_of(key)
        if key not in self.open or self.unmet(key) or (parent is not None and self.unmet(parent)):
            return False
        return not subtasks or not all(map(self.unmet, subtasks))
