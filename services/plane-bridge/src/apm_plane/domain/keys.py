"""The ways to point at an item: its key, or its URL."""

import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from apm_errors import YOURS, invalid, remedy
from apm_plane.domain.model import ItemRef
from apm_text import shorten

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
# Nine digits at most: Plane answers 500 to a number that its column can't hold.
_KEY = r"(?P<identifier>\w[\w -]{0,40}?)-(?P<number>[0-9]{1,9})"
_BY_KEY = re.compile(rf"/(?P<slug>[^/]+)/browse/{_KEY}/?$")
_BY_ID = re.compile(rf"/(?P<slug>[^/]+)/projects/(?P<project>{UUID})/(?:archives/)?issues/(?P<item>{UUID})/?$")


@dataclass(frozen=True, slots=True)
class Key:
    identifier: str
    number: int

    def __str__(self) -> str:
        return f"{self.identifier}-{self.number}"


@dataclass(frozen=True, slots=True)
class Address:
    target: Key | ItemRef
    slug: str = ""  # these two come from a URL
    host: str = ""


def parse_address(text: str) -> Address:
    text = text.strip()
    if found := re.fullmatch(_KEY, text):
        return Address(_key(found))
    try:
        url = urlsplit(text)
    except ValueError:
        url = urlsplit("")
    if found := _BY_KEY.search(unquote(url.path)):
        return Address(_key(found), found["slug"], url.hostname or "")
    if found := _BY_ID.search(url.path):
        return Address(ItemRef(found["project"].lower(), found["item"].lower()), found["slug"], url.hostname or "")
    search = remedy("plane search_issues", "find keys", project=YOURS)
    raise invalid("key", f"must be like ACME-130, or an item's URL, not {shorten(text, 100)!r}.", search)


def _key(found: re.Match[str]) -> Key:
    return Key(found["identifier"].upper(), int(found["number"]))  # Plane answers 403 to lower case
