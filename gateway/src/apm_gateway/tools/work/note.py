"""Leaving a note."""

from apm_contracts.task.v1 import work_service_pb2 as pb
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import CLAIM_ID, ID
from apm_gateway.tools.work.common import APM_WORK, TEXT, about


@APM_WORK.action(
    "note",
    "claimId renews the lease",
    required=[ID, TEXT],
    optional=[CLAIM_ID],
    verb=Verb("note id text", Section.WORK),
)
async def note(call: Call) -> Reply:
    """Leave a note on a task.

    Example: agentpm note 4 "The API returns dates in UTC"
    """
    noted = await call.ask(pb.AddNoteResponse)
    return about(call, noted.task, f"Added a note to task {noted.task.id}")
