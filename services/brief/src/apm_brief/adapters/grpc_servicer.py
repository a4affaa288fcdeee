"""BriefService. Each RPC checks what it can at once, then runs its use case as an operation."""

import asyncio
import hashlib
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any, TypeVar

from google.protobuf.message import Message

from apm_brief.adapters import messages
from apm_brief.application.analysis import AnalysisRequest, Analyst
from apm_brief.application.consultation import Job
from apm_brief.application.expansion import Expander, ExpandRequest
from apm_brief.application.generation import Generator
from apm_brief.application.interviewing import Interviewer, Move, Turn
from apm_brief.application.ports import Advisers, Interviews, Plans
from apm_brief.application.revising import Reviser, Revising
from apm_brief.application.rewriting import Rewriter, RewriteRequest, Rewriting
from apm_brief.application.submission import submit
from apm_brief.application.work_orders import WorkOrder
from apm_brief.domain.brief import Brief, Stage
from apm_brief.domain.briefing import Surroundings
from apm_brief.domain.complexity import DEFAULT_THRESHOLD
from apm_brief.domain.documents import FORMATS, read_brief
from apm_brief.domain.interview import Interview, is_confirmation
from apm_brief.domain.plan import PlanKey, digest
from apm_brief.domain.tokens import Token
from apm_contracts.brief.v1 import brief_service_pb2 as rpc
from apm_contracts.brief.v1 import planning_pb2 as pb
from apm_contracts.common.v1.common_pb2 import Document, PlanRef
from apm_contracts.operations.v1.operation_pb2 import Operation
from apm_errors import ApmError, Code
from apm_operations import Run
from apm_operations.runner import Operations
from apm_text import decode_text

R = TypeVar("R")

MOST_DOCUMENT_BYTES = 2 << 20
MOST_BYTES_READ_AT_ONCE = 64_000  # a longer document is read within its operation, which a caller need not wait for
MOST_TEXT_BYTES = 1 << 20
MOST_SUBTASKS = 50


