"""A plan's tasks and edges, damage included."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from apm_errors import ApmError, Code, remedy
from apm_text import shorten


class Status(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in-progress"
    REVIEW = "review"
    DONE = "done"
    DEFERRED = "deferred"
    CANCELLED = "cancelled"


@dataclass(slots=True)
class Node:
    id: str
    uid: str
    is_subtask: bool
    dependencies: Sequence[str]
    status: Status = Status.PENDING
    urgency: int = 2  # 1 for high priority, 3 for low
    complexity: int = 0  # 0 if unknown
    title: str = ""
    held_by: int = 0  # the unsettled rewind that keeps it from being handed out
    usable_commit: str = ""  # of unlanded work: a checkout that has it can build on the task
    plane_hold: str = ""  # a sentence about what in Plane keeps it from agents


class PlanGraph:
    """Tasks by key, in the plan's order. A key is the task's id, unless an earlier task has that id too."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes: dict[str, Node] = {}
        self.top_level: list[str] = []
        self.repeats: list[str] = []  # the keys that are not ids, and that no edge can name
        self._parents: dict[str, str] = {}
        self._subtasks: dict[str, list[str]] = {}
        for node in nodes:
            key = node.id
            if key in self.nodes:
                key = f"{node.id}\0{len(self.nodes)}"
                self.repeats.append(key)
            self.nodes[key] = node
            if node.is_subtask:
                self._parents[key] = self.top_level[-1]
                self._subtasks.setdefault(self.top_level[-1], []).append(key)
            else:
                self.top_level.append(key)

    def dependencies_of(self, key: str, /) -> Sequence[str]:
        node = self.nodes.get(key)
        return node.dependencies if node else ()

    def subtasks_of(self, key: str, /) -> Sequence[str]:
        return self._subtasks.get(key, ())

    def parent_of(self, key: str, /) -> str | None:
        return self._parents.get(key)

    def top_of(self, key: str) -> str:
        return self._parents.get(key, key)

    def id_of(self, key: str) -> str:
        return self.nodes[key].id if key in self.nodes else key

    def find(self, name: str) -> str:
        """Give the key of the task with this id or uid."""
        key = name if name in self.nodes else next((key for key, node in self.nodes.items() if node.uid == name), None)
        if key is None:
            name = shorten(name, 100)
            raise ApmError(Code.TASK_NOT_FOUND, f"There is no task {name!r}.", remedy("list", "list them"), id=name)
        return key
