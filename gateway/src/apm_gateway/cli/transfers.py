"""The calls that carry whole plans, which are too large for a tool's reply."""

from apm_contracts.task.v1 import transfer_service_pb2 as pb
from apm_contracts.task.v1.transfer_service_pb2_grpc import TransferServiceStub
from apm_gateway.cli.running import Reply, Tools
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.project import FILE, PROJECT_ROOT
from apm_gateway.tools.plan_import import in_words


def _call(tools: Tools) -> Call:
    return Call(tools.gateway, "", {PROJECT_ROOT.name: str(tools.root), FILE.name: tools.file}, [])


async def exported(tools: Tools) -> tuple[bytes, Reply]:
    call = _call(tools)
    stream = call.gateway.stub("task", TransferServiceStub).ExportPlan(
        pb.ExportPlanRequest(plan=call.plan), timeout=600
    )
    responses = [response async for response in stream]
    call.saw(responses[0].info)
    counts = responses[0].exported
    return b"".join(response.content for response in responses), {
        "success": True,
        "data": {"exported": {"tasks": counts.tasks, "subtasks": counts.subtasks}, "tasksPath": call.tasks_path},
        "message": f"Exported {in_words(counts)}",
        "warnings": [notice._asdict() for notice in call.warnings],
    }
