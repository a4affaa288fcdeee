"""Code fences that are never closed, as text copied from a chat often has."""

import re
from collections.abc import Iterator

_FENCE = re.compile(r"\s*(?:[-*+] |\d+[.)] )?(`{3,}|~{3,}) *([^`]*)")
_WORDS = re.compile(r"[^\W\d] +\w")
_NO_CODE = re.compile(r"#{2,6} |\s*[-*+] \[.\] ")


def without_open_fences(text: str) -> tuple[str, list[tuple[str, str]]]:
    """Take out what follows each such fence, since nothing says where its code ends. Give that too, with a name."""
    lines = text.split("\n")
    if not any(_unclosed(lines, is_suspect=False)):
        return text, []
    kept: list[str] = []
    taken: list[tuple[str, str]] = []
    done = 0
    for start, end in _unclosed(lines, is_suspect=True):
        before = next((line for line in reversed(lines[done:start]) if line.strip()), "")
        kept += lines[done:start]
        done = start + 1
        body, label = "\n".join(lines[done:end]).strip(), lines[start].strip("`~ \r")
        kept += [label] * bool(_WORDS.search(label))  # one word names the code's language
        is_markdown = not (before or taken) or label in ("markdown", "md") or body[:2] == "- "
        if body and not is_markdown:
            name = " ".join(before.split()).strip("#*-: ")[:80]
            taken.append((f"Unclosed code fence after: {name}".strip(), body))
            done = end
    return "\n".join([*kept, *lines[done:]]), taken


def _unclosed(lines: list[str], *, is_suspect: bool) -> Iterator[tuple[int, int]]:
    """Once one is known to be open, any may be the one, so a heading, a checkbox or a shallower line ends a block."""
    start, mark, margin = 0, "", ""
    for place, line in enumerate(lines):
        fence = _FENCE.fullmatch(line.rstrip())
        is_alike = bool(mark and fence and fence[1].startswith(mark))
        if fence and is_alike and not fence[2]:
            mark = ""
            continue
        has_left = _NO_CODE.match(line) or (line.strip() and not line.startswith(margin))
        if mark and (is_alike or (is_suspect and has_left)):
            yield start, place
            mark = ""
        if fence and not mark:
            start, mark, margin = place, fence[1], line[: len(line) - len(line.lstrip())]
    if mark:
        yield start, len(lines)
