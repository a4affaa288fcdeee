"""A small plan, and a call that succeeds on it for each action that needs no model."""

from typing import NamedTuple

from tests.support.mcp_client import task

READ, MODIFY, EDGES, WORK, PLAN = "apm_task", "apm_task_modify", "apm_dependencies", "apm_work", "apm_plan"
GENERATE = "apm_task_generate"
HELD = "the claim on task 5"  # stands for its id, which differs on each run

TASKS = (
    task("1", priority="high", subtasks=[task("1.1"), task("1.2", "1.1")], apm={"requirements": ["R1"]}),
    task("2", "1", priority="high"),
    task("3", priority="low", description="About the invoices", labels=["ui"], apm={"origin": "bills/all"}),
    task("4", status="done"),
    task("5"),
    task("6", "99"),
)
METADATA = {
    "apm": {"requirements": [{"id": "R1", "title": "Log in"}, {"id": "R2", "title": "Log out", "origin": "bills/out"}]}
}


class Call(NamedTuple):
    tool: str
    action: str | None
    required: dict = {}  # noqa: RUF012 - never changed
    more: dict = {}  # noqa: RUF012

    def __str__(self):
        return f"{self.tool} {self.action or ''}".strip()

    def arguments(self, claim_id, **changes):
        given = self.required | self.more | changes
        return {name: claim_id if value == HELD else value for name, value in given.items()}


CALLS = [
    Call(READ, "get_all"),
    Call(READ, "get_single", {"id": "1"}),
    Call(READ, "get_next"),
    Call(READ, "filter_by_status", {"status": "pending"}),
    Call(READ, "filter_by_priority", {"priority": "high"}),
    Call(MODIFY, "create", {"title": "New"}),
    Call(MODIFY, "update", {"id": "3"}, {"title": "New"}),
    Call(MODIFY, "update_status", {"id": "3", "status": "deferred"}),
    Call(MODIFY, "delete", {"id": "3"}),
    Call(MODIFY, "add_subtask", {"id": "1"}, {"title": "New"}),
    Call(MODIFY, "remove_subtask", {"id": "1.2"}),
    Call(MODIFY, "clear_subtasks", {}, {"id": "1"}),
    Call(GENERATE, None),
    Call(EDGES, "add", {"id": "3", "dependsOn": "1"}),
    Call(EDGES, "remove", {"id": "2", "dependsOn": "1"}),
    Call(EDGES, "validate"),
    Call(EDGES, "fix"),
    Call(EDGES, "why", {"id": "2"}),
    Call(EDGES, "schedule"),
    Call(EDGES, "graph"),
    Call(WORK, "claim", {"agent": "bo"}),
    Call(WORK, "note", {"id": "5", "text": "Found"}),
    Call(WORK, "release", {"id": "5"}, {"claimId": HELD}),
    Call(WORK, "complete", {"id": "5", "text": "Built"}, {"claimId": HELD}),
    Call(WORK, "context", {"id": "1"}),
    Call(WORK, "ask", {"id": "5", "text": "Which port?"}, {"claimId": HELD}),
    Call(WORK, "reopen", {"id": "4", "text": "It fails"}),
    Call(WORK, "inbox"),
    Call(PLAN, "coverage"),
    Call(PLAN, "history"),
    Call(PLAN, "undo"),
    Call(PLAN, "accept"),
]
BY_ACTION = {call.action: call for call in CALLS}


def start_plan(agent, file=None):
    """Write the plan, have ana claim task 5, and give the claim's id."""
    agent.write_plan(*TASKS, metadata=METADATA)
    if file:
        agent.plan_file.rename(agent.root / file)
    return agent.data(WORK, "claim", agent="ana", id="5", file=file)["claim"]["claimId"]


def documents(root):
    """The project's files, without the machine's own state."""
    files = (path for path in root.rglob("*") if path.is_file() and ".state" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}
