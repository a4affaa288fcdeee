"""Tool parameters. Each advertises one plain type, and accepts the other spellings that clients send."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from apm_text import letters, split_list, storable

T_co = TypeVar("T_co", covariant=True)


class Param(Struct, Generic[T_co], frozen=True):
    name: str
    schema: Mapping[str, Any]
    parse: Callable[[object], T_co]  # raises ValueError with what the value should be
    # Whether "" and [] are values, which clear a field, or the same as leaving the parameter out.
    keeps_empty: bool = False
    keeps_null: bool = False
    in_cli: bool = True
    spelling: str = ""
    help: str = ""
    instead_of_path: str = ""
    is_list: bool = False  # so on the command line its option may be repeated

    def cli(self, spelling: str = "", help: str = "") -> "Param[T_co]":
        """Say how the command line shows it, where its name in kebab case and its description won't do.

        A spelling has option names, a placeholder, or both: "--priority -p", "ON", "--resume SESSION".
        """
        return replace(self, spelling=spelling or self.spelling, help=help or self.help, in_cli=True)

    def on_disk(self, instead: str = "Leave it out: what would be saved comes with the reply.") -> "Param[T_co]":
        """Mark a path, which a caller over HTTP can't give, and say what they do instead."""
        return replace(self, instead_of_path=instead)

    def not_in_cli(self) -> "Param[T_co]":
        return replace(self, in_cli=False)


def _schema(kind: str, description: str, **more: object) -> dict[str, object]:
    return {"type": kind, **({"description": description} if description else {}), **more}


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("a string")
    return storable(str(value))


def _unwrapped(value: object) -> object:
    """Some clients send a list or an object as its JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def text(name: str, description: str = "", *, keeps_empty: bool = False) -> Param[str]:
    return Param(name, _schema("string", description), _text, keeps_empty)


def _id(value: object) -> str:
    if isinstance(value, float):
        if not value.is_integer():
            raise ValueError("a string in quotes (as numbers, 1.1 and 1.10 are the same)")
        value = int(value)
    return _text(value).strip()


def identifier(name: str, description: str = "") -> Param[str]:
    return Param(name, _schema("string", description), _id)


def _list(value: object) -> list[str]:
    value = _unwrapped(value)
    try:
        items = [_text(item) for item in value] if isinstance(value, list) else split_list(_text(value))
    except ValueError:
        raise ValueError("a list of strings, or one string with commas") from None
    return [item.strip() for item in items if item.strip()]


def id_list(name: str, description: str = "", *, keeps_empty: bool = False) -> Param[list[str]]:
    """Ids, advertised as one comma-separated string."""

    def parse(value: object) -> list[str]:
        value = _unwrapped(value)
        items = value if isinstance(value, list) else [value]
        ids = list(dict.fromkeys(part for item in items for part in _list(_id(item))))
        if not ids and not keeps_empty:
            raise ValueError("one or more ids, with commas between them")
        return ids

    return Param(name, _schema("string", description), parse, keeps_empty, is_list=True)


def text_list(name: str, description: str = "", *, keeps_empty: bool = False) -> Param[list[str]]:
    return Param(name, _schema("array", description, items={"type": "string"}), _list, keeps_empty, is_list=True)


def object_list(name: str, description: str, items: Mapping[str, Any]) -> Param[list[Any]]:
    def parse(value: object) -> list[Any]:
        value = _unwrapped(value)
        if not isinstance(value, list):
            raise ValueError("a list of objects")
        return value

    return Param(name, _schema("array", description, items=items), parse)


def choice(name: str, choices: Sequence[str], description: str = "") -> Param[str]:
    by_letters = {letters(option): option for option in choices}

    def parse(value: object) -> str:
        if not isinstance(value, str) or letters(value) not in by_letters:
            raise ValueError(f"one of {', '.join(choices)}")
        return by_letters[letters(value)]

    return Param(name, _schema("string", description, enum=list(choices)), parse)


def several(one: Param[str], description: str) -> Param[list[str]]:
    """Any number of a choice's words, advertised as one comma-separated string."""

    def parse(value: object) -> list[str]:
        return [one.parse(each) for each in _list(value)] or [one.parse(value)]

    return replace(Param(one.name, _schema("string", description), parse, is_list=True), spelling=one.spelling)


def flag(name: str, description: str = "") -> Param[bool]:
    def parse(value: object) -> bool:
        word = str(value).strip().lower()
        if word not in ("true", "false", "1", "0"):
            raise ValueError("true or false")
        return word in ("true", "1")

    return Param(name, _schema("boolean", description), parse)


def _number(value: object) -> float:
    try:
        return float(_text(value))
    except ValueError:
        return math.nan  # which is in no range


def number(name: str, description: str = "", *, least: float, most: float) -> Param[float]:
    def parse(value: object) -> float:
        if not least <= (found := _number(value)) <= most:
            raise ValueError(f"a number from {least:,} to {most:,}")
        return found

    return Param(name, _schema("number", description), parse)


def integer(name: str, description: str = "", *, most: int = 2**31 - 1) -> Param[int]:
    def parse(value: object) -> int:
        if not 1 <= (found := _number(value)) <= most or not found.is_integer():
            raise ValueError(f"a whole number from 1 to {most:,}")
        return int(found)

    return Param(name, _schema("integer", description), parse)
