"""Comparing a description with Plane's HTML."""

from collections.abc import Mapping
from functools import lru_cache

from apm_plane.domain.html_reading import mentioned_ids, read_html
from apm_plane.domain.sync.rewriting import as_plane_keeps
from apm_plane.domain.sync.tasks import digest


@lru_cache(maxsize=4096)
def fingerprint(html: str) -> str:
    """Change when the words or images do, and not when Plane or its editor only rewrites the markup."""
    read = read_html(html, {person: person for person in mentioned_ids(html)})
    return digest(read.text, *(image.attributes.get("src", "") for image in read.images))


def says(html: str, text: str, people: Mapping[str, str]) -> bool:
    shown = read_html(html, people).text
    return shown == text or shown == as_plane_keeps(text)
