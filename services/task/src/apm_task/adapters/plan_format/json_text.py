"""JSON as people's editors save it, read without changing any number."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import msgspec

from apm_errors import ApmError, Code
from apm_task.domain.plan.limits import MOST_NESTING, too_deep
from apm_text import decode_text, shorten, storable
from apm_text.wrapping import unwrapped

T = TypeVar("T")

_CONFLICT_MARKER = re.compile(rb"^(<{7}|>{7})( |\r?$)", re.MULTILINE)
# No parser reads all that plans hold, keeps the digits of numbers, and still refuses a file that is cut short.
_SLIP = re.compile(
    r"""
    ((?: [^",NI-]++ | ,(?!\s*+[\]}]) | (?!NaN|-?Infinity)[NI-]
       | "(?:[^"\\\0-\x1f]++ | \\(?!u[dD]).)*+" )*+)  # standard JSON, up to
    (, | NaN | -?Infinity                             # a last comma, a number that JSON lacks,
       | "(?:[^"\\]++|\\.?)*+"? | \Z)                 # or a string with a raw line break or half a surrogate pair
    """,
    re.DOTALL | re.VERBOSE,
)

# A fraction stays the text that it was written as: a float would turn 4.10 into 4.1.
parse_exactly: Callable[[bytes | str | msgspec.Raw], Any] = msgspec.json.Decoder(float_hook=msgspec.Raw).decode


def unreadable(name: str, cause: str, line: int | None = None) -> ApmError:
    place = f"{name}, line {line}" if line else name
    message = f"Can't read {place}: {cause}. The file was left as it is. Mend it and try again."
    return ApmError(Code.PLAN_UNREADABLE, message, path=name, line=line, cause=cause)


def read_json(data: bytes, name: str, parse: Callable[[bytes], T] = parse_exactly) -> T:
    """Run a msgspec parser on a file's bytes or, if they are not standard JSON, on the same in standard form."""
    try:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            return parse(data)
        data = _SLIP.sub(_respelt, unwrapped(decode_text(data))).encode()
        return parse(data)
    except RecursionError:
        raise too_deep() from None
    except msgspec.DecodeError as error:
        raise unreadable(name, *_cause_and_line(data, str(error))) from None


def _respelt(found: re.Match[str]) -> str:
    sound, slip = found.groups()
    if slip in ("", ","):
        return sound
    try:
        return sound + json.dumps(storable(json.loads(slip, strict=False, parse_constant=str)))
    except ValueError:
        return found[0]


def _cause_and_line(data: bytes, fault: str) -> tuple[str, int]:
    place = re.fullmatch(r"(?:JSON is malformed: )?(.*) \(byte (\d+)\)", fault)
    at = int(place[2]) if place else len(data)
    if marker := _CONFLICT_MARKER.search(data):
        cause, at = "it has git conflict markers", marker.start()
    elif not place:
        cause = "it is cut short" if data.strip() else "it is empty"
    elif re.match(rb"\s*(//|/\*|#)", data[at:]):
        cause = "it has a comment, which JSON does not allow"
    else:
        column = len(data[data.rfind(b"\n", 0, at) + 1 : at].decode(errors="ignore")) + 1
        cause = f"it is not JSON ({place[1]} at column {column})"
    return cause, data.count(b"\n", 0, at) + 1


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