class BriefServicer:
    def __init__(
        self, plans: Plans, interviews: Interviews, operations: Operations, advisers: Callable[[], Advisers]
    ) -> None:
        self._plans = plans
        self._interviews = interviews
        self._operations = operations
        self._configure = advisers
        self._configuring = asyncio.Lock()
        self._configured: Advisers | None = None

    async def _advisers(self) -> Advisers:
        async with self._configuring:
            if self._configured is None:  # with a key, this imports pydantic, which would hold up every other call
                self._configured = await asyncio.to_thread(self._configure)
        return self._configured

    async def AdvanceInterview(self, request: rpc.AdvanceInterviewRequest, _: object) -> rpc.AdvanceInterviewResponse:
        key, move, advisers = _key(request.plan), _move(request), await self._advisers()
        interviewer = Interviewer(self._interviews, advisers)

        async def opened() -> tuple[Interview, Move]:
            read = replace(move, brief=await _brief(request.document) if request.HasField("document") else None)
            return await interviewer.open(key, read), read

        async def prepared(interview: Interview, read: Move) -> Job[Any]:
            if read.starts_generation(interview):
                return await Generator(self._plans, interviewer, advisers).prepare(key, interview, read)
            return interviewer.turn(key, interview, read)

        async def reading_first(run: Run) -> Any:
            await run.report(1, "Reading the document")
            return await (await prepared(*await opened()))(run)

        job: Job[Any]
        # Whether a confirmation starts generation depends on the stages that the document leaves open.
        if len(request.document.content) > MOST_BYTES_READ_AT_ONCE and not is_confirmation(move.response):
            state = hashlib.sha256(request.document.SerializeToString(deterministic=True)).hexdigest()
            move = await interviewer.named(key, move, state)
            session_id, generating, job = move.session_id or move.new_id, move.orders_generation, reading_first
            state += digest(key.plan, move.stage, move.max_tasks, move.export_format)
            same = rpc.AdvanceInterviewRequest(session_id=session_id, response=move.response, stage=state)
        else:
            interview, move = await opened()
            session_id, generating = interview.id, move.starts_generation(interview)
            same, job = await asyncio.to_thread(_same_move, interview, move), await prepared(interview, move)
        if generating:
            operation = await self._start(request.plan, "task-generation", same, job, messages.generation)
        else:
            operation = await self._start(request.plan, "interview", same, job, _interview_result)
        planner = pb.PLANNER_CLAUDE if advisers.model else pb.PLANNER_OUTLINE
        return rpc.AdvanceInterviewResponse(
            operation=operation, session_id=session_id, generating=generating, planner=planner
        )

    async def GetInterview(self, request: rpc.GetInterviewRequest, _: object) -> rpc.GetInterviewResponse:
        interview = await Interviewer(self._interviews, Advisers()).find(_key(request.plan), request.session_id)
        return rpc.GetInterviewResponse(
            turn=messages.turn(interview),
            answers=[rpc.Answer(stage=answer.stage, response=answer.response) for answer in interview.answers],
            max_tasks=interview.max_tasks,
            brief=await asyncio.to_thread(messages.brief_document, interview.brief, "json", interview.plan),
        )

    async def ExpandTasks(self, request: rpc.ExpandTasksRequest, _: object) -> rpc.ExpandTasksResponse:
        if not 0 <= request.count <= MOST_SUBTASKS:
            raise ApmError(Code.INVALID_ARGUMENT, f"Ask for 1 to {MOST_SUBTASKS} subtasks.")
        wanted = ExpandRequest(
            request.id,
            request.count,
            _text(request.prompt),
            request.research,
            request.force,
            request.skip_task_files,
            _surroundings(request.surroundings),
        )
        job = await Expander(self._plans, await self._advisers()).prepare(_key(request.plan), wanted)
        operation = await self._start(
            request.plan, "task-expansion", request, job, lambda made: messages.expansion(made, not request.id)
        )
        return rpc.ExpandTasksResponse(operation=operation)

    async def RewriteTask(self, request: rpc.RewriteTaskRequest, _: object) -> rpc.RewriteTaskResponse:
        if not (request.prompt.strip() or request.research or request.research_only):
            raise ApmError(Code.INVALID_ARGUMENT, "Give a prompt that says what to change.")

        def result(made: Rewriting) -> Message:
            return pb.RewriteResult(
                account=messages.account(made.account),
                changed=pb.ChangedTask(task=messages.whole(made.task), fields=made.fields),
                research=messages.research(made.research),
                research_only=request.research_only,
            )

        wanted = RewriteRequest(
            request.id,
            _text(request.prompt),
            request.research,
            request.research_only,
            request.skip_task_files,
            _surroundings(request.surroundings),
        )
        job = await Rewriter(self._plans, await self._advisers()).prepare(_key(request.plan), wanted)
        return rpc.RewriteTaskResponse(operation=await self._start(request.plan, "task-update", request, job, result))

    async def AnalyzeComplexity(
        self, request: rpc.AnalyzeComplexityRequest, _: object
    ) -> rpc.AnalyzeComplexityResponse:
        threshold = request.threshold or DEFAULT_THRESHOLD
        wanted = AnalysisRequest(threshold, request.model, request.research, _surroundings(request.surroundings))
        job = await Analyst(self._plans, await self._advisers()).prepare(_key(request.plan), wanted)
        names = (request.json_name, request.markdown_name)
        operation = await self._start(
            request.plan, "complexity-analysis", request, job, lambda made: messages.complexity(made, *names)
        )
        return rpc.AnalyzeComplexityResponse(operation=operation)

    async def RevisePlan(self, request: rpc.RevisePlanRequest, _: object) -> rpc.RevisePlanResponse:
        reviser, key = Reviser(self._plans, await self._advisers()), _key(request.plan)
        around = _surroundings(request.surroundings)
        brief: Brief | None = None

        async def by_document(run: Run) -> Revising:
            nonlocal brief
            await run.report(1, "Reading the document")
            brief = await _brief(request.document)
            return await (await reviser.by_document(key, brief, around, request.dry_run))(run)

        job: Job[Revising | WorkOrder]
        if request.HasField("document"):
            _check_size(request.document)
            job = by_document
        elif request.prompt.strip():
            job = await reviser.by_prompt(key, _text(request.prompt), around, request.dry_run)
        else:
            raise ApmError(Code.INVALID_ARGUMENT, "Give the changed document, or a prompt that says what to change.")

        def result(made: Revising) -> Message:
            saved = messages.brief_document(brief, "markdown", key.plan) if brief and not request.dry_run else None
            return pb.RevisionResult(
                account=messages.account(made.account),
                difference=messages.difference(made.difference),
                brief=saved if saved and saved.name != request.document.name else None,
            )

        same = deepcopy(request)
        same.dry_run = False
        operation = await self._start(request.plan, "plan-revision", same, job, result, preview=request.dry_run)
        return rpc.RevisePlanResponse(operation=operation)

    async def SubmitTasks(self, request: rpc.SubmitTasksRequest, _: object) -> rpc.SubmitTasksResponse:
        entries = [messages.entry(task, f"tasks[{at}]") for at, task in enumerate(request.tasks)]
        token = Token.parse(request.token) if request.token else None
        made = await submit(self._plans, _key(request.plan), entries, request.parent_id, token, request.dry_run)
        return rpc.SubmitTasksResponse(
            account=messages.account(made.account), difference=messages.difference(made.difference)
        )

    async def GetOperation(self, request: rpc.GetOperationRequest, _: object) -> rpc.GetOperationResponse:
        return rpc.GetOperationResponse(operation=await self._operations.get(request.query))

    async def _start(
        self,
        plan: PlanRef,
        kind: str,
        request: Any,
        job: Job[R | WorkOrder],
        result: Callable[[R], Message],
        *,
        preview: bool = False,
    ) -> Operation:
        async def work(run: Run) -> Message:
            made = await job(run)
            return messages.work_order(made) if isinstance(made, WorkOrder) else await asyncio.to_thread(result, made)

        # A repeat is the same request even if files have changed, or it comes from another worktree.
        same = deepcopy(request)
        same.ClearField("surroundings")
        same.plan.ClearField("root")
        return await self._operations.start(plan, kind, same, work, preview=preview)


