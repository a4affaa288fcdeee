"""The plan, through the task service."""

import uuid
from collections.abc import Iterator, Sequence
from typing import Any, cast

import grpc
from msgspec.structs import replace
from tenacity import retry, retry_if_exception, stop_after_delay, wait_exponential

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1 import inbox_service_pb2 as inbox_pb
from apm_contracts.task.v1 import landing_service_pb2 as landing_pb
from apm_contracts.task.v1 import task_pb2
from apm_contracts.task.v1 import task_service_pb2 as tasks_pb
from apm_contracts.task.v1 import work_service_pb2 as work_pb
from apm_contracts.task.v1.inbox_service_pb2_grpc import InboxServiceStub
from apm_contracts.task.v1.landing_service_pb2_grpc import LandingServiceStub
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_contracts.task.v1.work_service_pb2_grpc import WorkServiceStub
from apm_errors import ApmError, Code
from apm_rpc.remedies import from_remedies
from apm_runner.adapters.grpc.plane import PlaneItems
from apm_runner.adapters.grpc.tasks import candidates_in, is_all_done, task_of
from apm_runner.application.holding import GONE, LEASE_SECONDS
from apm_runner.application.ports import Completion
from apm_runner.domain.order import Candidate
from apm_runner.domain.tasks import Claim, InboxItem, Nothing, Task, is_signed_by
from apm_text import storable

# A person who edits the plan by hand may leave it unreadable for a moment.
_PASSING = (Code.BUSY, Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED, Code.PLAN_UNREADABLE)
_NOT_TO_BE_HAD = (Code.TASK_CLAIMED, Code.TASK_NOT_READY, Code.TASK_NOT_FOUND)
_PATIENCE_SECONDS = 60


