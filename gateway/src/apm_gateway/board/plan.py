"""The plan that a board shows, and the actions that its page may run."""

from collections.abc import Mapping

from apm_errors import ApmError, Code
from apm_gateway.board.buttons import warnings_for_page
from apm_gateway.board.reads import BOARD
from apm_gateway.toolkit.call import Gateway
from apm_gateway.toolkit.catalog import action_named
from apm_gateway.toolkit.project import Project
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.tool import Action

# With each, what the page must say that it saw, so that it never overwrites or undoes what an agent did meanwhile.
_SHARED = {"edit": "seen", "status": "seen", "release": "holder", "undo": "changeId"} | dict.fromkeys(
    (
        *("history", "validate", "add", "add_subtask", "remove_subtask", "depend", "undepend", "note", "rules"),
        *("answer", "approve", "reopen", "accept", "fix", "generate", "sync preview", "sync resolve"),
    ),
    "",
)

# All that works on no disk. An action that is not named here is kept from a team's board.
_FOR_A_TEAM = (_SHARED.keys() - {"generate"}) | {
    *("project", "task", "search", "critical-path", "waiting-for-you", "root-causes", "why-none-is-ready")
}


class BoardPlan:
    def __init__(self, gateway: Gateway, project: Project, file: str | None) -> None:
        self.gateway = gateway
        self.ref = project.plan_ref(file)
        self.where = {"projectRoot": str(project.root), "file": file}
        self._is_remote = project.is_remote

    def shown(self, reply: Reply) -> Reply:
        """Give a reply as the page may see it: a team's has none of the server's paths."""
        return self.gateway.outgoing(reply)[0]

    async def run(self, name: str, arguments: Mapping[str, object], request_id: str = "") -> Reply:
        """Give the `data` of an action's reply, with the change that it made and its warnings.

        A write that is repeated with its `request_id` is made once.
        """
        action = _offered(name)
        if self._is_remote and name not in _FOR_A_TEAM:
            message = "This server can't see your checkout. Run `agentpm board` there for runs, diffs and task files."
            raise ApmError(Code.INVALID_ARGUMENT, message)
        if unknown := [key for key in arguments if key not in action.params or key in self.where or key == "output"]:
            raise ApmError(Code.INVALID_ARGUMENT, f"{name} takes no {unknown[0]}.")
        self.gateway.identify("board")
        call = action.call(self.gateway, {**self.gateway.admitted(arguments), **self.where})
        call.request_id = request_id or call.request_id
        if (needed := _SHARED.get(name)) and needed not in call.values:
            raise ApmError(Code.INVALID_ARGUMENT, f"{name} needs {needed}.")
        reply = await action.run(call)
        return {"changeId": call.change_id, **reply.get("data", {}), "warnings": warnings_for_page(call.warnings)}


def _offered(name: str) -> Action:
    if name in _SHARED:
        return action_named(name)
    if name not in BOARD.actions:
        raise ApmError(Code.INVALID_ARGUMENT, f"The board has no action {name!r}. Reload the page.")
    return BOARD.actions[name]
