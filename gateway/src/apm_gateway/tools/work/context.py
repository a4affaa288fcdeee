"""The context packet."""

import re
from itertools import accumulate

from apm_contracts.task.v1 import work_service_pb2 as pb
from apm_errors import remedy
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.landing import lacking_work
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.toolkit.wording import worded
from apm_gateway.tools.common.arguments import ID
from apm_gateway.tools.common.saved_brief import adopt_saved_brief
from apm_gateway.tools.work.common import APM_WORK
from apm_text import quote_id, quote_inline, shorten


@APM_WORK.action(
    "context", "what is needed to start", required=[ID], verb=Verb("context id", Section.WORK, "tasks.show_context")
)
async def context(call: Call) -> Reply:
    """Print what an agent needs to start on a task.

    Example: agentpm context 4
    """
    await adopt_saved_brief(call)
    found = await call.ask(pb.GetContextResponse)
    data = {"context": await context_text(call, found.context)}
    return call.answer(data, f"The context of task {call[ID]}", taskId=call[ID])


async def context_text(call: Call, packet: pb.ContextPacket) -> str:
    """Add what only this checkout can tell: whether it has the prerequisites' work."""
    lacking, target = await lacking_work(call, packet.prerequisite_commits, packet.landed_commits)
    text = packet.text
    if re.fullmatch(r"\w{1,12}-[0-9]{1,9}", packet.images_of):
        fetch = remedy("plane get_issue_images", "see the description's images", key=packet.images_of)
        text += f"\n\n{worded('', [fetch])}"
    if not lacking:
        return text
    absent = [f"{quote_inline(shorten(commit, 40))} (task {quote_id(shorten(name, 20))})" for name, commit in lacking]
    step = f"merge {quote_inline(shorten(target, 60))}" if target else "merge or rebase"
    shown = absent[: max(sum(size <= 220 for size in accumulate(len(each) + 2 for each in absent)), 1)]
    more = f" and {len(absent) - len(shown):,} more" if len(shown) < len(absent) else ""
    message = f"This checkout lacks the work of prerequisites, so {step} first: {', '.join(shown)}{more}"
    call.warn("COMMIT_NOT_IN_CHECKOUT", message)
    return f"**Warning:** {message}\n\n{text}"
