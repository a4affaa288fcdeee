"""TaskService."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from functools import partial

from apm_contracts.common.v1.common_pb2 import Document
from apm_contracts.task.v1 import task_pb2
from apm_contracts.task.v1 import task_service_pb2 as pb
from apm_contracts.task.v1.guidance_pb2 import Guidance as GuidanceMessage
from apm_errors import ApmError, Code, remedy
from apm_task.adapters.grpc import messages, requests
from apm_task.adapters.grpc.messages import info_message, row_message, task_message
from apm_task.adapters.grpc.proofs import verdict_of
from apm_task.adapters.grpc.requests import Servicer
from apm_task.adapters.grpc.threads import in_thread, in_turn, queued
from apm_task.adapters.grpc.views import GraphParts, View
from apm_task.adapters.task_markdown import task_file_name, task_markdown
from apm_task.application import guiding, queries
from apm_task.application.checking import guarded
from apm_task.application.editing import apply_changes
from apm_task.application.history import last_revision
from apm_task.application.plans import UnitOfWork
from apm_task.application.watching import Watcher
from apm_task.domain.edit.changes import ChangeResult
from apm_task.domain.plan.guidance import Guidance, in_force
from apm_task.domain.plan.requirements import Served, coverage
from apm_task.domain.plan.task import Task
from apm_task.domain.work.filters import folded

_MOST_PAGE_CHARACTERS = 2_000_000
_TASKS_PER_PART = 1_000
_WATCH_SECONDS = 0.2  # editors and other processes announce nothing, and a look costs one stat


class TaskServicer(Servicer):
    @queued
    def GetTask(self, request: pb.GetTaskRequest, _context: object) -> pb.GetTaskResponse:
        def look(unit: UnitOfWork) -> pb.GetTaskResponse:
            task = unit.plan.get(request.id)
            top = unit.plan.parent(task)
            parent = task_pb2.Task(id=top.id, title=top.title, labels=top.labels) if top else None
            return pb.GetTaskResponse(
                task=task_message(task, unit.plan.claim_on(task), unit.plan.claims), parent=parent
            )

        answer = self._read(request, look)
        answer.value.info.CopyFrom(info_message(answer.info))
        return answer.value

    @queued
    def ListTasks(self, request: pb.ListTasksRequest, _context: object) -> pb.ListTasksResponse:
        view = View(request.view, with_subtasks=request.with_subtasks)
        statuses = frozenset(filter(None, map(requests.status_of, (request.status, *request.statuses))))
        words = tuple(dict.fromkeys(folded(request.words).split()))
        look = partial(
            queries.list_tasks,
            wanted=replace(
                requests.task_filter(request), statuses=statuses, agent=request.agent, ready=request.ready, words=words
            ),
            token=request.page_token,
            most=max(request.page_size, 0),
            room=min(max(request.max_characters, 0) or _MOST_PAGE_CHARACTERS, _MOST_PAGE_CHARACTERS),
            size=view.size,
        )
        answer = self._read(request, look)
        page = answer.value
        return pb.ListTasksResponse(
            info=info_message(answer.info),
            tasks=[view.message(task, page.overview.claims) for task in page.tasks],
            next_page_token=page.next_token,
            total_size=page.total,
            stats=messages.stats_message(page.overview.status_counts),
        )

    @queued
    def GetNextTask(self, request: pb.GetNextTaskRequest, _context: object) -> pb.GetNextTaskResponse:
        wanted = requests.task_filter(request)
        look = partial(queries.whats_next, wanted=wanted, overview_size=min(max(request.overview_size, 0), 1000))
        answer = self._read(request, look)
        found, claims = answer.value, answer.value.overview.claims
        return pb.GetNextTaskResponse(
            info=info_message(answer.info),
            task=task_message(found.task, claims.get(found.task.uid)) if found.task else None,
            subtask=task_message(found.subtask) if found.subtask else None,
            waiting_on=messages.waiting_message(found.waiting_on) if found.waiting_on else None,
            ready_count=found.ready_count,
            to_claim=row_message(found.to_claim, None) if found.to_claim else None,
            stats=messages.stats_message(found.overview.status_counts),
            overview=[row_message(task, claims.get(task.uid)) for task in found.first_tasks],
        )

    @queued
    def GetPlan(self, request: pb.GetPlanRequest, _context: object) -> pb.GetPlanResponse:
        answer = self._read(request, lambda unit: (unit.plan.header, queries.overview(unit)))
        header, overview = answer.value
        return pb.GetPlanResponse(
            info=info_message(answer.info),
            project_name=header.project_name,
            requirements=map(messages.requirement_message, header.requirements),
            guidance=map(_guidance_message, in_force(header.guidance)),
            stated=[_guidance_message(each) for each in header.guidance if each.origin],
            sync_rules=[messages.message_of(task_pb2.SyncRule, each) for each in header.sync_rules],
            stats=messages.stats_message(overview.status_counts),
        )

    async def StreamGraph(
        self, request: pb.StreamGraphRequest, _context: object
    ) -> AsyncIterator[pb.StreamGraphResponse]:
        def look(unit: UnitOfWork) -> tuple[list[Task], dict[str, int], GraphParts] | None:
            if unit.stored.revision == request.known_revision:
                return None
            return list(unit.plan.tasks), dict(unit.plan.held), unit.plan.index(GraphParts)

        answer = await in_turn(request, partial(self._read, request, look))
        response = pb.StreamGraphResponse(info=info_message(answer.info), unchanged=answer.value is None)
        if answer.value is None:
            yield response
            return
        tasks, held, parts = answer.value
        for number, part in enumerate(_parts(tasks, _TASKS_PER_PART)):
            response.MergeFromString(parts.known(number, part, held) or await in_thread(parts.make)(number, part, held))
            yield response
            response = pb.StreamGraphResponse()

    async def RenderTaskFiles(
        self, request: pb.RenderTaskFilesRequest, _context: object
    ) -> AsyncIterator[pb.RenderTaskFilesResponse]:
        def look(unit: UnitOfWork) -> list[Task]:
            return [task for task in unit.plan.tasks if unit.plan.by_id(task.id) is task]

        answer = await in_turn(request, partial(self._read, request, look))
        if not answer.value:
            message = f"The plan at {answer.info.location} has no tasks."
            raise ApmError(Code.PLAN_EMPTY, message, remedy("plan", "make some"))
        yield pb.RenderTaskFilesResponse(info=info_message(answer.info))
        name = request.plan.plan
        for part in _parts(answer.value, 16):  # few, since a task may take megabytes
            documents = [Document(name=task_file_name(task, name), content=task_markdown(task, name)) for task in part]
            yield pb.RenderTaskFilesResponse(documents=documents)

    @queued
    def GetCoverage(self, request: pb.GetCoverageRequest, _context: object) -> pb.GetCoverageResponse:
        answer = self._read(request, lambda unit: coverage(unit.plan))
        revised = self._read(request, last_revision).value if request.with_last_revision else {}
        return pb.GetCoverageResponse(
            info=info_message(answer.info),
            requirements=map(_served_message, answer.value.served),
            retired=map(_served_message, answer.value.retired),
            untraced_task_ids=answer.value.untraced,
            last_revision=revised,
        )

    @queued
    def EditGuidance(self, request: pb.EditGuidanceRequest, _context: object) -> pb.EditGuidanceResponse:
        if request.remove:
            action, edit = "remove-rule", partial(guiding.remove, name=request.id)
        elif request.id:
            action, edit = "answer", partial(guiding.answer_question, name=request.id, text=request.text)
        else:
            action, edit = "add-rule", partial(guiding.add_rule, text=request.text)
        answer = self._write(request, action, edit, Guidance, create_plan=not request.id)
        return pb.EditGuidanceResponse(
            info=info_message(answer.info), guidance=_guidance_message(answer.value), change_id=answer.change_id
        )

    async def WatchPlan(self, request: pb.WatchPlanRequest, _context: object) -> AsyncIterator[pb.WatchPlanResponse]:
        watcher = Watcher()
        view = View(pb.TASK_VIEW_ROW, with_subtasks=True)

        def poll() -> pb.WatchPlanResponse | None:
            answer = self._read(request, watcher.news, missing_ok=True)
            if (news := answer.value) is None:
                return None
            return pb.WatchPlanResponse(
                info=info_message(answer.info),
                tasks=[view.message(task, news.claims) for task in news.changed],
                removed_uids=news.removed_uids,
                stats=messages.stats_message(news.status_counts),
                ready_uids=news.ready_uids,
                unready_uids=news.unready_uids,
            )

        while True:
            if response := await in_turn(request, poll):
                yield response
            await asyncio.sleep(_WATCH_SECONDS)

    @queued
    def ApplyChanges(self, request: pb.ApplyChangesRequest, _context: object) -> pb.ApplyChangesResponse:
        changes = list(map(requests.change_of, request.changes))
        preconditions = list(map(requests.precondition_of, request.preconditions))
        batch = partial(apply_changes, preconditions=preconditions)
        edit = guarded(batch, changes, verdict_of(request), request.unlanded.commit, has_check=request.has_check)
        if request.without_results:
            edit = partial(_without_results, edit)
        how = {name: getattr(request, name) for name in ("dry_run", "skip_task_files", "create_plan")}
        answer = self._write(request, request.action or "edit", edit, list[ChangeResult], **how)
        results = map(messages.result_message, answer.value)
        return pb.ApplyChangesResponse(info=info_message(answer.info), results=results, change_id=answer.change_id)


def _without_results(edit: Callable[[UnitOfWork], list[ChangeResult]], unit: UnitOfWork) -> list[ChangeResult]:
    edit(unit)
    return []


def _guidance_message(each: Guidance) -> GuidanceMessage:
    return messages.message_of(GuidanceMessage, each)


def _served_message(each: Served) -> pb.RequirementCoverage:
    requirement = messages.requirement_message(each.requirement)
    requirement.text = each.requirement.statement
    return pb.RequirementCoverage(
        requirement=requirement,
        task_ids=each.task_ids,
        done_count=each.done_count,
        old_work_ids=[task.id for task in each.old_work],
        follow_up_ids=[task.id for task in each.follow_ups],
    )


def _parts(tasks: list[Task], size: int) -> Iterator[list[Task]]:
    return (tasks[start : start + size] for start in range(0, len(tasks) or 1, size))
