"""BriefService. Each RPC checks what it can in the time that it is given, then runs its use case as an operation."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from copy import deepcopy
from typing import Any, TypeVar, cast

from google.protobuf.message import Message

from apm_brief.adapters.grpc import messages
from apm_brief.adapters.grpc.values import given_values
from apm_brief.adapters.models.registry import ConfiguredAdvisers
from apm_brief.application.briefs.interviewing import Interviewer, Move
from apm_brief.application.models.consultation import Job
from apm_brief.application.plans.generation import Generator
from apm_brief.application.plans.revising import Reviser, Revising
from apm_brief.application.ports import Advisers, Interviews, Plans
from apm_brief.application.proposals.submission import prepare_submission
from apm_brief.application.proposals.work_orders import WorkOrder
from apm_brief.application.tasks.analysis import AnalysisRequest, Analyst
from apm_brief.application.tasks.expansion import Expander, ExpandRequest
from apm_brief.application.tasks.rewriting import Rewriter, RewriteRequest
from apm_brief.domain.briefs.brief import Brief, Stage
from apm_brief.domain.documents import FORMATS, LARGEST_DOCUMENT, read_brief
from apm_brief.domain.plans.briefing import Surroundings
from apm_brief.domain.plans.complexity import DEFAULT_THRESHOLD
from apm_brief.domain.plans.plan import PlanKey
from apm_brief.domain.proposals.tokens import Token
from apm_contracts.brief.v1 import brief_service_pb2 as rpc
from apm_contracts.brief.v1 import planning_pb2 as pb
from apm_contracts.brief.v1.planning_pb2 import SubmissionResult
from apm_contracts.common.v1.common_pb2 import Document, PlanRef
from apm_contracts.operations.v1.operation_pb2 import Operation
from apm_errors import ApmError, Code, invalid
from apm_operations import Run
from apm_operations.runner import Operations, Work
from apm_text import decode_text

R = TypeVar("R")
Prepare = Callable[[Advisers], Awaitable[Job[R | WorkOrder]]]

MOST_TEXT_BYTES = 1 << 20
MOST_SUBTASKS = 50
LONGEST_CHECK_SECONDS = 5


class BriefServicer:
    def __init__(
        self, plans: Plans, interviews: Interviews, operations: Operations, advisers: ConfiguredAdvisers
    ) -> None:
        self._plans = plans
        self._interviews = interviews
        self._operations = operations
        self._advisers = advisers

    async def AdvanceInterview(self, request: rpc.AdvanceInterviewRequest, _: object) -> rpc.AdvanceInterviewResponse:
        key = _key(request.plan)
        found, move = await Interviewer(self._interviews, Advisers()).locate(key, _move(request))

        async def prepare(advisers: Advisers) -> Job[Any]:
            interviewer, interview = Interviewer(self._interviews, advisers), found
            if move.document_hash:
                interview = interview.with_document(await _brief(request.document), move.document_hash)
            if move.stage and move.stage != interview.stage:
                interview = interview.at(move.stage)
            if move.generate:
                return await Generator(self._plans, interviewer, advisers).prepare(key, interview, move)
            return interviewer.turn(key, interview, move)

        same = rpc.AdvanceInterviewRequest(response=move.identity(found))
        if move.generate:
            operation = await self._start(request, "task-generation", prepare, messages.generation, same)
        else:
            operation = await self._start(request, "interview", prepare, messages.interview_turn, same)
        planner = messages.planner(self._advisers.model.name if self._advisers.model else "outline")
        return rpc.AdvanceInterviewResponse(
            operation=operation, session_id=found.id, generating=move.generate, planner=planner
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
        operation = await self._start(
            request,
            "task-expansion",
            lambda advisers: Expander(self._plans, advisers).prepare(_key(request.plan), wanted),
            lambda made: messages.expansion(made, not request.id),
        )
        return rpc.ExpandTasksResponse(operation=operation)

    async def RewriteTask(self, request: rpc.RewriteTaskRequest, _: object) -> rpc.RewriteTaskResponse:
        if not (request.prompt.strip() or request.research or request.research_only):
            raise ApmError(Code.INVALID_ARGUMENT, "Give a prompt that says what to change.")
        if request.fields.HasField("status"):
            raise ApmError(Code.INVALID_ARGUMENT, "A rewrite sets no status. Set it in a change of its own.")
        wanted = RewriteRequest(
            request.id,
            _text(request.prompt),
            request.research,
            request.research_only,
            given_values(request.fields),
            request.skip_task_files,
            _surroundings(request.surroundings),
        )
        operation = await self._start(
            request,
            "task-update",
            lambda advisers: Rewriter(self._plans, advisers).prepare(_key(request.plan), wanted),
            lambda made: messages.rewriting(made, request.research_only),
        )
        return rpc.RewriteTaskResponse(operation=operation)

    async def AnalyzeComplexity(
        self, request: rpc.AnalyzeComplexityRequest, _: object
    ) -> rpc.AnalyzeComplexityResponse:
        threshold = request.threshold or DEFAULT_THRESHOLD
        wanted = AnalysisRequest(threshold, request.model, request.research, _surroundings(request.surroundings))
        operation = await self._start(
            request,
            "complexity-analysis",
            lambda advisers: Analyst(self._plans, advisers).prepare(_key(request.plan), wanted),
            lambda made: messages.complexity(made, request.json_name, request.markdown_name),
        )
        return rpc.AnalyzeComplexityResponse(operation=operation)

    async def RevisePlan(self, request: rpc.RevisePlanRequest, _: object) -> rpc.RevisePlanResponse:
        key, around, prompt = _key(request.plan), _surroundings(request.surroundings), _text(request.prompt)
        _check_size(request.document)
        if not (prompt or request.HasField("document")):
            raise ApmError(Code.INVALID_ARGUMENT, "Give the changed document, or a prompt that says what to change.")
        brief: Brief | None = None

        async def prepare(advisers: Advisers) -> Job[Revising | WorkOrder]:
            nonlocal brief
            if prompt:
                return await Reviser(self._plans, advisers).by_prompt(key, prompt, around, request.dry_run)
            brief = await _brief(request.document)
            return await Reviser(self._plans, advisers).by_document(key, brief, around, request.dry_run)

        def result(made: Revising) -> Message:
            saved = messages.brief_document(brief, "markdown", key.plan) if brief and not request.dry_run else None
            return pb.RevisionResult(
                account=messages.usage(made.usage),
                difference=messages.difference(made.difference),
                brief=saved if saved and saved.name != request.document.name else None,
            )

        same = _essence(request)
        same.ClearField("dry_run")
        operation = await self._start(request, "plan-revision", prepare, result, same, preview=request.dry_run)
        return rpc.RevisePlanResponse(operation=operation)

    async def SubmitTasks(self, request: rpc.SubmitTasksRequest, _: object) -> rpc.SubmitTasksResponse:
        token = Token.parse(request.token) if request.token else None

        async def checks() -> Work | Message:
            entries = [messages.entry(task, f"tasks[{at}]") for at, task in enumerate(request.tasks)]
            key, dry_run = _key(request.plan), request.dry_run
            write = await prepare_submission(self._plans, key, entries, request.parent_id, token, dry_run)
            return messages.submission(await write()) if dry_run else self._work(lambda _: write(), messages.submission)

        operation = await self._operations.start_checked(
            request.plan, "task-submission", _essence(request), checks(), _check_seconds(request)
        )
        if request.HasField("check_time"):
            return rpc.SubmitTasksResponse(operation=operation)
        result = SubmissionResult.FromString(await self._operations.result_of(request.plan, operation))
        return rpc.SubmitTasksResponse(account=result.account, difference=result.difference)

    async def GetOperation(self, request: rpc.GetOperationRequest, _: object) -> rpc.GetOperationResponse:
        return rpc.GetOperationResponse(operation=await self._operations.get(request.query))

    async def _start(
        self,
        request: Any,
        kind: str,
        prepare: Prepare[R],
        result: Callable[[R], Message],
        same: Message | None = None,
        *,
        preview: bool = False,
    ) -> Operation:
        """Start an operation, or join that of a running request with the same essence."""

        async def checks() -> Work:
            return self._work(await prepare(await self._advisers.get()), result)

        return await self._operations.start_checked(
            request.plan, kind, same or _essence(request), checks(), _check_seconds(request), preview=preview
        )

    def _work(self, job: Job[R | WorkOrder], result: Callable[[R], Message]) -> Work:
        async def work(run: Run) -> Message:
            if isinstance(made := await job(run), WorkOrder):
                return messages.work_order(made, self._advisers.model_variables)
            return await asyncio.to_thread(result, made)

        return work


def _essence(request: Any) -> Message:
    """A repeat is the same request even if files have changed, or it comes from another worktree."""
    same = deepcopy(request)
    for field, _ in request.ListFields():
        if field.name in ("surroundings", "check_time"):
            same.ClearField(field.name)
    same.plan.ClearField("root")
    return cast(Message, same)


def _check_seconds(request: Any) -> float:
    given = request.check_time.ToNanoseconds() / 1e9 if request.HasField("check_time") else LONGEST_CHECK_SECONDS
    return min(given, LONGEST_CHECK_SECONDS)


def _key(plan: PlanRef) -> PlanKey:
    return PlanKey(plan.project, plan.plan, plan.root)


def _surroundings(given: pb.Surroundings) -> Surroundings:
    return Surroundings(given.repository[:20_000], given.brief[:20_000])


def _text(text: str) -> str:
    if len(text.encode()) > MOST_TEXT_BYTES:
        raise ApmError(Code.LIMIT_EXCEEDED, "A prompt or a response may hold 1 MB. Shorten it.")
    return text.strip()


def _check_size(document: Document) -> None:
    if len(document.content) > LARGEST_DOCUMENT:
        raise ApmError(Code.LIMIT_EXCEEDED, "A requirements document may hold 2 MB. Split it.")


async def _brief(document: Document) -> Brief:
    return await asyncio.to_thread(lambda: read_brief(decode_text(document.content), document.name))


def _move(request: rpc.AdvanceInterviewRequest) -> Move:
    _check_size(request.document)
    for name, given, choices in (
        ("stage", request.stage, list(Stage)),
        ("exportFormat", request.export_format, FORMATS),
    ):
        if given and given not in choices:
            raise invalid(name, f"must be one of {', '.join(choices)}.")
    if request.max_tasks < 0:
        raise invalid("maxTasks", "must be 1 or more.")
    document = request.document.SerializeToString(deterministic=True)
    return Move(
        request.session_id,
        hashlib.sha256(document).hexdigest() if request.HasField("document") else "",
        Stage(request.stage) if request.stage else None,
        _text(request.response),
        request.export_format,
        request.max_tasks,
        request.generate,
        _surroundings(request.surroundings).repository,
    )
