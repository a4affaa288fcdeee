"""LandingService."""

from functools import partial

from apm_contracts.task.v1 import landing_service_pb2 as pb
from apm_task.adapters.grpc.messages import info_message, row_message
from apm_task.adapters.grpc.requests import Servicer
from apm_task.adapters.grpc.threads import queued
from apm_task.application import landing
from apm_task.domain.history.undo_choice import LAND
from apm_task.domain.plan.task import Task


class LandingServicer(Servicer):
    @queued
    def ListUnlanded(self, request: pb.ListUnlandedRequest, _context: object) -> pb.ListUnlandedResponse:
        answer = self._read(request, landing.unlanded, missing_ok=True)
        response = pb.ListUnlandedResponse(info=info_message(answer.info))
        for task, note, needed in answer.value:
            response.work.add(
                id=task.id, uid=task.uid, commit=note.commit, branch=note.branch, target=note.target, needed=needed
            )
        return response

    @queued
    def RecordLandings(self, request: pb.RecordLandingsRequest, _context: object) -> pb.RecordLandingsResponse:
        landings = [landing.Landing(each.id, each.commit, each.target, each.landed_commit) for each in request.landings]
        answer = self._write(request, LAND, partial(landing.record, landings=landings), tuple[Task, ...])
        return pb.RecordLandingsResponse(info=info_message(answer.info), tasks=map(row_message, answer.value))
