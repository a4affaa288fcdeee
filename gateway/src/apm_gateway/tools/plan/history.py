"""`apm_plan` `history`, `undo` and `accept`."""

from datetime import UTC

from apm_contracts.task.v1 import history_service_pb2 as pb
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import ROOM_FOR_DATA, Reply, those_that_fit
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import APM_PLAN, CURSOR, ID
from apm_text import counted, timestamp

CHANGE_ID = params.integer("changeId", "From history; undo's default: your own latest").cli("CHANGE")


@APM_PLAN.action(
    "history",
    "who changed what, newest first",
    optional=[ID.cli(help="Only changes to this task."), CURSOR.cli("--from CHANGE", "Start at this change.")],
    verb=Verb("history id", Section.SEE, "tasks.show_history"),
)
async def history(call: Call) -> Reply:
    """Show who changed what, newest first.

    Example: agentpm history 4
    """
    page = await call.ask(pb.ListChangesResponse, page_token=call.get(CURSOR))
    changes = [_entry_json(entry) for entry in page.changes]
    data: Reply = {"changes": those_that_fit(changes, ROOM_FOR_DATA) or changes[:1]}
    left = changes[len(data["changes"]) :]
    if cursor := str(left[0]["changeId"]) if left else page.next_page_token:
        data["nextCursor"] = cursor
    return call.answer(data, f"Showing {counted(len(data['changes']), 'change')}")


@APM_PLAN.action(
    "undo",
    "take a change back",
    optional=[CHANGE_ID.cli(help="From `agentpm history`. By default, your own latest.")],
    verb=Verb("undo changeId", Section.CHANGE),
)
async def undo(call: Call) -> Reply:
    """Take a change back.

    Example: agentpm undo 12
    """
    response = await call.ask(pb.UndoChangeResponse, seconds=600)
    entry = response.undone
    return call.answer({"undone": _entry_json(entry)}, f"Undid change {entry.change_id} ({entry.summary})")


@APM_PLAN.action(
    "accept",
    "keep the plan as a rewind left it",
    optional=[CHANGE_ID.cli(help="From `agentpm history`. By default, every rewind.")],
    verb=Verb("accept changeId", Section.CHANGE),
)
async def accept(call: Call) -> Reply:
    """Keep the plan as git or an editor rewound it.

    Example: agentpm accept
    """
    response = await call.ask(pb.AcceptRewindsResponse, seconds=600)
    accepted = [_entry_json(entry) for entry in response.accepted]
    message = f"Accepted {counted(len(accepted), 'rewind')}" if accepted else "No rewind was waiting to be settled"
    return call.answer({"accepted": accepted}, message)


def _entry_json(entry: pb.HistoryEntry) -> Reply:
    shown = {
        "changeId": entry.change_id,
        "at": timestamp(entry.time.ToDatetime(UTC)),
        "actor": entry.actor,
        "action": entry.action,
        "summary": entry.summary,
        "taskIds": list(entry.task_ids),
    }
    settled = {"undoneBy": entry.undone_by, "acceptedBy": entry.accepted_by}
    return shown | {key: change_id for key, change_id in settled.items() if change_id}
