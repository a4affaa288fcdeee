"""BriefService. Each RPC checks what it can in the time that it is given, then runs its use case as an operation.

What reads and writes documents is slow to import, so only the calls that need it do.
"""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from google.protobuf.message import Message

from apm_brief.adapters.grpc import messages
from apm_brief.adapters.grpc.values import given_values
from apm_brief.adapters.models.registry import VARIABLE, Choice, ConfiguredAdvisers, installed_clients, planner_names
from apm_brief.application.planning import Job, Planning
from apm_brief.application.plans.linting import criticise
from apm_brief.application.ports import Advisers, Interviews, Plans, Usage, Writing
from apm_brief.application.proposals.submission import Submission, submit
from apm_brief.application.proposals.work_orders import ORDER_ROOM, WorkOrder
from apm_brief.application.tasks.analysis import analyse
from apm_brief.application.tasks.expansion import ExpandRequest, expand
from apm_brief.application.tasks.rewriting import rewrite
from apm_brief.domain.briefs.brief import Brief, Stage
from apm_brief.domain.plans.briefing import Surroundings
from apm_brief.domain.plans.complexity import DEFAULT_THRESHOLD
from apm_brief.domain.plans.plan import PlanKey
from apm_brief.domain.proposals.tokens import Token
from apm_contracts.brief.v1 import brief_service_pb2 as rpc
from apm_contracts.brief.v1 import planning_pb2 as pb
from apm_contracts.common.v1.common_pb2 import Document, PlanRef
from apm_contracts.operations.v1.operation_pb2 import Operation
from apm_errors import ApmError, Code, invalid
from apm_operations import Run
from apm_operations.runner import Operations, Work
from apm_text import decode_text, text_digest

if TYPE_CHECKING:
    from apm_brief.application.briefs.interviewing import Move

R = TypeVar("R")
Prepare = Callable[[Planning], Awaitable[Job[R | WorkOrder]]]

MOST_TEXT_BYTES = 1 << 20
MOST_SUBTASKS = 50
LONGEST_CHECK_SECONDS = 5


class _Kind(NamedTuple):
    name: str  # of the operation
    action: str  # in the plan's history
    planner: str  # who does it if there is no model


_INTERVIEW = _Kind("interview", "", "outline")
_GENERATION = _Kind("task-generation", "generate", "outline")
_EXPANSION = _Kind("task-expansion", "expand", "agent")
_UPDATE = _Kind("task-update", "update", "agent")
_ANALYSIS = _Kind("complexity-analysis", "complexity", "outline")
_REVISION = _Kind("plan-revision", "revise", "outline")
_SUBMISSION = _Kind("task-submission", "submit", "agent")


