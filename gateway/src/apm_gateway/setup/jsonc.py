"""JSON with comments and trailing commas. An edit is a splice, so every other character stays as it is."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

# A string or a comment that never ends is matched too, or each later opening would be searched from again.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*[\s\S]*?\*/)|/\*[\s\S]*")
_TRAILING_COMMA = re.compile(rf"{_STRING}|[{{\[]\s*,|(,)(?=\s*[}}\]])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    name: str
    name_start: int
    start: int
    end: int


def parse(text: str) -> Any:
    """Raises ValueError. A text with no value is an empty object."""
    strict = _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))
    return json.loads(strict) if strict.strip() else {}


def with_value(text: str, path: Sequence[str], value: object) -> str:
    """Set a value in a text that parses, making the objects on the way to it."""
    if not _blanked(_COMMENT, text).strip():
        text += "\n{}\n" if text.strip() and not text.endswith("\n") else "{}\n"
    bare = _blanked(_COMMENT, text)
    indented = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
    step = indented[0] if indented else "  "
    start = end = bare.index("{")
    for depth, name in enumerate(path):
        members = list(_members(bare, start))
        found = [member for member in members if member.name == name]
        if not found:
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value}
            return _with_member(text, bare, start, members, f"{json.dumps(name)}: {_written(value, step)}", step)
        start, end = found[-1].start, found[-1].end  # of repeated names, the last counts
    return text[:start] + _written(value, step).replace("\n", "\n" + _margin(text, start)) + text[end:]


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Put spaces for the pattern's group, so that offsets and line numbers hold."""
    return pattern.sub(lambda found: re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0], text)


def _past_gap(bare: str, position: int) -> int:
    gap = _GAP.match(bare, position)
    return gap.end() if gap else position


def _members(bare: str, opening: int) -> Iterator[_Member]:
    strict, end = _blanked(_TRAILING_COMMA, bare), opening + 1
    while strict[name_start := _past_gap(strict, end)] != "}":
        name, end = _DECODER.raw_decode(strict, name_start)
        start = _past_gap(strict, end)
        _, end = _DECODER.raw_decode(strict, start)
        yield _Member(name, name_start, start, end)


def _with_member(text: str, bare: str, opening: int, members: list[_Member], member: str, step: str) -> str:
    last_end = members[-1].end if members else opening + 1
    closing = _past_gap(bare, last_end)
    has_trailing_comma = "," in bare[last_end:closing]
    after_comments = len(text[:closing].rstrip())
    margin = _margin(text, opening)
    has_own_line = members and "\n" in text[opening : members[-1].name_start]
    inner_margin = _margin(text, members[-1].name_start) if has_own_line else margin + step
    space = text[after_comments:closing]
    return "".join(
        [
            text[:last_end],
            "," if members and not has_trailing_comma else "",
            text[last_end:after_comments],
            f"\n{member}".replace("\n", "\n" + inner_margin),
            "," if has_trailing_comma else "",
            space if "\n" in space else "\n" + margin,
            text[closing:],
        ]
    )


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _written(value: object, step: str) -> str:
    """Objects take a line for each member, and lists stay on one."""
    if not isinstance(value, dict) or not value:
        return json.dumps(value)
    members = ",".join(f"\n{json.dumps(name)}: {_written(inner, step)}" for name, inner in value.items())
    return "{" + members.replace("\n", "\n" + step) + "\n}"