def _key(plan: PlanRef) -> PlanKey:
    return PlanKey(plan.project, plan.plan, plan.root)


def _surroundings(given: pb.Surroundings) -> Surroundings:
    return Surroundings(given.repository[:20_000], given.brief[:20_000])


def _text(text: str) -> str:
    if len(text.encode()) > MOST_TEXT_BYTES:
        raise ApmError(Code.LIMIT_EXCEEDED, "A prompt or a response may hold 1 MB. Shorten it.")
    return text.strip()


def _check_size(document: Document) -> None:
    if len(document.content) > MOST_DOCUMENT_BYTES:
        raise ApmError(Code.LIMIT_EXCEEDED, "A requirements document may hold 2 MB. Split it.")


async def _brief(document: Document) -> Brief:
    return await asyncio.to_thread(lambda: read_brief(decode_text(document.content), document.name))


def _move(request: rpc.AdvanceInterviewRequest) -> Move:
    """Give all of the move but its brief."""
    _check_size(request.document)
    for name, given, choices in (("stage", request.stage, list(Stage)), ("format", request.export_format, FORMATS)):
        if given and given not in choices:
            raise ApmError(Code.INVALID_ARGUMENT, f"The {name} must be one of {', '.join(choices)}.")
    if request.max_tasks < 0:
        raise ApmError(Code.INVALID_ARGUMENT, "maxTasks must be 1 or more.")
    return Move(
        request.session_id,
        None,
        Stage(request.stage) if request.stage else None,
        _text(request.response),
        request.export_format,
        request.max_tasks,
        request.generate,
        _surroundings(request.surroundings).repository,
    )


def _same_move(interview: Interview, move: Move) -> rpc.AdvanceInterviewRequest:
    """Give what repeats share: "yes" and `generate` are one request, and one answer to two questions is two."""
    state = digest(interview.brief, interview.plan, interview.max_tasks, interview.export_format)
    if not move.starts_generation(interview):
        state += f"{interview.stage}{interview.revision}"
    said = "" if replace(move, generate=False).starts_generation(interview) else move.response
    return rpc.AdvanceInterviewRequest(session_id=interview.id, response=said, stage=state)


def _interview_result(made: Turn) -> Message:
    turn, export = messages.turn(made.interview), messages.export(made.interview)
    return pb.InterviewResult(account=messages.account(made.account), turn=turn, export=export)
