"""The inbox, less the work that a run is landing. Only this side can know of runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from apm_contracts.task.v1.inbox_service_pb2 import GetInboxResponse
from apm_contracts.task.v1.task_pb2 import WaitingOn
from apm_gateway.toolkit.call import Call

if TYPE_CHECKING:
    from apm_contracts.runner.v1.runner_pb2 import Run

_MOST_RUNS = 10
RUN_AGAIN = "The next `agentpm run` lands it."


async def waiting_for_a_person(call: Call) -> tuple[GetInboxResponse, set[str]]:
    """Give the inbox, and the ids of the tasks that were left out of it."""
    got = await call.ask(GetInboxResponse)
    if not (unlanded := {item.id for item in got.items if item.kind == "landing"}):
        return got, set()
    runs = await _runs(call)
    queued, branches = unlanded & _in_hand(runs), _held_branches(runs)
    items = [item for item in got.items if item.kind != "landing" or item.id not in queued]
    got = GetInboxResponse(items=items, total_size=got.total_size - len(queued))
    for item in got.items:
        if item.kind == "landing" and item.id in branches and branches[item.id] in item.text:
            item.text += f" {RUN_AGAIN}"
    return got, queued


async def drop_what_runs_land(call: Call, waiting: WaitingOn) -> None:
    """Do the same to the part of the inbox that says why no task is ready."""
    if any(item.kind == "landing" for item in waiting.inbox):
        in_hand = _in_hand(await _runs(call))
        items = [item for item in waiting.inbox if item.kind != "landing" or item.id not in in_hand]
        remedies = [each for each in waiting.remedies if items or each.action != "inbox"]
        del waiting.inbox[:], waiting.remedies[:]
        waiting.MergeFrom(WaitingOn(inbox=items, remedies=remedies))


async def waits_for_a_run(call: Call, task_id: str) -> bool:
    """Whether approved work was left by a run that has ended."""
    items = (await call.run("inbox"))["data"]["items"]  # in a call of its own, so that this one keeps its change's id
    return any(item["id"] == task_id and item["text"].endswith(RUN_AGAIN) for item in items)


async def _runs(call: Call) -> Sequence["Run"]:
    """Give the latest runs, oldest first."""
    from apm_contracts.runner.v1.runner_pb2 import ListRunsResponse

    if call.project.is_remote or not call.project.work_tree():
        return ()
    return list(reversed((await call.ask(ListRunsResponse, page_size=_MOST_RUNS)).runs))


def _in_hand(runs: Sequence["Run"]) -> set[str]:
    """Give the ids of the tasks that a live run will land with no more help, once they are approved."""
    latest = {attempt.task_id: attempt.outcome for run in runs if run.state == "running" for attempt in run.attempts}
    return {task_id for task_id, outcome in latest.items() if outcome in ("", "held")}


def _held_branches(runs: Sequence["Run"]) -> dict[str, str]:
    """Give the branch of each task whose latest attempt was held for approval."""
    latest = {attempt.task_id: attempt for run in runs for attempt in run.attempts}
    return {task_id: attempt.branch for task_id, attempt in latest.items() if attempt.outcome == "held"}