@dataclass(frozen=True)
class BriefServicer:
    plans: Plans
    interviews: Interviews
    operations: Operations
    advisers: ConfiguredAdvisers

    async def AdvanceInterview(self, request: rpc.AdvanceInterviewRequest, _: object) -> rpc.AdvanceInterviewResponse:
        from apm_brief.application.briefs import interviewing
        from apm_brief.application.plans.generation import generate

        found, move = await interviewing.locate(self.interviews, _key(request.plan), _move(request))

        async def prepare(work: Planning) -> Job[Any]:
            interview = found
            if move.document_hash:
                interview = interview.with_document(await _brief(request.document), move.document_hash)
            if move.stage and move.stage != interview.stage:
                interview = interview.at(move.stage)
            return await generate(work, interview, move) if move.generate else interviewing.turn(work, interview, move)

        same = rpc.AdvanceInterviewRequest(response=move.identity(found))
        choice = await self.advisers.choice(request.plan.root)
        if move.generate:
            operation = await self._start(request, _GENERATION, prepare, messages.generation, same, choice)
        else:
            operation = await self._start(request, _INTERVIEW, prepare, messages.interview_turn, same, choice)
        planner = messages.planner(choice.name)
        return rpc.AdvanceInterviewResponse(
            operation=operation, session_id=found.id, generating=move.generate, planner=planner
        )

    async def GetInterview(self, request: rpc.GetInterviewRequest, _: object) -> rpc.GetInterviewResponse:
        from apm_brief.application.briefs import interviewing

        interview = await interviewing.find(self.interviews, _key(request.plan), request.session_id)
        return rpc.GetInterviewResponse(
            turn=messages.turn(interview),
            answers=[rpc.Answer(stage=answer.stage, response=answer.response) for answer in interview.answers],
            max_tasks=interview.max_tasks,
            brief=await asyncio.to_thread(messages.brief_document, interview.brief, "json", interview.plan),
        )

    async def ExpandTasks(self, request: rpc.ExpandTasksRequest, _: object) -> rpc.ExpandTasksResponse:
        if not 0 <= request.count <= MOST_SUBTASKS:
            raise ApmError(Code.INVALID_ARGUMENT, f"Ask for 1 to {MOST_SUBTASKS} subtasks.")
        wanted = ExpandRequest(request.id, request.count, _text(request.prompt), request.research, request.force)
        result = partial(messages.expansion, every_task=not request.id)
        operation = await self._start(request, _EXPANSION, lambda work: expand(work, wanted), result)
        return rpc.ExpandTasksResponse(operation=operation)

    async def RewriteTask(self, request: rpc.RewriteTaskRequest, _: object) -> rpc.RewriteTaskResponse:
        if not (request.prompt.strip() or request.research or request.research_only):
            raise ApmError(Code.INVALID_ARGUMENT, "Give a prompt that says what to change.")
        if request.fields.HasField("status"):
            raise ApmError(Code.INVALID_ARGUMENT, "A rewrite sets no status. Set it in a change of its own.")
        asked = (request.id, _text(request.prompt), given_values(request.fields))
        operation = await self._start(
            request,
            _UPDATE,
            lambda work: rewrite(work, *asked, researching=request.research, research_only=request.research_only),
            partial(messages.rewriting, research_only=request.research_only),
        )
        return rpc.RewriteTaskResponse(operation=operation)

    async def AnalyzeComplexity(
        self, request: rpc.AnalyzeComplexityRequest, _: object
    ) -> rpc.AnalyzeComplexityResponse:
        asked = (request.threshold or DEFAULT_THRESHOLD, request.model, request.research)
        result = partial(messages.complexity, json_name=request.json_name, markdown_name=request.markdown_name)
        operation = await self._start(request, _ANALYSIS, lambda work: analyse(work, *asked), result)
        return rpc.AnalyzeComplexityResponse(operation=operation)

    async def RevisePlan(self, request: rpc.RevisePlanRequest, _: object) -> rpc.RevisePlanResponse:
        from apm_brief.application.plans.revising import Revised, revise_by_document, revise_by_prompt, take_saved_brief

        prompt, document = _text(request.prompt), _sized(request.document)
        if not (prompt or request.HasField("document")):
            raise ApmError(Code.INVALID_ARGUMENT, "Give the changed document, or a prompt that says what to change.")

        async def prepare(work: Planning) -> Job[Revised | WorkOrder]:
            if prompt:
                return await revise_by_prompt(work, prompt)
            if request.only_guidance:
                return await take_saved_brief(work, await _brief(document))
            return await revise_by_document(work, await _brief(document), request.document_name)

        def result(made: Revised) -> Message:
            brief = None if request.dry_run else made.brief
            saved = brief and messages.brief_document(brief, "markdown", request.plan.plan, made.brief_name)
            new = saved if saved and saved.name != document.name else None
            return pb.RevisionResult(difference=messages.difference(made.difference), brief=new)

        same = _essence(request)
        same.ClearField("dry_run")
        kind = _REVISION._replace(planner="agent") if prompt else _REVISION
        return rpc.RevisePlanResponse(operation=await self._start(request, kind, prepare, result, same))

    async def SubmitTasks(self, request: rpc.SubmitTasksRequest, _: object) -> rpc.SubmitTasksResponse:
        token = Token.parse(request.token) if request.token else None

        async def prepare(work: Planning) -> Job[Submission]:
            entries = [messages.entry(task, f"tasks[{at}]") for at, task in enumerate(request.tasks)]
            return await submit(work, entries, request.parent_id, token)

        operation = await self._start(request, _SUBMISSION, prepare, messages.submission)
        if request.HasField("check_time"):
            return rpc.SubmitTasksResponse(operation=operation)
        result = pb.SubmissionResult.FromString(await self.operations.result_of(request.plan, operation))
        return rpc.SubmitTasksResponse(account=result.account, difference=result.difference)

    async def LintPlan(self, request: rpc.LintPlanRequest, _: object) -> rpc.LintPlanResponse:
        from apm_brief.domain.documents import LARGEST_DOCUMENT

        known, usage = _surroundings(request), Usage("outline")
        work = Planning(self.plans, self.interviews, Advisers(), _key(request.plan), known, Writing(""), usage)
        room = LARGEST_DOCUMENT if request.whole else ORDER_ROOM
        found, order = await criticise(work, request.document, room if request.work_order else 0)
        response = rpc.LintPlanResponse(
            findings=map(messages.finding, found), work_order=messages.work_order(order) if order else None
        )
        return cast(rpc.LintPlanResponse, messages.with_usage(response, usage))

    async def GetPlanner(self, request: rpc.GetPlannerRequest, _: object) -> rpc.GetPlannerResponse:
        choice = await self.advisers.choice(request.plan.root)
        if request.check:
            await self.advisers.get(choice)
        return rpc.GetPlannerResponse(
            name=choice.name, chosen_by=choice.source, choices=planner_names(), installed_clients=installed_clients()
        )

    async def GetOperation(self, request: rpc.GetOperationRequest, _: object) -> rpc.GetOperationResponse:
        response = rpc.GetOperationResponse()
        response.operation.CopyFrom(await self.operations.get(request.query))  # a third of the constructor's copying
        return response

    async def _start(
        self,
        request: Any,
        kind: _Kind,
        prepare: Prepare[R],
        result: Callable[[R], Any],
        same: Message | None = None,
        choice: Choice | None = None,
    ) -> Operation:
        """Start an operation, or join that of a running request with the same essence."""
        writing = Writing(kind.action, getattr(request, "dry_run", False), getattr(request, "skip_task_files", False))

        async def checks() -> Work | Message:
            advisers = Advisers()
            if kind is not _SUBMISSION:
                advisers = await self.advisers.get(choice or await self.advisers.choice(request.plan.root))
            known, usage = _surroundings(request), Usage(advisers.model.name if advisers.model else kind.planner)
            work = Planning(self.plans, self.interviews, advisers, _key(request.plan), known, writing, usage)
            job = await prepare(work)

            async def finish() -> Message:
                if isinstance(made := await job(), WorkOrder):
                    return messages.with_usage(messages.work_order(made, [VARIABLE, "APM_MODEL_API_KEY"]), usage)
                return messages.with_usage(await asyncio.to_thread(result, made), usage)

            def begin(run: Run) -> Awaitable[Message]:
                work.run = run
                return finish()

            return await finish() if kind is _SUBMISSION and writing.dry_run else begin

        seconds, preview = _check_seconds(request), kind is not _SUBMISSION and writing.dry_run
        return await self.operations.start_checked(
            request.plan, kind.name, same or _essence(request), checks(), seconds, preview=preview
        )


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


