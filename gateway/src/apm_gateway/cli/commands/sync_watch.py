"""`agentpm sync --watch`, which prints only what is news."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from dataclasses import replace

from google.protobuf.message import Message
from rich.text import Text

from apm_contracts.plane.v1 import sync_service_pb2 as pb
from apm_errors import ApmError, Code
from apm_gateway.cli.runtime.running import Reply
from apm_gateway.cli.views import output
from apm_gateway.cli.views.sync import show_sync
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import failure, to_json
from apm_gateway.toolkit.wording import error_text, warnings_json
from apm_gateway.tools.plane.sync import result_json, scope
from apm_operations.failures import from_failure
from apm_rpc.caller import current_caller

_STREAM_SECONDS = 7 * 24 * 3600
_RECONNECT_SECONDS = 5


async def keep_syncing(call: Call, pause: int, *, as_json: bool) -> None:
    printer = _Printer(as_json)
    async for outcome in rounds(call, call.request(pb.WatchSyncResponse, scope=scope(call), pause_seconds=pause)):
        if isinstance(outcome, ApmError):
            printer.failed(outcome)
        else:
            printer.synced(outcome)


async def rounds(call: Call, request: Message) -> AsyncIterator[Reply | ApmError]:
    """Give how each sync ended, without end. A failure that waiting can't mend is raised."""
    current_caller.set(replace(current_caller.get(), actor="agentpm sync --watch"))
    while True:
        try:
            async for response in call.rpc(pb.WatchSyncResponse)(request, timeout=_STREAM_SECONDS):
                call.warnings.clear()
                if response.HasField("failure"):
                    yield from_failure(response.failure)
                else:
                    reply = result_json(call, response.result)
                    yield reply | {"warnings": warnings_json(call.warnings)}
        except ApmError as error:
            if error.code not in (Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED):
                raise
            yield error
        await asyncio.sleep(_RECONNECT_SECONDS)


class _Printer:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._standing: object = None  # the conflicts and warnings, or the failure, that were last printed

    def synced(self, reply: Reply) -> None:
        data = reply["data"]
        if not self._is_news([data["conflicts"], data["warnings"]]) and not data["toPlane"] and not data["fromPlane"]:
            return
        if self._as_json:
            _print_line(reply)
            return
        output.console.print(Text(time.strftime("%H:%M:%S"), "dim"))
        show_sync(reply)
        output.print_warnings(reply["warnings"])

    def failed(self, error: ApmError) -> None:
        if not self._is_news(error.code):
            return
        if self._as_json:
            _print_line(failure(error))
        else:
            output.print_warnings([{"message": f"{error_text(error)} The watch goes on."}])

    def _is_news(self, standing: object) -> bool:
        was, self._standing = self._standing, standing
        return was != standing


def _print_line(reply: Reply) -> None:
    """One object a line, in ASCII, which can't drive a terminal."""
    print(json.dumps(json.loads(to_json(reply))), flush=True)
