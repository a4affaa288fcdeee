"""Small operations on plain text."""

import hashlib
import re
import unicodedata
from datetime import UTC, datetime
from functools import lru_cache

# C0 and C1 controls other than tab and line feed, and the marks that reorder text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def strip_controls(text: str) -> str:
    """Replace the characters that could drive a terminal."""
    return text if text.isprintable() else _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def without_colours(text: str) -> str:
    """Drop the codes with which a program colours its output and moves the cursor."""
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", text)


def storable(text: str) -> str:
    """Replace half a surrogate pair, as JavaScript leaves when it cuts a string."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@lru_cache(maxsize=1024)
def letters(word: str) -> str:
    """Give what the spellings of a name share: "In Progress.", "in_progress" and "inProgress" all give one."""
    return re.sub(r"[\s_'-]|\.$", "", unicodedata.normalize("NFKC", word)).lower()


def without_accents(text: str) -> str:
    """Spell out ligatures and other compatibility forms too."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))


def split_list(text: str) -> list[str]:
    """Split at commas, except those in a glob's braces: "src/*.{js,ts}, docs" has two items."""
    items = re.findall(r"(?:\{[^{}]*\}|[^,])+", text)
    return [item.strip() for item in items if item.strip()]


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: max(most - 1, 0)] + "…"


def shorten_line(text: str, most: int = 200) -> str:
    """Put text on one line too, so that no part of it can pass for a line of ours."""
    return shorten(" ".join(text.split()), most)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else noun + 's'}"


def text_digest(text: str) -> str:
    """Tell versions of a text apart. Spacing and line endings make no difference."""
    return hashlib.sha256("".join(text.split()).encode(errors="replace")).hexdigest()[:16]


def timestamp(moment: datetime | float | None = None) -> str:
    """Write a moment, by default this one, as RFC 3339 in UTC. A number is seconds since the epoch."""
    if isinstance(moment, int | float):
        moment = datetime.fromtimestamp(moment, UTC)
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
