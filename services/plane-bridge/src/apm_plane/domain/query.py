"""Matching text against a search."""

import re

from apm_text import without_accents


class Query:
    """Words and "quoted phrases", all of which must appear. Case and accents don't count."""

    def __init__(self, text: str) -> None:
        found = re.findall(r'"([^"]+)"|(\S+)', text)
        self._terms = [term for phrase, word in found if (term := _folded(phrase or word))]

    def __bool__(self) -> bool:
        return bool(self._terms)

    def matches(self, text: str) -> bool:
        folded = _folded(text)
        return all(term in folded for term in self._terms)

    def is_key(self, key: str) -> bool:
        return self._terms == [_folded(key)]


def _folded(text: str) -> str:
    return " ".join(without_accents(text).casefold().split())