def _surroundings(request: Any) -> Surroundings:
    given = getattr(request, "surroundings", pb.Surroundings())
    return Surroundings(given.repository[:20_000], given.brief[:20_000])


def _text(text: str) -> str:
    if len(text.encode()) > MOST_TEXT_BYTES:
        raise ApmError(Code.LIMIT_EXCEEDED, "A prompt or a response may hold 1 MB. Shorten it.")
    return text.strip()


def _sized(document: Document) -> Document:
    from apm_brief.domain.documents import LARGEST_DOCUMENT

    if len(document.content) > LARGEST_DOCUMENT:
        raise ApmError(Code.LIMIT_EXCEEDED, "A requirements document may hold 2 MB. Split it.")
    return document


async def _brief(document: Document) -> Brief:
    from apm_brief.domain.documents import read_brief

    def read() -> Brief:
        brief = read_brief(text := decode_text(document.content), document.name)
        is_a_source = document.name and not PurePosixPath(document.name).name.startswith("project-brief.")
        digest = document.file_digest[:64] or text_digest(text)
        return replace(brief, source=document.name, digest=digest) if is_a_source else brief

    return await asyncio.to_thread(read)


def _move(request: rpc.AdvanceInterviewRequest) -> "Move":
    from apm_brief.application.briefs.interviewing import Move
    from apm_brief.domain.documents import FORMATS

    for name, given, choices in (
        ("stage", request.stage, list(Stage)),
        ("exportFormat", request.export_format, FORMATS),
    ):
        if given and given not in choices:
            raise invalid(name, f"must be one of {', '.join(choices)}.")
    if request.max_tasks < 0:
        raise invalid("maxTasks", "must be 1 or more.")
    document = _sized(request.document).SerializeToString(deterministic=True)
    return Move(
        request.session_id,
        hashlib.sha256(document).hexdigest() if request.HasField("document") else "",
        Stage(request.stage) if request.stage else None,
        _text(request.response),
        request.export_format,
        request.max_tasks,
        request.generate,
    )
