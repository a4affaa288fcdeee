"""Plane's webhook. It only wakes the poll, which reads what has changed: many changes send no webhook."""

import hmac
import os

from starlette.requests import Request
from starlette.responses import Response

from apm_contracts.plane.v1.sync_service_pb2 import WakeWatchesRequest
from apm_contracts.plane.v1.sync_service_pb2_grpc import SyncServiceStub
from apm_errors import ApmError, Code
from apm_rpc.caller import Caller, current_caller
from apm_rpc.client import Connections

WEBHOOK_PATH = "/webhooks/plane"

_MOST_BYTES = 32 << 20
_SECONDS = 10


class PlaneWebhook:
    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._secret = os.environ.get("PLANE_WEBHOOK_SECRET", "").strip()

    @property
    def is_on(self) -> bool:
        return bool(self._secret)

    async def receive(self, request: Request) -> Response:
        """The body is signed, but neither kept nor parsed."""
        signature, size = hmac.new(self._secret.encode(), digestmod="sha256"), 0
        async for chunk in request.stream():
            signature.update(chunk)
            if (size := size + len(chunk)) > _MOST_BYTES:
                raise ApmError(Code.INVALID_ARGUMENT, f"A webhook's body has {_MOST_BYTES >> 20} MB at most.")
        if not hmac.compare_digest(
            signature.hexdigest().encode(), request.headers.get("x-plane-signature", "").encode()
        ):
            message = "X-Plane-Signature does not match. PLANE_WEBHOOK_SECRET must be the secret of Plane's webhook."
            raise ApmError(Code.UNAUTHENTICATED, message)
        # None of the request's headers goes on, so the call has the gateway's own token.
        current_caller.set(Caller(request_id=current_caller.get().request_id, actor="Plane's webhook"))
        await SyncServiceStub(self._connections.channel("plane-bridge")).WakeWatches(
            WakeWatchesRequest(), timeout=_SECONDS
        )
        return Response(status_code=204)
