"""`apm_task_modify`: adding, removing and moving tasks, and setting their status."""

from functools import partial

from apm_contracts.task.v1 import change_pb2 as pb
from apm_contracts.task.v1.change_pb2 import Change
from apm_contracts.task.v1.task_service_pb2 import ApplyChangesResponse
from apm_errors import ApmError, Code, invalid, listing, remedy
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.landing import unlanded_head
from apm_gateway.toolkit.replies import Reply, guidance
from apm_gateway.tools.common.arguments import APM_TASK_MODIFY, CLAIM_ID, FORCE, ID, STATUS
from apm_gateway.tools.common.checks import OVERRIDE, for_status, offering_override
from apm_gateway.tools.common.fields import params_of
from apm_gateway.tools.common.task_json import STATUS_NAMES, task_json, task_row
from apm_gateway.tools.task_modify.batch import (
    SEEN,
    SKIP_GENERATE,
    TITLE,
    WHAT_NEXT,
    apply,
    given_fields,
    send,
)
from apm_text import counted, shorten

IDS = params.id_list("id").cli("ID", 'One or several: "3,4.2".')
CONFIRM = params.flag("confirm", "Remove it though it is needed, started or has subtasks").cli("--yes -y")
TASK_ID = params.identifier("taskId", "An existing task to make the subtask")
CONVERT = params.flag("convert", "Keep it, as a top-level task")
ALL = params.flag("all")
WITH_A_TITLE = [*(param for param in params_of("add") if param is not TITLE), SKIP_GENERATE]


@APM_TASK_MODIFY.action("create", required=[TITLE], optional=WITH_A_TITLE, known_as=["add"], asks_first=True)
async def create(call: Call) -> Reply:
    [result] = await apply(call, Change(create_task=pb.CreateTask(fields=given_fields(call))), create_plan=True)
    [task] = result.tasks
    return guidance({"task": task_json(task)}, f"Created task {task.id}: {shorten(task.title, 200)}", WHAT_NEXT)


@APM_TASK_MODIFY.action(
    "update_status",
    'id may be "1,2.3"; force overrides a claim',
    required=[IDS, STATUS],
    optional=[CLAIM_ID, FORCE, SKIP_GENERATE],
    for_board=[SEEN],
    for_people=[OVERRIDE],
    known_as=["status"],
    asks_first=True,
)
async def update_status(call: Call) -> Reply:
    update = partial(
        pb.UpdateTask, fields=given_fields(call), claim_id=call.get(CLAIM_ID, ""), force=call.get(FORCE, False)
    )
    check = await for_status(call, call[STATUS], on_the_board=SEEN in call)
    if call[STATUS] in ("done", "review") and SEEN not in call:
        check["unlanded"] = await unlanded_head(call)
    with offering_override(call):
        results = await apply(call, *(Change(update_task=update(id=each)) for each in call[IDS]), **check)
    tasks = [result.tasks[0] for result in results]
    now = " or ".join(dict.fromkeys(STATUS_NAMES[task.status] for task in tasks))
    message = f"Set {'task' if len(tasks) == 1 else 'tasks'} {listing(task.id for task in tasks)} to {now}"
    return guidance({"updatedTasks": list(map(task_row, tasks))}, message, WHAT_NEXT)


@APM_TASK_MODIFY.action("delete", required=[ID], optional=[CONFIRM, SKIP_GENERATE])
async def delete(call: Call) -> Reply:
    response = await send(call, Change(delete_task=pb.DeleteTask(id=call[ID], confirm=call.get(CONFIRM, False))))
    [task] = response.results[0].tasks
    return _undoable(response, {"removedTask": task_json(task)}, f"Deleted task {task.id}: {shorten(task.title, 200)}")


@APM_TASK_MODIFY.action(
    "add_subtask",
    "id is the parent; give title or taskId",
    required=[ID],
    optional=[TITLE, TASK_ID, CLAIM_ID, *WITH_A_TITLE],
)
async def add_subtask(call: Call) -> Reply:
    fields = given_fields(call, clearing=False)
    if TASK_ID in call:
        edit = Change(update_task=pb.UpdateTask(id=call[TASK_ID], fields=fields))
        move = Change(move_task=pb.MoveTask(id=call[TASK_ID], parent_id=call[ID]))
        # An empty update of the parent makes the batch answer with it whole.
        _, result, whole = await apply(call, edit, move, Change(update_task=pb.UpdateTask(id=call[ID])))
        parent, message = whole.tasks[0], f"Task {call[TASK_ID]} is now subtask {result.tasks[0].id}"
    elif TITLE in call:
        [result] = await apply(call, Change(create_task=pb.CreateTask(parent_id=call[ID], fields=fields)))
        parent, message = result.related, f"Added subtask {result.tasks[0].id}: {shorten(result.tasks[0].title, 200)}"
    else:
        raise ApmError(Code.INVALID_ARGUMENT, "add_subtask needs title, or taskId to move an existing task.")
    return guidance({"task": task_json(parent), "subtask": task_json(result.tasks[0])}, message, WHAT_NEXT)


@APM_TASK_MODIFY.action(
    "remove_subtask", required=[ID], optional=[CONVERT, CONFIRM, SKIP_GENERATE], known_as=["remove_subtask", "move"]
)
async def remove_subtask(call: Call) -> Reply:
    subtask_id = call[ID]
    if "." not in subtask_id:
        deleting = [] if call.get(CONVERT) else [remedy("delete", "delete a task", id=shorten(subtask_id, 50))]
        raise invalid(ID.name, f'must be that of a subtask, such as "{shorten(subtask_id, 50)}.1".', *deleting)
    if call.get(CONVERT):
        response = await send(call, Change(move_task=pb.MoveTask(id=subtask_id)))
        key, message = "convertedTask", f"Subtask {subtask_id} is now task {response.results[0].tasks[0].id}"
    else:
        removal = pb.DeleteTask(id=subtask_id, confirm=call.get(CONFIRM, False), drop_edges=True)
        response = await send(call, Change(delete_task=removal))
        key, message = "removedSubtask", f"Removed subtask {subtask_id}"
    [result] = response.results
    parent = task_json(result.related) if result.HasField("related") else None
    return _undoable(response, {"task": parent, key: task_json(result.tasks[0])}, message)


@APM_TASK_MODIFY.action("clear_subtasks", 'id (may be "1,2") or all', optional=[IDS, ALL, CONFIRM, SKIP_GENERATE])
async def clear_subtasks(call: Call) -> Reply:
    if (IDS in call) == call.get(ALL, False):
        raise ApmError(Code.INVALID_ARGUMENT, "clear_subtasks needs either id or all: true, and not both.")
    clear = partial(pb.ClearSubtasks, confirm=call.get(CONFIRM, False))
    response = await send(call, *(Change(clear_subtasks=clear(id=each)) for each in call.get(IDS, [""])))
    tasks = [task_json(task) for result in response.results for task in result.tasks]
    return _undoable(response, {"updatedTasks": tasks}, f"Cleared the subtasks of {counted(len(tasks), 'task')}")


def _undoable(response: ApplyChangesResponse, data: Reply, message: str) -> Reply:
    """Name the change, since the latest one may be another agent's by the time this one is regretted."""
    if not response.change_id:
        return guidance(data, message, WHAT_NEXT)
    instructions = f"If that was a mistake, apm_plan undo with changeId {response.change_id} takes it back."
    return guidance(data | {"changeId": response.change_id}, message, instructions)
