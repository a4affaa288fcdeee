"""JSON as people's editors save it, read without changing any number."""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import msgspec

from apm_errors import ApmError, Code
from apm_task.domain.limits import MOST_NESTING, too_deep
from apm_text import decode_text, shorten, storable

T = TypeVar("T")

_CONFLICT_MARKER = re.compile(r"^(<{7}|>{7})( |\r?$)", re.MULTILINE)
_FENCED = re.compile(r"(\s*+)`{3,}(?:jsonl?)?(\s*[\[{].*\n)`{3,}\s*+", re.DOTALL | re.IGNORECASE)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[\]}])', re.DOTALL)

# A fraction stays the text that it was written as: a float would turn 4.10 into 4.1.
parse_exactly: Callable[[bytes | str | msgspec.Raw], Any] = msgspec.json.Decoder(float_hook=msgspec.Raw).decode


def unreadable(name: str, cause: str, line: int | None = None) -> ApmError:
    place = f"{name}, line {line}" if line else name
    message = (
        f"Can't read {place}: {cause}. The file was left as it is. Mend it, or restore it from git, and try again."
    )
    return ApmError(Code.PLAN_UNREADABLE, message, path=name, line=line, cause=cause)


def read_json(data: bytes, name: str, parse: Callable[[bytes], T] = parse_exactly) -> T:
    """Run a msgspec parser on a file's bytes or, if they are not plain UTF-8 JSON, on a clean copy of them."""
    try:
        try:
            return parse(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return parse(_cleaned(data, name))
    except RecursionError:
        raise too_deep() from None
    except msgspec.DecodeError as error:
        raise unreadable(name, str(error)) from None


def unwrapped(text: str) -> str:
    """Take off the Ctrl-Z that some Windows tools end a file with, and the fence of JSON copied from a chat."""
    text = text.rstrip("\x1a")
    return found[1] + found[2] if (found := _FENCED.fullmatch(text)) else text


def _cleaned(data: bytes, name: str) -> bytes:
    text = unwrapped(decode_text(data))
    if marker := _CONFLICT_MARKER.search(text):
        raise unreadable(name, "it has git conflict markers", text.count("\n", 0, marker.start()) + 1)
    if not text.strip():
        raise unreadable(name, "it is empty", 1)
    if re.search(r",\s*+[\]}]", text):  # as is left when the last task is deleted by hand
        text = _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or " ", text)
    try:
        value = json.loads(
            text,
            strict=False,
            parse_float=msgspec.Raw,
            parse_int=msgspec.Raw,
            parse_constant=str,
            object_pairs_hook=partial(_object, name, text),
        )
    except json.JSONDecodeError as error:
        raise unreadable(name, _cause_of(error), error.lineno) from None
    return msgspec.json.encode(_storable(value))


def _cause_of(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].lstrip()
    if not rest or error.msg.startswith("Unterminated"):
        return "it is cut short"
    if rest.startswith(("//", "/*", "#")):
        return "it has a comment, which JSON does not allow"
    return f"it is not JSON ({error.msg.lower()} at column {error.colno})"


def refuse_repeated_keys(text: bytes, name: str, doubtful: Iterable[bytes]) -> None:
    """Parsing keeps only the last of them, and keeping both sides of a merge by hand often makes some.

    `doubtful` has, as JSON, the parts of the text that were not checked before.
    """
    if any(map(_may_repeat_keys, doubtful)):
        json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=partial(_object, name, text.decode()))


def _may_repeat_keys(text: bytes) -> bool:
    return text.count(b'":') > msgspec.json.encode(parse_exactly(text)).count(b'":') or b'" :' in text


def _object(name: str, text: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            written = json.dumps(value, ensure_ascii=False).strip('"') if isinstance(value, str) else ""
            place = written and re.search(rf'"{re.escape(key)}"\s*:\s*"?{re.escape(written)}[",\s}}]', text)
            line = text.count("\n", 0, place.start()) + 1 if place else None
            raise unreadable(name, f"an object has the key {shorten(key, 60)!r} twice, with different values", line)
    return found


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {_storable(key): _storable(item) for key, item in value.items()}
    return [_storable(item) for item in value] if isinstance(value, list) else value


def json_text(value: Any, depth: int = 0) -> str:
    """Write a value compactly."""
    check_nesting(value, depth)
    return msgspec.json.encode(value).decode()


def check_nesting(value: Any, depth: int) -> None:
    """`depth` is how many lists and objects the value is in."""
    level = [value]
    while level := [each for each in level if isinstance(each, list | dict)]:
        depth += 1
        if depth > MOST_NESTING:
            raise too_deep()
        level = [item for each in level for item in (each.values() if isinstance(each, dict) else each)]
