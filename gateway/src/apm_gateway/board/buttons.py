"""Remedies as the page offers them: a button where one press can do it, and otherwise a command for a terminal."""

from collections.abc import Iterable, Mapping, Sequence

from apm_errors import YOURS, Notice, Remedy, Value
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.wording import Wording, worded
from apm_text import without_colours

# static/js/remedies.js carries these out. It asks for a text that is left to the person.
_BUTTONS = ("undo", "accept", "fix", "validate", "generate", "status", "undepend", "answer", "approve", "reopen")


class BoardWording(Wording):
    def __init__(self, terminal: Wording) -> None:
        self._terminal = terminal

    def step(self, action: str, arguments: Mapping[str, Value]) -> str | None:
        return self._terminal.step(action, arguments) if action else None


def with_buttons(message: str, remedies: Sequence[Remedy]) -> Reply:
    return {
        "message": worded(without_colours(message), (each for each in remedies if not _is_button(each))),
        "buttons": [each._asdict() | {"arguments": dict(each.arguments)} for each in filter(_is_button, remedies)],
    }


def warnings_for_page(notices: Iterable[Notice]) -> list[Reply]:
    return [{"code": code} | with_buttons(message, remedies) for code, message, remedies in notices]


def _is_button(remedy: Remedy) -> bool:
    return remedy.action in _BUTTONS and all(value != YOURS or name == "text" for name, value in remedy.arguments)
