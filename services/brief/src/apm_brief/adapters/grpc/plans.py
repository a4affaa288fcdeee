"""Plans, as the task service keeps them."""

import asyncio
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from apm_brief.adapters.grpc.values import task_fields, values_of
from apm_brief.application.ports import Applied, Writing
from apm_brief.domain.plans.fields import FIELDS
from apm_brief.domain.plans.plan import Guidance, Plan, PlanKey, Requirement, Task
from apm_brief.domain.proposals import batch as steps
from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1 import change_pb2, guidance_pb2, task_pb2, task_service_pb2
from apm_contracts.task.v1.change_pb2 import Change, IdList
from apm_errors import ApmError, Code
from apm_rpc.client import Connections
from apm_rpc.remedies import from_warnings

if TYPE_CHECKING:
    from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceAsyncStub

_PASSED_ON = ("DEPENDENCIES_REMOVED", "ANSWER_KEPT")  # what a planner can't tell from the outcomes
_CHANGES_A_SECOND = 50  # at the slowest
_PAGE_CHARACTERS = 150_000  # small enough that other calls get a turn between pages
_CLOSED = (task_pb2.STATUS_DONE, task_pb2.STATUS_CANCELLED)
_OPEN = [status for status in task_pb2.Status.values() if status and status not in _CLOSED]


class GrpcPlans:
    def __init__(self, connections: Connections) -> None:
        self._connections = connections

    @cached_property
    def _tasks(self) -> "TaskServiceAsyncStub":
        stub: TaskServiceAsyncStub = self._connections.stub(task_service_pb2.DESCRIPTOR.services_by_name["TaskService"])
        return stub

    async def read(self, key: PlanKey, *, missing_ok: bool = False) -> Plan:
        try:
            return await self._read(PlanRef(**key._asdict()), "")
        except ApmError as error:
            if missing_ok and error.code == Code.PLAN_NOT_FOUND:
                return Plan()
            raise

    async def read_open(self, key: PlanKey) -> Plan:
        return await self._read(PlanRef(**key._asdict()), "", _OPEN)

    async def read_around(self, key: PlanKey, task_id: str) -> Plan:
        return await self._read(PlanRef(**key._asdict()), task_id)

    async def is_current(self, key: PlanKey, plan: Plan) -> bool:
        header = await self._tasks.GetPlan(task_service_pb2.GetPlanRequest(plan=PlanRef(**key._asdict())))
        return header.info.revision == plan.revision != ""

    async def _read(self, ref: PlanRef, task_id: str, statuses: Sequence[task_pb2.Status.ValueType] = ()) -> Plan:
        header = await self._tasks.GetPlan(task_service_pb2.GetPlanRequest(plan=ref))
        view = task_service_pb2.TASK_VIEW_FULL
        request = task_service_pb2.ListTasksRequest(
            plan=ref, view=view, statuses=statuses, max_characters=_PAGE_CHARACTERS
        )
        page = await self._tasks.ListTasks(request)
        tasks = page.tasks[:]
        # A damaged plan is read whole, since only that shows which of its ids are repeated.
        in_part = task_id and page.next_page_token and not header.info.warnings
        if in_part and (wanted := await self._top_level(ref, task_id)):
            if any(task.status in _CLOSED for task in tasks):
                request.status = task_pb2.STATUS_PENDING  # a model should see the work ahead, not only the oldest
                tasks += (await self._tasks.ListTasks(request)).tasks
            tasks = list({task.uid: task for task in (*tasks, wanted)}.values())
        else:
            while page.next_page_token:
                request.page_token = page.next_page_token
                page = await self._tasks.ListTasks(request)
                tasks += page.tasks
        unread = max(page.stats.total - len(tasks), 0) if statuses or page.next_page_token else 0
        notices = from_warnings(header.info.warnings)
        requirements = map(_requirement, header.requirements)
        guidance: dict[str, list[tuple[str, str]]] = {}
        for each in header.stated:
            guidance.setdefault(each.origin, []).append((each.kind, each.text))
        found = requirements, header.info.location, notices, unread, guidance, header.info.revision
        return await asyncio.to_thread(Plan, map(_task, tasks), *found)

    async def _top_level(self, ref: PlanRef, task_id: str) -> task_pb2.Task | None:
        """Give the task, or its parent. A dot in the id leaves that open if no task is named by what is before it."""
        task = (await self._tasks.GetTask(task_service_pb2.GetTaskRequest(plan=ref, id=task_id))).task
        if "." not in task.id:
            return task
        with suppress(ApmError):
            request = task_service_pb2.GetTaskRequest(plan=ref, id=task.id.rpartition(".")[0])
            parent = (await self._tasks.GetTask(request)).task
            return parent if any(subtask.uid == task.uid for subtask in parent.subtasks) else None
        return None

    async def apply(self, key: PlanKey, batch: steps.Batch, writing: Writing) -> Applied:
        request = await asyncio.to_thread(_request, key, batch, writing)
        # A write goes on after its deadline, so a large one must be given the time to say how it ended.
        response = await self._tasks.ApplyChanges(request, timeout=60 + len(batch.changes) / _CHANGES_A_SECOND)
        outcomes = await asyncio.to_thread(list, map(_outcome, batch.changes, response.results))
        notices = [each for each in from_warnings(response.info.warnings) if each.code in _PASSED_ON]
        return Applied(outcomes, response.change_id, response.info.location, notices)


