"""InboxService."""

from collections.abc import Callable
from typing import Any

from apm_contracts.task.v1 import inbox_service_pb2 as pb
from apm_task.adapters.grpc.messages import info_message, item_message, link_message, row_message
from apm_task.adapters.grpc.requests import Servicer
from apm_task.adapters.grpc.threads import queued
from apm_task.application import asking
from apm_task.application.asking import Settled
from apm_task.application.plans import UnitOfWork
from apm_task.application.working import Report

_MOST_ITEMS = 5_000


class InboxServicer(Servicer):
    @queued
    def AskQuestion(self, request: pb.AskQuestionRequest, _context: object) -> pb.AskQuestionResponse:
        return pb.AskQuestionResponse(**self._settle(request, asking.park if request.give_up else asking.ask))

    @queued
    def AnswerQuestion(self, request: pb.AnswerQuestionRequest, _context: object) -> pb.AnswerQuestionResponse:
        return pb.AnswerQuestionResponse(**self._settle(request, asking.answer))

    @queued
    def ApproveTask(self, request: pb.ApproveTaskRequest, _context: object) -> pb.ApproveTaskResponse:
        return pb.ApproveTaskResponse(**self._settle(request, asking.approve))

    @queued
    def ReopenTask(self, request: pb.ReopenTaskRequest, _context: object) -> pb.ReopenTaskResponse:
        return pb.ReopenTaskResponse(**self._settle(request, asking.reopen))

    @queued
    def GetInbox(self, request: pb.GetInboxRequest, _context: object) -> pb.GetInboxResponse:
        answer = self._read(request, asking.inbox)
        items = map(item_message, answer.value[:_MOST_ITEMS])
        return pb.GetInboxResponse(info=info_message(answer.info), items=items, total_size=len(answer.value))

    def _settle(self, request: Any, use_case: Callable[[UnitOfWork, Report], Settled]) -> dict[str, Any]:
        report = Report(request.id, request.text, getattr(request, "claim_id", ""), getattr(request, "force", False))
        answer = self._write(request, use_case.__name__, lambda unit: use_case(unit, report), Settled)
        task, unblocked = answer.value.task, list(map(row_message, answer.value.unblocked))
        row = row_message(task)
        if task.plane:
            row.plane.CopyFrom(link_message(task.plane))
        fields = {"info": info_message(answer.info), "task": row, "change_id": answer.change_id}
        return fields | ({"unblocked": unblocked} if unblocked else {})
