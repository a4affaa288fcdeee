"""Finding what a phrase names. Only the words count, never what they mean."""

import re
from collections.abc import Iterable, Iterator

from apm_brief.domain.briefs.brief import fold
from apm_brief.domain.documents.wording import split_label

Words = tuple[str, ...]
_MOST_WORDS = 12


class Names:
    """Each thing is known by its place, and goes by a title and any ids."""

    def __init__(self, things: Iterable[tuple[str, ...]]) -> None:
        self._places: dict[Words, int] = {}
        self._holders: dict[Words, set[int]] = {}
        for place, (title, *ids) in enumerate(things):
            # "Depends on 1.2" means Story 1.2.
            for name in (title, *ids, *(name.rpartition(" ")[2] for name in ids)):
                self._places.setdefault(_words(name), place)
            for run in _runs(_words(title)):
                self._holders.setdefault(run, set()).add(place)
        self._places.pop((), None)

    def exactly(self, phrase: str) -> int | None:
        return self._places.get(_words(phrase), self._places.get(_words(split_label(phrase)[0])))

    def one(self, phrase: str) -> int | None:
        """Besides the whole name, "Basic search" names Search, and "Reminders" the only Email reminders."""
        if (place := self.exactly(phrase)) is not None:
            return place
        words = _words(phrase)
        held = {self._places[run] for run in _runs(words) if run in self._places and not run[-1].isdigit()}
        places = held or self._holders.get(words, set())
        return next(iter(places)) if len(places) == 1 else None

    def all(self, phrase: str) -> list[int]:
        """Give nothing unless every member of "a, b and c" names something."""
        parts = [phrase] if self.exactly(phrase) is not None else re.split(r",? (?:and|&|e) |, ", phrase)[:50]
        found = [self.one(part) for part in parts]
        return [place for place in ([self.one(phrase)] if None in found else found) if place is not None]


def _words(text: str) -> Words:
    return tuple(word.removesuffix("s") or word for word in fold(text).split() if word not in ("the", "a", "an"))


def _runs(words: Words) -> Iterator[Words]:
    """Give each stretch that is at least half of the words, but not all."""
    for size in range((len(words) + 1) // 2, len(words) if len(words) <= _MOST_WORDS else 0):
        yield from (words[start : start + size] for start in range(len(words) - size + 1))
