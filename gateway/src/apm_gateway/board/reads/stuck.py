"""What holds work up, with the buttons that set it going."""

from apm_contracts.dependency.v1 import dependency_service_pb2 as dependency
from apm_contracts.task.v1.task_pb2 import InboxItem
from apm_contracts.task.v1.task_service_pb2 import GetNextTaskResponse
from apm_gateway.board.buttons import with_buttons
from apm_gateway.board.prose import prose
from apm_gateway.board.reads.tool import BOARD
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.tools.common.arguments import ID
from apm_gateway.tools.common.inbox import waiting_for_a_person
from apm_rpc.remedies import from_remedies

_MOST_LISTED = 200
_IN_MARKDOWN = ("question", "review")  # an agent wrote these


@BOARD.action("waiting-for-you")
async def inbox(call: Call) -> Reply:
    got, queued = await waiting_for_a_person(call)
    shown = list(map(_item_json, got.items[:_MOST_LISTED]))
    return {"data": {"items": shown, "total": got.total_size, "queued": sorted(queued)}}


def _item_json(item: InboxItem) -> Reply:
    shown = {"kind": item.kind, "id": item.id, "title": item.title}
    shown |= with_buttons(item.text, from_remedies(item.remedies))
    return shown | {"prose": prose(item.text)} if item.kind in _IN_MARKDOWN else shown


@BOARD.action("root-causes", required=[ID])
async def root_causes(call: Call) -> Reply:
    got = await call.ask(dependency.ExplainTaskResponse)
    causes = [
        {"id": each.task.id, "reason": dependency.BlockerReason.Name(each.reason).removeprefix("BLOCKER_REASON_")}
        | with_buttons(each.remedy, from_remedies(each.remedies))
        for each in got.root_blockers[:_MOST_LISTED]
    ]
    return {"data": {"causes": causes, "total": len(got.root_blockers)}}


@BOARD.action("why-none-is-ready")
async def why_none_is_ready(call: Call) -> Reply:
    waiting = (await call.ask(GetNextTaskResponse)).waiting_on
    return {"data": {"reason": waiting.reason, "cause": waiting.cause, "taskIds": list(waiting.task_ids)}}
