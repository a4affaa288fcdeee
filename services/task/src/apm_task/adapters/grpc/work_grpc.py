"""WorkService."""

from functools import partial

from msgspec.structs import replace

from apm_contracts.task.v1 import task_pb2
from apm_contracts.task.v1 import work_service_pb2 as pb
from apm_rpc.caller import current_caller
from apm_task.adapters.grpc import messages
from apm_task.adapters.grpc.messages import info_message, message_of, row_message, task_message
from apm_task.adapters.grpc.proofs import proof_of
from apm_task.adapters.grpc.requests import Servicer, status_of, task_filter
from apm_task.adapters.grpc.threads import queued
from apm_task.application import resuming, working
from apm_task.application.working import Outcome, Report
from apm_task.domain.plan.task import Origin, derived_uid
from apm_task.domain.work.context import context_packet


class WorkServicer(Servicer):
    @queued
    def ClaimTask(self, request: pb.ClaimTaskRequest, _context: object) -> pb.ClaimTaskResponse:
        claim = partial(
            working.claim,
            agent=request.agent,
            name=request.id,
            wanted=task_filter(request),
            lease_seconds=request.lease_seconds,
            claim_id=request.claim_id,
            review=request.review,
        )
        if not request.claim_id:
            origin = replace(_origin(request), terms=request.terms, after=request.after_claim_id)
            claim = partial(
                resuming.claim, take=claim, agent=request.agent, name=request.id, origin=origin, resume=request.resume
            )
        answer = self._write(request, "claim", claim, Outcome)
        outcome = answer.value
        return pb.ClaimTaskResponse(
            info=info_message(answer.info),
            task=_task_of(outcome),
            claim=messages.claim_message(outcome.claim, for_holder=True) if outcome.claim else None,
            context=message_of(pb.ContextPacket, outcome.context) if outcome.context else None,
            waiting_on=messages.waiting_message(outcome.waiting_on) if outcome.waiting_on else None,
            resumed=outcome.resumed,
        )

    @queued
    def FindClaim(self, request: pb.FindClaimRequest, _context: object) -> pb.FindClaimResponse:
        find = partial(resuming.made_in_terminal, name=request.id, caller=_origin(request), or_taken=request.or_taken)
        if request.claim_id:
            find = partial(resuming.with_id, name=request.id, claim_id=request.claim_id)
        if not (found := self._read(request, find).value):
            return pb.FindClaimResponse()
        terms = found.origin.terms if found.origin else ""
        return pb.FindClaimResponse(claim_id=found.id, agent=found.agent, terms=terms)

    @queued
    def AddNote(self, request: pb.AddNoteRequest, _context: object) -> pb.AddNoteResponse:
        add = partial(working.add_note, report=Report(request.id, request.text, request.claim_id))
        answer = self._write(request, "note", add, Outcome)
        return pb.AddNoteResponse(info=info_message(answer.info), task=_task_of(answer.value))

    @queued
    def ReleaseTask(self, request: pb.ReleaseTaskRequest, _context: object) -> pb.ReleaseTaskResponse:
        report = Report(request.id, request.text, request.claim_id, request.force)
        status = status_of(request.status)
        release = partial(working.release, report=report, status=status, expected_holder=request.expected_holder)
        answer = self._write(request, "release", release, Outcome)
        return pb.ReleaseTaskResponse(
            info=info_message(answer.info), task=_task_of(answer.value), change_id=answer.change_id
        )

    @queued
    def CompleteTask(self, request: pb.CompleteTaskRequest, _context: object) -> pb.CompleteTaskResponse:
        report = Report(request.id, request.text, request.claim_id, request.force, proof=proof_of(request))
        complete = partial(
            working.complete,
            report=report,
            commit=request.commit,
            evidence=request.evidence,
            review=request.review,
            unless_linked=request.unless_linked,
        )
        answer = self._write(request, "complete", complete, Outcome)
        if answer.value.refresh_due:
            return pb.CompleteTaskResponse(
                info=info_message(answer.info), task=_task_of(answer.value), refresh_due=True
            )
        if answer.value.check_due:
            return pb.CompleteTaskResponse(info=info_message(answer.info), check_due=True)
        unblocked = map(row_message, answer.value.unblocked)
        return pb.CompleteTaskResponse(info=info_message(answer.info), task=_task_of(answer.value), unblocked=unblocked)

    @queued
    def GetContext(self, request: pb.GetContextRequest, _context: object) -> pb.GetContextResponse:
        answer = self._read(request, lambda unit: context_packet(unit.plan, unit.plan.get(request.id)))
        return pb.GetContextResponse(info=info_message(answer.info), context=message_of(pb.ContextPacket, answer.value))


def _origin(request: pb.ClaimTaskRequest | pb.FindClaimRequest) -> Origin:
    place = derived_uid(current_caller.get().signer, request.checkout.id or request.plan.root)[:16]
    return Origin(place, request.terminal.user, request.terminal.session, last_made=request.checkout.last_made)


def _task_of(outcome: Outcome) -> task_pb2.Task | None:
    return task_message(outcome.task, outcome.claim) if outcome.task else None
