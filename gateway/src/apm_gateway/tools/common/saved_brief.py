"""Migrating a plan of version 0.1.0, which kept no record of its documents or of what they state for every task."""

from contextlib import suppress
from dataclasses import replace

from apm_contracts.task.v1.task_service_pb2 import GetPlanResponse
from apm_errors import ApmError
from apm_gateway.toolkit.call import Call

_seen: set[tuple[str, str]] = set()


async def adopt_saved_brief(call: Call) -> None:
    """Fill in that record from the brief that was saved beside the plan. A failure here must not stop the work."""
    with suppress(ApmError):
        if not call.plan.root or (key := (call.plan.root, call.plan.plan)) in _seen or call.values.get("dryRun"):
            return
        path = call.project.brief_path(call.plan.plan)
        is_revised = "input" in call.values and call.project.input_path(str(call.values["input"])) == path
        if path.is_file() and not is_revised:
            quiet = replace(call, values={name: call.values.get(name) for name in ("projectRoot", "file")}, warnings=[])
            plan = await quiet.ask(GetPlanResponse)
            if not plan.stated and any(each.origin for each in plan.requirements):
                await _adopt(quiet, str(path))
            _seen.add(key)


async def _adopt(call: Call, path: str) -> None:
    # Slow to import, and a plan needs them once.
    from apm_contracts.brief.v1.brief_service_pb2 import RevisePlanResponse
    from apm_gateway.tools.common import operations
    from apm_gateway.tools.common.brief_service import MOST_DOCUMENT_BYTES

    document = call.project.read(path, most_bytes=MOST_DOCUMENT_BYTES)
    request = call.request(RevisePlanResponse, document=document, only_guidance=True)
    started = await operations.taken_up(call, call.rpc(RevisePlanResponse)(request))
    await operations.follow(call, started.operation, call.began + operations.wait_limit(call))
