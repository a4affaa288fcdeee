"""Edits to TOML that keep its comments and order."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import tomlkit

from apm_gateway.setup.text_files import with_paragraph


def parse(text: str) -> Any:
    """Raises ValueError. Fractions stay text, since nan would make a document differ from itself."""
    return tomllib.loads(text, parse_float=str)


def with_value(text: str, path: Sequence[str], value: object) -> str:
    """Set a value in a text that parses."""
    if isinstance(value, dict):
        # At the end, a new table can't come between another table and the comment above it.
        table: dict[str, Any] = value
        for name in reversed(path):
            table = {name: table}
        appended = with_paragraph(text, tomlkit.dumps(table))
        with suppress(tomllib.TOMLDecodeError):  # it belongs in an inline table, which can't be added to from outside
            parse(appended)
            return appended
    document = tomlkit.parse(text if text.endswith("\n") else f"{text}\n")  # or a new key could join the last line
    parent: Any = document
    for name in path[:-1]:
        parent = parent[name]
    parent[path[-1]] = value
    return document.as_string()
