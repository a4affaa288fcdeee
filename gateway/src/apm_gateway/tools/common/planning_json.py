"""The parts that planning replies have in common."""

import sys
from collections.abc import Sequence

from apm_contracts.brief.v1.planning_pb2 import Account, Finding, Planner, Research, WorkOrder
from apm_contracts.task.v1.task_pb2 import Task
from apm_errors import remedy
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import ROOM_FOR_DATA, Reply, guidance, size_of, those_that_fit
from apm_gateway.tools.common.entries import ANSWER_SCHEMA
from apm_gateway.tools.common.operations import renders
from apm_gateway.tools.common.task_json import task_json, task_row, task_summary

AGENT_INPUT_REQUIRED = "AGENT_INPUT_REQUIRED"


def room(call: Call, taken: int = 0) -> int:
    """Give the characters left for a reply's lists. A terminal has no limit."""
    warnings = sum(len(warning.message) + 50 for warning in call.warnings)
    return sys.maxsize if call.gateway.waits_to_the_end else max(ROOM_FOR_DATA - taken - warnings, 0)


def account_json(call: Call, account: Account) -> Reply:
    """Give who made a result and what it cost, and take over its warnings."""
    call.tasks_path = account.plan_location or call.tasks_path
    call.heed(account.warnings)
    usage: Reply = {"inputTokens": account.input_tokens, "outputTokens": account.output_tokens}
    planner = account.planner_name or Planner.Name(account.planner).removeprefix("PLANNER_").lower()
    return {"generatedBy": planner, "usage": usage | ({"model": account.model} if account.model else {})}


def tasks_json(call: Call, name: str, tasks: Sequence[Task], space: int) -> list[Reply]:
    """Show tasks as fully as there is room for, and say if that is not in full."""
    shown = [task_json(task) for task in tasks]
    if not shown or size_of(shown) <= space:
        return shown
    shown = [task_summary(task) | {"subtaskCount": len(task.subtasks)} for task in tasks]
    if size_of(shown) > space:
        shown = those_that_fit(map(task_row, tasks), space)
    how = "in short" if len(shown) == len(tasks) else f"as the first {len(shown):,} of {len(tasks):,}"
    call.warn("REPLY_SHORTENED", f"To fit the reply, {name} is shown {how}.", remedy("show", "read a task in full"))
    return shown


def research_json(research: Research) -> Reply:
    sources = [
        ({"number": source.number} if source.number else {}) | {"title": source.title, "url": source.url}
        for source in research.sources
    ]
    return {"findings": research.findings, "sources": sources}


def finding_json(finding: Finding) -> Reply:
    return {"kind": finding.kind, "ids": finding.ids[:200], "text": finding.text}


def work_order_json(order: WorkOrder) -> Reply:
    shown: Reply = {"instructions": order.instructions, "context": order.context, "schema": ANSWER_SCHEMA}
    shown |= {"needed": True} if order.needed else {}
    return shown | {"token": order.token} | ({"parentId": order.parent_id} if order.parent_id else {})


@renders(WorkOrder)
def _work_order(call: Call, order: WorkOrder) -> Reply:
    data = {"workOrder": work_order_json(order), **account_json(call, order.account)}
    data["modelVariables"] = list(order.model_variables)
    message = "No model is chosen, so this is for the calling agent to write. Nothing has been changed yet."
    instructions = "Do what data.workOrder.instructions says, and send the result with apm_plan submit."
    return guidance(data, message, instructions) | {"success": False, "code": AGENT_INPUT_REQUIRED}
