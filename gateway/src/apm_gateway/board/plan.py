"""The plan that a board shows, and the actions that its page may run."""

from collections.abc import Iterable, Mapping

from apm_errors import YOURS, ApmError, Code, Notice, Remedy, Value
from apm_gateway.board.reads import BOARD
from apm_gateway.toolkit.call import Gateway
from apm_gateway.toolkit.catalog import action_named
from apm_gateway.toolkit.project import Project
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.tool import Action
from apm_gateway.toolkit.wording import Wording, worded

# With each, what the page must say that it saw, so that it never overwrites or undoes what an agent did meanwhile.
_SHARED = {
    "history": "",
    "add": "",
    "edit": "seen",
    "status": "seen",
    "release": "holder",
    "undo": "changeId",
    "accept": "",
}
_BUTTONS = ("undo", "accept")


class BoardPlan:
    def __init__(self, gateway: Gateway, project: Project, file: str | None) -> None:
        self.gateway = gateway
        self.ref = project.plan_ref(file)
        self.where = {"projectRoot": str(project.root), "file": file}

    async def run(self, name: str, arguments: Mapping[str, object]) -> Reply:
        """Give the `data` of an action's reply, with the change that it made and its warnings."""
        action = _offered(name)
        if unknown := [key for key in arguments if key not in action.params or key in self.where]:
            raise ApmError(Code.INVALID_ARGUMENT, f"{name} takes no {unknown[0]}.")
        self.gateway.identify("board")
        call = action.call(self.gateway, {**arguments, **self.where})
        if (needed := _SHARED.get(name)) and needed not in call.values:
            raise ApmError(Code.INVALID_ARGUMENT, f"{name} needs {needed}.")
        reply = await action.run(call)
        return {"changeId": call.change_id, **reply["data"], "warnings": warnings_for_page(call.warnings)}


def _offered(name: str) -> Action:
    if name in _SHARED:
        return action_named(name)
    if name not in BOARD.actions:
        raise ApmError(Code.INVALID_ARGUMENT, f"The board has no action {name!r}. Reload the page.")
    return BOARD.actions[name]


class BoardWording(Wording):
    """What the page has no button for is done in a terminal."""

    def __init__(self, terminal: Wording) -> None:
        self._terminal = terminal

    def step(self, action: str, arguments: Mapping[str, Value]) -> str | None:
        return self._terminal.step(action, arguments) if action else None


def warnings_for_page(notices: Iterable[Notice]) -> list[Reply]:
    return [
        {
            "code": code,
            "message": worded(message, (each for each in remedies if not _is_button(each))),
            "buttons": [each._asdict() | {"arguments": dict(each.arguments)} for each in filter(_is_button, remedies)],
        }
        for code, message, remedies in notices
    ]


def _is_button(remedy: Remedy) -> bool:
    return remedy.action in _BUTTONS and dict(remedy.arguments).get(_SHARED[remedy.action], "") != YOURS
