"""The changes that a batch is made of. proto/apm_contracts/task/v1/change.proto describes each."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from apm_task.domain.plan.guidance import Guidance
from apm_task.domain.plan.task import Note, Requirement, SyncRule, Task

Fields = Mapping[str, Any]
"""Values by the name of their attribute of Task."""


class Change(Struct, frozen=True):
    pass


class CreateTask(Change, frozen=True):
    fields: Fields
    ref: str = ""
    parent: str = ""
    uid: str = ""


class UpdateTask(Change, frozen=True):
    task: str
    fields: Fields
    claim_id: str = ""
    force: bool = False


class DeleteTask(Change, frozen=True):
    task: str
    confirm: bool = False
    drop_edges: bool = False


class MoveTask(Change, frozen=True):
    task: str
    parent: str = ""


class ClearSubtasks(Change, frozen=True):
    task: str = ""
    confirm: bool = False


class AddDependency(Change, frozen=True):
    task: str
    depends_on: str


class RemoveDependency(Change, frozen=True):
    task: str
    depends_on: str


class RenumberRepeatedIds(Change, frozen=True):
    pass


class PutRequirement(Change, frozen=True):
    requirement: Requirement
    ref: str = ""


class NameProject(Change, frozen=True):
    name: str


class PutGuidance(Change, frozen=True):
    origin: str
    stated: tuple[Guidance, ...]
    only_adds: bool = False


class FollowUpRequirements(Change, frozen=True):
    pass


class RelayNote(Change, frozen=True):
    task: str
    note: Note


class ChangeSyncRules(Change, frozen=True):
    add: tuple[SyncRule, ...] = ()
    remove: tuple[SyncRule, ...] = ()


class Precondition(Struct, frozen=True):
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
