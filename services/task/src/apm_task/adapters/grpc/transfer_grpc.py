"""TransferService."""

from collections.abc import AsyncIterator

from apm_contracts.task.v1 import transfer_service_pb2 as pb
from apm_task.adapters.grpc.messages import info_message
from apm_task.adapters.grpc.requests import plan_ref
from apm_task.adapters.grpc.threads import in_thread
from apm_task.adapters.plan_format.document import write_plan
from apm_task.application.plans import Plans

_PIECE_BYTES = 1 << 20


class TransferServicer:
    def __init__(self, plans: Plans) -> None:
        self._plans = plans

    async def ExportPlan(self, request: pb.ExportPlanRequest, _context: object) -> AsyncIterator[pb.ExportPlanResponse]:
        answer = await in_thread(self._plans.read)(
            plan_ref(request.plan), lambda unit: (list(unit.plan.tasks), unit.plan.header, unit.plan.counters)
        )
        tasks, header, counters = answer.value
        content = await in_thread(write_plan)(tasks, header, counters)
        counts = pb.TaskCounts(tasks=len(tasks), subtasks=sum(len(task.subtasks) for task in tasks))
        yield pb.ExportPlanResponse(info=info_message(answer.info), exported=counts)
        for start in range(0, len(content), _PIECE_BYTES):
            yield pb.ExportPlanResponse(content=content[start : start + _PIECE_BYTES])
