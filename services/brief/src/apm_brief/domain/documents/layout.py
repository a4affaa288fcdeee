"""Rewriting a document, however it was typed, as regular Markdown."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from textwrap import dedent

from apm_brief.domain.documents.vocabulary import phase_mark, role_of
from apm_brief.domain.documents.wording import heading_name, plain, split_label

# Ends an item's number. No document holds one: `tidy` removes control characters.
NUMBER_END = "\x01"
_DEEPEST_LIST = 8

_LINE_END = re.compile("\r+\n|[\r\x0b\x0c\x85\u2028\u2029]")
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)
_WIDE_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u3000]")
_FRONT_MATTER = re.compile(r"---\n((?:[\w-]+:.*\n|[ -] .*\n|\n){1,200})---\n")
_WRAPPER = re.compile(r"</?[A-Za-z][\w-]*>|</?(?:div|p|img|a|details)\b[^<>]*>")
_KNOWN_WRAPPER = re.compile(r"</?(?:context|prd)>", re.IGNORECASE)
_FENCE = re.compile(r"(`{3,}|~{3,})([^`]*)")
_HEADING = re.compile(r"(#{1,6})(?: +|(?=[^\W\d]))(.+)")
_RULE = re.compile(r"[-=_*─═━ ]{3,}")
_ITEM = re.compile(
    r"(?:[-*+–—] |[•◦▪▫●○■‣·\uf0a7\uf0b7] ?|(\d{1,3}(?:\.\d{1,3})+(?=\.? [^a-z])|\d{1,4}(?=[.)])"
    r"|[a-z](?=\)))[.)]? )(.*)"
)


def tidy(text: str) -> str:
    """Remove the differences that come from how a text was saved."""
    text = _WIDE_SPACE.sub(" ", _INVISIBLE.sub("", _LINE_END.sub("\n", text)))
    return "\n".join(line.rstrip() for line in unicodedata.normalize("NFC", text).split("\n")).strip("\n")


def without_front_matter(text: str) -> tuple[str, str]:
    """Give the rest, which takes its title from there if it has none, and the front matter."""
    if not (front := _FRONT_MATTER.match(text)):
        return text, ""
    title = re.search(r"^title: *(.+)", front[1], re.MULTILINE | re.IGNORECASE)
    text = text[front.end() :].lstrip("\n")
    text = "# " + title[1].strip("\"'") + "\n" + text if title and not text.startswith("# ") else text
    return text, re.sub(r"(?<=\S)[ \t]+", " ", front[1]).strip()


def regular_markdown(text: str) -> str:
    """Give tidy text plain headings as `#` ones and lists at even depths, without wrapping tags."""
    lines = [line.expandtabs(4) for line in _with_pasted_tables(dedent(text).split("\n"))]
    return "\n".join(_Writer(list(_pieces(lines))).lines())


def _with_pasted_tables(lines: list[str]) -> Iterator[str]:
    """Turn rows of cells between tabs, as a word processor or spreadsheet pastes them, into tables."""
    for tabs, run in groupby(lines, lambda line: 0 if _ITEM.match(line.expandtabs(1)) else line.strip().count("\t")):
        rows = list(run)
        if tabs > 1 and len(rows) > 1 and not rows[0][0].isspace():
            head, *body = ("| " + row.replace("|", "\\|").replace("\t", " | ") + " |" for row in rows)
            rows = ["", head, "|---" * (tabs + 1) + "|", *body, ""]
        yield from rows


def _pieces(lines: list[str]) -> Iterator[tuple[int, str | list[str]]]:
    """Yield each line, or code block, with its indentation."""
    fences = {place: found for place, line in enumerate(lines) if (found := _FENCE.fullmatch(line.strip()))}
    last_closing = {found[1]: place for place, found in fences.items() if not found[2]}
    place = 0
    while place < len(lines):
        line, start = lines[place], place
        indent = len(line) - len(line.lstrip())
        fence = fences.get(place)
        if fence and last_closing.get(fence[1], -1) > place:
            place = next(end for end in range(place + 1, len(lines)) if _closes(fences.get(end), fence[1]))
            code = [row[min(indent, len(row) - len(row.lstrip())) :] for row in lines[start + 1 : place]]
            yield indent, [line.strip(), *code, fence[1]]
        else:
            yield indent, _bare_line(line)
        place += 1


def _closes(fence: re.Match[str] | None, opening: str) -> bool:
    return fence is not None and not fence[2] and fence[1].startswith(opening)


def _bare_line(line: str) -> str:
    line = " ".join(_KNOWN_WRAPPER.sub("", line).split())
    # Quotation marks go, and so does a fence that is never closed, which would hide the rest of the document.
    line = re.sub(r"^(?:[> ]|(?:`{3,}|~{3,})(?:\w+$)?)+", "", line)
    return "" if _WRAPPER.fullmatch(line) else line


class _Writer:
    def __init__(self, pieces: list[tuple[int, str | list[str]]]) -> None:
        self._pieces = pieces
        self._texts = [piece if isinstance(piece, str) else "```" for _, piece in pieces]
        self._is_plain = unmarked = sum(bool(_HEADING.fullmatch(text)) for text in self._texts) < 2
        self._margin = min((indent for indent, piece in pieces if piece), default=0)
        self._open_items: list[tuple[int, int]] = []
        self._section = self._list_number = 0
        numbered = (found[2] for text in self._texts if unmarked and (found := _ITEM.fullmatch(text)) and found[1])
        self._numbered_sections = sum(role_of(heading_name(text)) is not None for text in numbered) >= 2

    def lines(self) -> Iterator[str]:
        for place, (indent, piece) in enumerate(self._pieces):
            if isinstance(piece, list):
                padding = self._padding(indent)
                yield from (padding + row for row in piece)
            elif not piece or _RULE.fullmatch(piece):
                yield ""
            elif heading := self._heading(place, indent, piece):
                self._open_items.clear()
                self._list_number = 0
                yield heading
            elif item := _ITEM.fullmatch(piece):
                yield self._item(indent, item[1] or "", item[2])
            else:
                yield from self._text(place, indent, piece)

    def _item(self, indent: int, number: str, text: str) -> str:
        # One space more is a slip, not a deeper list. "2.1" is under "2." even if it is not indented.
        rank = number.count(".") if number else _DEEPEST_LIST
        while self._open_items:
            outer_indent, outer_rank = self._open_items[-1]
            if indent > outer_indent + 1 or (indent >= outer_indent and rank > outer_rank):
                break
            self._open_items.pop()
        del self._open_items[_DEEPEST_LIST - 1 :]
        self._open_items.append((indent, rank))
        self._list_number = int(number) if number.isdigit() else self._list_number
        return f"{'  ' * (len(self._open_items) - 1)}- {NUMBER_END}{number}{NUMBER_END}{text}"

    def _text(self, place: int, indent: int, text: str) -> Iterator[str]:
        before = self._texts[place - 1] if place else ""
        if "|" in text and "|" in before:
            yield self._padding(indent) + text
        elif self._open_items and _continues(before, text) and (indent > self._margin or text[0].islower()):
            yield "  " * len(self._open_items) + text
        else:
            if not _continues(before, text) or self._open_items:
                yield ""
            yield self._padding(indent) + text

    def _padding(self, indent: int) -> str:
        while self._open_items and indent <= self._open_items[-1][0]:
            self._open_items.pop()
        return "  " * len(self._open_items)

    def _heading(self, place: int, indent: int, text: str) -> str:
        if found := _HEADING.fullmatch(text):
            return f"{found[1]} {found[2]}"
        following = self._texts[place + 1 : place + 4]
        if len(text) > 90 or "|" in text or text[-1] in ".,;!":
            return ""
        item = _ITEM.fullmatch(text)
        underlined = following and re.fullmatch(r"={3,}|-{3,}", following[0])
        if underlined and not (item and not item[1]) and (not place or _is_gap(self._texts[place - 1])):
            return f"{'#' if following[0][0] == '=' else '##'} {text}"
        if item:
            level = self._numbered_level(indent, item[1] or "", item[2])
        else:
            level = self._plain_level(place, text, next(filter(None, following), "")) if indent <= self._margin else 0
        return f"{'#' * level} {text}" if level else ""

    def _numbered_level(self, indent: int, number: str, text: str) -> int:
        if not self._numbered_sections or not number[:1].isdigit() or len(text.split()) > 7:
            return 0
        if "." in number:
            return 0 if ": " in text and not phase_mark(text) else min(2 + number.count("."), 6)
        in_list = int(number) == self._list_number + 1 and self._section > 0 < self._list_number
        if indent > self._margin or int(number) <= self._section or (in_list and not role_of(heading_name(text))):
            return 0
        if int(number) > self._section + 1 and not role_of(heading_name(text)):
            return 0
        self._section = int(number)
        return 2

    def _plain_level(self, place: int, text: str, following: str) -> int:
        """In text with no marks, a heading is a short line that is a known name, or stands alone above its text."""
        if not self._is_plain or not following or (following[0].islower() and not _ITEM.fullmatch(following)):
            return 0
        name, is_first = heading_name(text), place < 4 and all(map(_is_gap, self._texts[:place]))
        if phase_mark(name):
            return 0 if ", " in name else 3
        if split_label(name)[0]:
            return 4 if len(name.split()) <= 10 and not split_label(plain(following))[0] else 0
        if text.rstrip("*").endswith(":") or (": " in name and (not is_first or role_of(name.partition(":")[0]))):
            return 0
        if role_of(name):
            return 2
        item = _ITEM.fullmatch(following)
        if self._numbered_sections and item and item[1] not in (None, "1", "a"):
            return 0  # it only ends its section
        introduces = item or len(following) > 60 or following[-1] in ".:"
        if is_first and (introduces or role_of(heading_name(following))):
            return 1
        return 4 if introduces and len(name.split()) <= 8 and _is_gap(self._texts[place - 1]) else 0


def _is_gap(text: str) -> bool:
    return not text or bool(_RULE.fullmatch(text))


def _continues(before: str, text: str) -> bool:
    """Whether a line is the rest of the one before, wrapped."""
    if not before or "|" in before or text.startswith("|") or before.endswith(":"):
        return False
    if re.match(r"(?i)\W*(?:I (?:want|need)|so that)\b", text) and not before.endswith("."):
        return True
    if text[0].islower():
        return len(before) > 30
    labelled = (
        re.match(r"\*\*|__|(?:As an?|Given|When|Then|And) |[^ :]+(?: [^ :]+){0,2}:(?: |$)", text)
        or split_label(text)[0]
    )
    return len(before) >= 60 and not before.endswith(".") and not labelled