def _request(key: PlanKey, batch: steps.Batch, writing: Writing) -> task_service_pb2.ApplyChangesRequest:
    naming = [Change(name_project=change_pb2.NameProject(name=batch.project_name))] if batch.project_name else []
    return task_service_pb2.ApplyChangesRequest(
        plan=PlanRef(**key._asdict()),
        request_id=uuid.uuid4().hex,
        changes=chain(map(_change, batch.changes), naming),
        preconditions=map(_precondition, batch.expectations),
        dry_run=writing.dry_run,
        skip_task_files=writing.skip_task_files,
        action=writing.action,
        create_plan=True,
        without_results=not batch.wants_outcomes,
    )


def _outcome(change: steps.Change, result: change_pb2.ChangeResult) -> steps.Outcome:
    if isinstance(change, steps.FollowUp):
        return steps.Outcome(result.changed, follow_ups=list(map(_task, result.tasks)))
    return steps.Outcome(
        result.changed,
        _task(result.tasks[0]) if result.tasks else None,
        _requirement(result.requirement) if result.HasField("requirement") else None,
    )


def _task(task: task_pb2.Task) -> Task:
    return Task(
        **values_of(task, ("id", "uid", "status", "dependencies", "requirements", "origin", "complexity")),
        fields=values_of(task, FIELDS),
        subtasks=tuple(map(_task, task.subtasks[:])),
        claimed=task.HasField("claim"),
        has_notes=bool(task.notes),
        whole=task,
    )


def _requirement(stored: task_pb2.Requirement) -> Requirement:
    return Requirement(stored.id, stored.origin, stored.title, stored.text, stored.retired)


def requirement_message(known: Requirement) -> task_pb2.Requirement:
    return task_pb2.Requirement(
        id=known.id, origin=known.origin, title=known.title, text=known.text, retired=known.retired
    )


def _change(change: steps.Change) -> Change:
    match change:
        case steps.Create(ref, parent, fields):
            return Change(create_task=change_pb2.CreateTask(ref=ref, parent_id=parent, fields=task_fields(fields)))
        case steps.Update(uid, fields):
            return Change(update_task=change_pb2.UpdateTask(id=uid, fields=task_fields(fields)))
        case steps.Delete(uid):
            return Change(delete_task=change_pb2.DeleteTask(id=uid, confirm=True, drop_edges=True))
        case steps.Edge(uid, prerequisite, wanted) if wanted:
            return Change(add_dependency=change_pb2.AddDependency(id=uid, depends_on=prerequisite))
        case steps.Edge(uid, prerequisite):
            return Change(remove_dependency=change_pb2.RemoveDependency(id=uid, depends_on=prerequisite))
        case steps.FollowUp():
            return Change(follow_up_requirements=change_pb2.FollowUpRequirements())
        case Guidance(origin, stated, only_adds):
            each = (guidance_pb2.Guidance(kind=kind, text=text) for kind, text in stated)
            return Change(put_guidance=change_pb2.PutGuidance(origin=origin, stated=each, only_adds=only_adds))
    assert isinstance(change, Requirement)
    put = change_pb2.PutRequirement(ref=f"@{change.origin}", requirement=requirement_message(change))
    return Change(put_requirement=put)


def _precondition(expected: steps.Expectation) -> change_pb2.Precondition:
    subtasks = None if expected.subtask_uids is None else IdList(ids=expected.subtask_uids)
    return change_pb2.Precondition(
        id=expected.uid,
        fields=task_fields(expected.fields),
        subtask_uids=subtasks,
        unclaimed=expected.unclaimed,
        without_notes=expected.without_notes,
    )