class RemotePlan:
    def __init__(self, channel: grpc.aio.Channel, ref: PlanRef, place: str, plane: PlaneItems) -> None:
        self._plane = plane
        self._ref, self._place = ref, work_pb.Checkout(id=place, linked=True)
        self._tasks, self._work = TaskServiceStub(channel), WorkServiceStub(channel)
        self._inbox, self._landing = InboxServiceStub(channel), LandingServiceStub(channel)
        self._has_answered = False

    async def _ask(self, rpc: Any, kind: Any, **fields: Any) -> Any:
        if "request_id" in kind.DESCRIPTOR.fields_by_name:
            fields["request_id"] = uuid.uuid4().hex
        if "text" in fields:  # it may name files whose names are not text
            fields["text"] = storable(fields["text"])
        request = kind(plan=self._ref, **fields)

        @retry(
            retry=retry_if_exception(lambda error: self._has_answered and getattr(error, "code", "") in _PASSING),
            stop=stop_after_delay(_PATIENCE_SECONDS),
            wait=wait_exponential(0.2, max=5),
            reraise=True,
        )
        async def send() -> Any:
            return await rpc(request)

        try:
            response = await send()
        except ApmError as error:
            self._has_answered &= error.code not in _PASSING  # having waited once, let the run end quickly
            raise
        self._has_answered = True
        return response

    async def _claim(self, agent: str, **fields: Any) -> Claim | Nothing:
        fields |= {"agent": agent, "lease_seconds": LEASE_SECONDS, "checkout": self._place}
        got = await self._ask(self._work.ClaimTask, work_pb.ClaimTaskRequest, **fields)
        if got.HasField("task"):
            self._plane.saw(got.task)
            updates = tuple(_news(got.info.updates, agent))
            return Claim(got.claim.claim_id, agent, task_of(got.task), got.context.text, updates)
        why = got.waiting_on
        is_done = why.reason in ("ALL_DONE", "PLAN_EMPTY") or (why.reason == "NO_MATCH" and not why.task_ids)
        return Nothing(why.cause, is_done, will_pass=why.reason == "CLAIMED")

    async def claim(self, agent: str, labels: Sequence[str] = (), uid: str = "") -> Claim | Nothing:
        try:
            while isinstance(got := await self._claim(agent, labels=labels, id=uid), Claim):
                if claim := await self._as_plane_has_it(got):
                    return claim
            return got
        except ApmError as error:
            if uid and error.code in _NOT_TO_BE_HAD:
                return Nothing(error.message)
            raise

    async def _as_plane_has_it(self, claim: Claim) -> Claim | None:
        """Give None if people have taken the task away since the last sync."""
        if not await self._plane.read(claim.task.uid, just_claimed=True):
            return claim
        try:
            renewed = await self.renew(claim)
        except ApmError as error:
            if error.code not in GONE:
                raise
            return None
        await self._plane.send(claim.task.uid)
        return replace(renewed, updates=claim.updates)  # its context has the others

    async def catch_up(self, uid: str) -> None:
        await self._plane.read_before_landing(uid)

    def take_warnings(self) -> list[str]:
        taken, self._plane.warnings = self._plane.warnings, []
        return taken

    async def claim_left_by(self, agent: str) -> Claim | None:
        got = await self._claim(agent, resume=True, contains_text=uuid.uuid4().hex)  # which no new task matches
        return got if isinstance(got, Claim) else None

    async def renew(self, claim: Claim) -> Claim:
        return cast(Claim, await self._claim(claim.agent, claim_id=claim.id))

    async def release(self, claim: Claim, text: str = "") -> None:
        fields = {"id": claim.task.uid, "claim_id": claim.id, "text": text, "status": task_pb2.STATUS_PENDING}
        await self._ask(self._work.ReleaseTask, work_pb.ReleaseTaskRequest, **fields)
        await self._plane.send(claim.task.uid)

    async def park(self, claim: Claim, text: str, *, is_question: bool = False) -> None:
        fields = {"id": claim.task.uid, "claim_id": claim.id, "text": text, "give_up": not is_question}
        await self._ask(self._inbox.AskQuestion, inbox_pb.AskQuestionRequest, **fields)
        await self._plane.send(claim.task.uid)

    async def complete(self, claim: Claim, completion: Completion) -> None:
        outcome = task_pb2.CHECK_OUTCOME_PASSED if completion.check else task_pb2.CHECK_OUTCOME_NOT_RUN
        await self._plane.read(claim.task.uid)
        await self._ask(
            self._work.CompleteTask,
            work_pb.CompleteTaskRequest,
            id=claim.task.uid,
            claim_id=claim.id,
            text=completion.report,
            commit=completion.commit,
            evidence=completion.evidence,
            review=completion.needs_approval,
            checkout=work_pb.Checkout(
                id=self._place.id, commit=completion.commit, branch=completion.branch, linked=True
            ),
            check=task_pb2.Check(outcome=outcome, detail=completion.check or "No check is set."),
            unlanded=bool(completion.target),
            target=completion.target,
        )
        if completion.needs_approval or not completion.target:  # otherwise it lands in a moment
            await self._plane.send(claim.task.uid)

    async def part_with(self, uid: str, claim_id: str, text: str) -> bool:
        try:
            await self._ask(self._work.AddNote, work_pb.AddNoteRequest, id=uid, claim_id=claim_id, text=text)
        except ApmError as error:
            if error.code not in (Code.CLAIM_LOST, Code.TASK_NOT_FOUND):
                raise
            return bool(error.details.get("kept"))
        return True

    async def note(self, uid: str, text: str) -> None:
        await self._ask(self._work.AddNote, work_pb.AddNoteRequest, id=uid, text=text)

    async def reopen(self, uid: str, text: str) -> None:
        await self._ask(self._inbox.ReopenTask, inbox_pb.ReopenTaskRequest, id=uid, text=text)

    async def record_landing(self, task: Task, target: str, commit: str) -> None:
        landing = landing_pb.Landing(id=task.uid, commit=task.commit, target=target, landed_commit=commit)
        await self._ask(self._landing.RecordLandings, landing_pb.RecordLandingsRequest, landings=[landing])
        await self._plane.send(task.uid)

    async def task(self, uid: str) -> Task | None:
        try:
            task = (await self._ask(self._tasks.GetTask, tasks_pb.GetTaskRequest, id=uid)).task
        except ApmError as error:
            if error.code == Code.TASK_NOT_FOUND:
                return None
            raise
        self._plane.saw(task)
        return task_of(task)

    async def revision(self) -> str:
        return str((await self._ask(self._landing.ListUnlanded, landing_pb.ListUnlandedRequest)).info.revision)

    async def _rows(self) -> list[task_pb2.Task]:
        rows, token = [], ""
        while True:
            fields = {"view": tasks_pb.TASK_VIEW_ROW, "with_subtasks": True, "page_token": token}
            page = await self._ask(self._tasks.ListTasks, tasks_pb.ListTasksRequest, **fields)
            rows += page.tasks
            if not (token := page.next_page_token):
                return rows

    async def candidates(self, labels: Sequence[str]) -> list[Candidate]:
        return candidates_in(await self._rows(), labels)

    async def is_all_done(self, labels: Sequence[str]) -> bool:
        return is_all_done(await self._rows(), labels)

    async def inbox(self) -> list[InboxItem]:
        items = (await self._ask(self._inbox.GetInbox, inbox_pb.GetInboxRequest)).items
        return [InboxItem(each.kind, each.id, each.title, each.text, from_remedies(each.remedies)) for each in items]


def _news(updates: Sequence[Any], agent: str) -> Iterator[str]:
    """An agent's note is no news to it, though it left out its claimId."""
    for update in updates:
        if not (update.kind == "note" and is_signed_by(update.text.partition("\n")[0], agent)):
            yield update.text
