"""The tool, and what its actions share."""

from apm_contracts.task.v1.task_pb2 import Task
from apm_errors import remedy
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import MOST_CHARACTERS, Reply
from apm_gateway.toolkit.tool import Tool
from apm_gateway.tools.common.arguments import IN_A_PLAN
from apm_gateway.tools.common.task_json import task_json

APM_WORK = Tool("apm_work", "Work on tasks without colliding with other agents: claim, then complete.", IN_A_PLAN)
_LATEST_NOTES = 5
AGENT = params.text("agent", "Your name").cli(help="Your name. By default, APM_ACTOR or your login.")
TEXT = params.text("text", "What you did or found, for the agents after you")


def about(call: Call, task: Task, message: str, **more: object) -> Reply:
    if len(task.notes) > _LATEST_NOTES and task.ByteSize() > MOST_CHARACTERS:  # a plain cut would keep the oldest
        cut = f"Only the last {_LATEST_NOTES} of the task's {len(task.notes):,} notes are shown."
        call.warn("REPLY_TRUNCATED", cut, remedy("show", "read them all", id=task.id))
        del task.notes[:-_LATEST_NOTES]
    return call.answer({"task": task_json(task), **more}, message, taskId=task.id)
