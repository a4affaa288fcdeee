"""JSON with comments and trailing commas. An edit is a splice, so every other character stays as it is."""

import json
from collections.abc import Sequence
from typing import Any

from pygments.lexers.data import JsonLexer
from pygments.token import Comment, Punctuation, Whitespace

Span = tuple[int, int]


def parse(text: str) -> Any:
    """Raises ValueError. A text with no value is an empty object."""
    return json.loads(_strict(text).rstrip() or "{}")


def with_value(text: str, path: Sequence[str], value: object) -> str:
    """Set a value in a text that parses, making the objects on the way to it."""
    if not _strict(text).strip():
        text += "\n{}\n" if text else "{}\n"
    strict = _strict(text)
    start, end = strict.index("{"), len(strict.rstrip())
    step = _margin(text, strict.find('"')) or "  "
    for depth, name in enumerate(path):
        if name not in (members := _members(strict, start, end)):
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value}
            return _with_member(text, strict, (start, end), _written({name: value}, step))
        start, end = members[name]
    return text[:start] + _written(value, step) + text[end:]


def _with_member(text: str, strict: str, parent: Span, written: str) -> str:
    """Add an object's one member to another, after its last comment."""
    start, closing = parent[0], parent[1] - 1
    last, comments = len(strict[:closing].rstrip()), len(text[:closing].rstrip())
    comma = "" if last == start + 1 or _tokens(text[last:closing]) else ","
    member, _, margin = written[1:-1].replace("\n", "\n" + _margin(text, start)).rpartition("\n")
    gap = text[comments:closing] if "\n" in text[comments:closing] else f"\n{margin}"
    return text[:last] + comma + text[last:comments] + member + gap + text[closing:]


def _tokens(text: str) -> list[tuple[int, str]]:
    """Give all but comments and spaces, each with its offset."""
    return [
        token
        for offset, kind, word in JsonLexer().get_tokens_unprocessed(text.replace("\r", "\n"))
        if kind not in Comment and kind not in Whitespace
        for token in (enumerate(word, offset) if kind in Punctuation else [(offset, word)])
    ]


def _strict(text: str) -> str:
    """Put spaces for comments and trailing commas, so that offsets and line numbers hold."""
    strict, tokens = ["\n" if each == "\n" else " " for each in text], _tokens(text)
    words = ["{", *(word for _, word in tokens), ""]
    for (offset, word), before, after in zip(tokens, words, words[2:], strict=False):
        if word != "," or before in ("{", "[") or after not in ("}", "]"):
            strict[offset : offset + len(word)] = word
    return "".join(strict)


def _members(strict: str, start: int, end: int) -> dict[str, Span]:
    """Give the place of each value in an object. Of repeated names, the last counts."""
    members: dict[str, Span] = {}
    decoder = json.JSONDecoder()
    while (start := strict.find('"', start, end)) >= 0:
        name, colon = decoder.raw_decode(strict, start)
        value = end - len(strict[colon:end].lstrip(" \t\r\n:"))
        start = decoder.raw_decode(strict, value)[1]
        members[name] = (value, start)
    return members


def _margin(text: str, position: int) -> str:
    line = text[:position].rpartition("\n")[2]
    return line.removesuffix(line.lstrip(" \t"))


def _written(value: object, step: str) -> str:
    """Objects take a line for each member, and lists stay on one."""
    if not isinstance(value, dict) or not value:
        return json.dumps(value)
    members = ",".join(f"\n{json.dumps(name)}: {_written(inner, step)}" for name, inner in value.items())
    return "{" + members.replace("\n", "\n" + step) + "\n}"
