"""The changes that a batch is made of. proto/apm_contracts/task/v1/change.proto describes each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from apm_task.domain.plan.task import Requirement, Task

Fields = Mapping[str, Any]
"""Values by the name of their attribute of Task."""


@dataclass(frozen=True)
class CreateTask:
    fields: Fields
    ref: str = ""
    parent: str = ""


@dataclass(frozen=True)
class UpdateTask:
    task: str
    fields: Fields
    claim_id: str = ""
    force: bool = False


@dataclass(frozen=True)
class DeleteTask:
    task: str
    confirm: bool = False
    drop_edges: bool = False


@dataclass(frozen=True)
class MoveTask:
    task: str
    parent: str = ""


@dataclass(frozen=True)
class ClearSubtasks:
    task: str = ""
    confirm: bool = False


@dataclass(frozen=True)
class AddDependency:
    task: str
    depends_on: str


@dataclass(frozen=True)
class RemoveDependency:
    task: str
    depends_on: str


@dataclass(frozen=True)
class RenumberRepeatedIds:
    pass


@dataclass(frozen=True)
class PutRequirement:
    requirement: Requirement
    ref: str = ""


@dataclass(frozen=True)
class NameProject:
    name: str


Change = (
    CreateTask
    | UpdateTask
    | DeleteTask
    | MoveTask
    | ClearSubtasks
    | AddDependency
    | RemoveDependency
    | RenumberRepeatedIds
    | PutRequirement
    | NameProject
)


@dataclass(frozen=True)
class Precondition:
    task: str
    fields: Fields
    subtask_uids: tuple[str, ...] | None = None
    unclaimed: bool = False
    without_notes: bool = False


class ChangeResult(Struct, frozen=True, omit_defaults=True):
    changed: bool
    tasks: tuple[Task, ...] = ()
    related: Task | None = None
    previous_ids: tuple[str, ...] = ()
    requirement: Requirement | None = None
