"""What a request says of the caller's checkout and the project's check."""

from apm_contracts.task.v1.task_service_pb2 import ApplyChangesRequest
from apm_contracts.task.v1.work_service_pb2 import CompleteTaskRequest
from apm_task.adapters.grpc.messages import CHECK_OUTCOMES
from apm_task.domain.plan.task import CheckOutcome
from apm_task.domain.work.checks import Proof

_OUTCOMES = {number: CheckOutcome(name) for name, number in CHECK_OUTCOMES.items()}


def verdict_of(request: ApplyChangesRequest) -> Proof:
    check, work = request.check, request.unlanded
    return Proof(
        _OUTCOMES.get(check.outcome), check.detail, work.branch, unlanded=bool(work.commit), target=work.target
    )


def proof_of(request: CompleteTaskRequest) -> Proof:
    outcome, detail = _OUTCOMES.get(request.check.outcome), request.check.detail
    return Proof(
        outcome,
        detail,
        request.checkout.branch,
        tuple(request.uncommitted),
        request.check_seconds,
        unlanded=request.unlanded,
        target=request.target,
        commit_assumed=request.commit_assumed,
        last_made=request.checkout.last_made,
    )
