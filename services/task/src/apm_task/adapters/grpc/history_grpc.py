"""HistoryService."""

from functools import partial

from apm_contracts.task.v1 import history_service_pb2 as pb
from apm_task.adapters.grpc.messages import info_message, time_message
from apm_task.adapters.grpc.requests import Servicer
from apm_task.adapters.grpc.threads import queued
from apm_task.application.history import accept_rewinds, list_changes, undo_change
from apm_task.domain.history.entries import ACCEPT, UNDO, Entry


class HistoryServicer(Servicer):
    """Its calls work without the plan's file, since its removal is among the things to undo."""

    @queued
    def ListChanges(self, request: pb.ListChangesRequest, _context: object) -> pb.ListChangesResponse:
        look = partial(list_changes, name=request.id, token=request.page_token, most=max(request.page_size, 0) or 50)
        answer = self._read(request, look, missing_ok=True)
        page = answer.value
        changes = [
            _entry_message(entry, page.undone_by.get(entry.id, 0), page.accepted_by.get(entry.id, 0))
            for entry in page.entries
        ]
        return pb.ListChangesResponse(info=info_message(answer.info), changes=changes, next_page_token=page.next_token)

    @queued
    def UndoChange(self, request: pb.UndoChangeRequest, _context: object) -> pb.UndoChangeResponse:
        answer = self._write(request, UNDO, partial(undo_change, change_id=request.change_id), Entry, create_plan=True)
        return pb.UndoChangeResponse(
            info=info_message(answer.info), undone=_entry_message(answer.value, answer.change_id)
        )

    @queued
    def AcceptRewinds(self, request: pb.AcceptRewindsRequest, _context: object) -> pb.AcceptRewindsResponse:
        answer = self._write(
            request, ACCEPT, partial(accept_rewinds, change_id=request.change_id), list[Entry], create_plan=True
        )
        accepted = [_entry_message(entry, accepted_by=answer.change_id) for entry in answer.value]
        return pb.AcceptRewindsResponse(info=info_message(answer.info), accepted=accepted)


def _entry_message(entry: Entry, undone_by: int = 0, accepted_by: int = 0) -> pb.HistoryEntry:
    return pb.HistoryEntry(
        change_id=entry.id,
        time=time_message(entry.at),
        actor=entry.actor,
        action=entry.action,
        summary=f"undid change {entry.undoes}: {entry.summary}" if entry.undoes else entry.summary,
        task_ids=entry.task_ids,
        undone_by=undone_by,
        accepted_by=accepted_by,
    )
