"""Printing. Whatever users wrote goes through `plain`, so that it can't drive the terminal or be read as markup."""

import json
import re
import sys
from collections.abc import Iterable, Mapping

import msgspec
from rich.console import Console
from rich.text import Text

from apm_errors import ApmError
from apm_gateway.cli.hints import for_terminal
from apm_text import strip_controls

console = Console(highlight=False, markup=False, emoji=False)
errors = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)

_CONTROLS_THAT_JSON_ALLOWS = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object, style: str = "") -> Text:
    return Text(strip_controls(str(text)), style=style)


def print_json(value: object) -> None:
    text = msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
    sys.stdout.buffer.write(_CONTROLS_THAT_JSON_ALLOWS.sub(lambda found: json.dumps(found[0])[1:-1], text).encode())
    sys.stdout.buffer.write(b"\n")


def print_warnings(warnings: Iterable[Mapping[str, str]]) -> None:
    for warning in warnings:
        errors.print(Text("warning: ", "yellow") + plain(for_terminal(warning["message"])))


def print_error(error: ApmError) -> None:
    errors.print(
        Text.assemble(("error: ", "bold red"), plain(for_terminal(error.message)), plain(f" [{error.code}]", "dim"))
    )
