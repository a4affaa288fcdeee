"""An ApmError as a gRPC status, and back."""

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode
from grpc_status import rpc_status

from apm_errors import ApmError, Code
from apm_rpc.failures import packed, too_large, too_late, unpacked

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


def to_status(error: ApmError) -> grpc.Status:
    usual = StatusCode.NOT_FOUND if error.code.endswith("NOT_FOUND") else StatusCode.FAILED_PRECONDITION
    message, metadata = packed(error)
    status = status_pb2.Status(code=_STATUS_CODES.get(error.code, usual).value[0], message=message)
    info = error_details_pb2.ErrorInfo(reason=error.code, domain=DOMAIN, metadata=metadata)
    status.details.add().Pack(info)
    return rpc_status.to_status(status)


def reported_error(error: grpc.aio.AioRpcError) -> ApmError | None:
    """Give the error that a service raised, or None if the failure is gRPC's own."""
    for key, value in tuple(error.trailing_metadata() or ()):
        if key == "grpc-status-details-bin":
            status = status_pb2.Status.FromString(value)
            info = error_details_pb2.ErrorInfo()
            if any(detail.Unpack(info) and info.domain == DOMAIN for detail in status.details):
                return unpacked(info.reason, status.message, info.metadata)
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
            return too_late(service)
        case StatusCode.RESOURCE_EXHAUSTED:
            return too_large(error.details())
        case _:
            return ApmError(Code.INTERNAL, f"The {service} service failed: {error.details()}", service=service)
