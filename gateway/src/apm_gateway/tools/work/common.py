"""The tool, and what its actions share."""

from collections.abc import Iterable

from apm_contracts.task.v1.task_pb2 import Task
from apm_contracts.task.v1.work_service_pb2 import Checkout
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.project import checkout_id
from apm_gateway.toolkit.replies import Reply, success, those_that_fit
from apm_gateway.toolkit.tool import Tool
from apm_gateway.tools.common.arguments import IN_A_PLAN
from apm_gateway.tools.common.task_json import STATUS_NAMES

APM_WORK = Tool("apm_work", "Work on tasks without colliding with other agents: claim, then complete.", IN_A_PLAN)
_ROOM_FOR_UNBLOCKED = 160
AGENT = params.text("agent", "Your name").cli(help="Your name. By default, APM_ACTOR or your login.")
TEXT = params.text("text", "What you did or found, for the agents after you")


def this_checkout(call: Call) -> Checkout | None:
    """Say only what takes no git command."""
    found = call.project.work_tree()
    return Checkout(id=checkout_id(found), last_made=found.last_made()) if found else None


def about(task: Task, message: str, **more: object) -> Reply:
    """The caller knows the task, and pays for each byte, so this tells only where it now stands."""
    return success({"task": {"id": task.id, "status": STATUS_NAMES[task.status]}, **more}, message)


def unblocked_json(tasks: Iterable[Task]) -> list[Reply]:
    return those_that_fit(({"id": task.id} for task in tasks), _ROOM_FOR_UNBLOCKED)
