"""An ApmError as a gRPC status, and back."""

import json

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode
from grpc_status import rpc_status

from apm_errors import ApmError, Code, remedy
from apm_text import shorten

DOMAIN = "agentpm"

_STATUS_CODES: dict[str, StatusCode] = {
    Code.BUSY: StatusCode.ABORTED,
    Code.CONFLICT: StatusCode.ABORTED,
    Code.DEADLINE_EXCEEDED: StatusCode.DEADLINE_EXCEEDED,
    Code.INTERNAL: StatusCode.INTERNAL,
    Code.INVALID_ARGUMENT: StatusCode.INVALID_ARGUMENT,
    Code.LIMIT_EXCEEDED: StatusCode.RESOURCE_EXHAUSTED,
    Code.PERMISSION_DENIED: StatusCode.PERMISSION_DENIED,
    Code.RATE_LIMITED: StatusCode.RESOURCE_EXHAUSTED,
    Code.UNAUTHENTICATED: StatusCode.UNAUTHENTICATED,
    Code.UNAVAILABLE: StatusCode.UNAVAILABLE,
    Code.WRITE_FAILED: StatusCode.INTERNAL,
}
_MOST_DETAIL = 200_000  # a status travels as metadata, which has a limit of its own


def to_status(error: ApmError) -> grpc.Status:
    usual = StatusCode.NOT_FOUND if error.code.endswith("NOT_FOUND") else StatusCode.FAILED_PRECONDITION
    details = json.dumps(error.details, default=str)
    if len(details) > _MOST_DETAIL:
        details = json.dumps({"tooLargeToShow": sorted(error.details)})
    status = status_pb2.Status(code=_STATUS_CODES.get(error.code, usual).value[0], message=shorten(error.message, 8000))
    info = error_details_pb2.ErrorInfo(reason=error.code, domain=DOMAIN, metadata={"details": details})
    if remedies := [each._asdict() | {"arguments": dict(each.arguments)} for each in error.remedies]:
        info.metadata["remedies"] = json.dumps(remedies)
    status.details.add().Pack(info)
    return rpc_status.to_status(status)


def reported_error(error: grpc.aio.AioRpcError) -> ApmError | None:
    """Give the error that a service raised, or None if the failure is gRPC's own."""
    for key, value in tuple(error.trailing_metadata() or ()):
        if key == "grpc-status-details-bin":
            status = status_pb2.Status.FromString(value)
            info = error_details_pb2.ErrorInfo()
            if any(detail.Unpack(info) and info.domain == DOMAIN for detail in status.details):
                sent = json.loads(info.metadata["remedies"] or "[]")
                remedies = (remedy(each["action"], each["purpose"], **each["arguments"]) for each in sent)
                return ApmError(info.reason, status.message, *remedies, **json.loads(info.metadata["details"] or "{}"))
    return None


def unreachable(service: str, cause: str | None, *, was_sent: bool) -> ApmError:
    message = f"The {service} service can't be reached. Check its address and that it is running, then retry."
    if was_sent:
        message += " If the call was a change, first see whether it took effect."
    return ApmError(Code.UNAVAILABLE, message, service=service, cause=cause)


def from_rpc_error(error: grpc.aio.AioRpcError, service: str) -> ApmError:
    if reported := reported_error(error):
        return reported
    match error.code():
        case StatusCode.UNAVAILABLE | StatusCode.CANCELLED | StatusCode.UNIMPLEMENTED:
            return unreachable(service, error.details(), was_sent=True)
        case StatusCode.DEADLINE_EXCEEDED:
            message = f"The {service} service did not answer in time. Check whether the call took effect, then retry."
            return ApmError(Code.DEADLINE_EXCEEDED, message, service=service)
        case StatusCode.RESOURCE_EXHAUSTED:
            return ApmError(Code.LIMIT_EXCEEDED, f"Too much for one call ({error.details()}). Send or ask for less.")
        case _:
            return ApmError(Code.INTERNAL, f"The {service} service failed: {error.details()}", service=service)
