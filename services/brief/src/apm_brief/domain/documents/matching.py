"""Telling which feature a phrase means, when a document names the same work in several places."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from apm_brief.domain.briefs.brief import fold

_FILLERS = frozenset(
    re.findall(
        r"\w+",
        """a an the and or of to for in on at by with from as is are be it its this that i my we our their can must
        should shall will want so all any each via using when user users system feature features functionality support
        implement implementation build create add basic simple core initial full module works exists done ready
        o os as um uma e ou de do da dos das em no na para por com que sistema usuario implementar basico basica
        el la los las y del con""",
    )
)
_ENDING = re.compile(r"(?:ments?|ings?|ions?|ers?|ful|ed|es|s|e|coes|cao|ar|os?|as?)$")
# A word that this many candidates share tells none of them apart, and would make matching quadratic.
_COMMONEST = 40


def terms(text: str) -> frozenset[str]:
    """Give the stems of the words that carry a text's meaning."""
    return frozenset(_stem(word) for word in fold(text).split() if word not in _FILLERS)


def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    stem = _ENDING.sub("", word) if len(word) > 3 else word
    if word.endswith(("ing", "ed")) and re.search(r"([bgmnpt])\1$", stem):  # logging, log
        stem = stem[:-1]
    return "auth" if word.startswith(("authentic", "autentic")) else (stem if len(stem) > 2 else word)[:6]


class Index:
    """Finds texts by the words that they share with a phrase."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.terms: Sequence[frozenset[str]] = [terms(text) for text in texts]
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._exact: dict[frozenset[str], int] = {}
        for place, held in enumerate(self.terms):
            self._exact.setdefault(held, place)
            for term in held:
                self._holders[term].append(place)

    def sharing(self, wanted: frozenset[str]) -> dict[int, int]:
        """Count the terms shared with each text that shares a telling one, in the texts' order."""
        places = {place for term in wanted if len(held := self._holders.get(term, ())) <= _COMMONEST for place in held}
        if wanted and wanted in self._exact:
            places.add(self._exact[wanted])
        return {place: len(wanted & self.terms[place]) for place in sorted(places)}

    def same(self, phrase: str) -> int | None:
        """Find the one text that says the same as a phrase, or nearly."""
        wanted = terms(phrase)
        scores = Counter[int]()
        for place, shared in self.sharing(wanted).items():
            held = self.terms[place]
            likeness = 200 * shared // (len(wanted) + len(held))
            numbers_differ = sum(any(map(str.isdigit, side)) for side in (wanted - held, held - wanted)) == 2
            if not numbers_differ and likeness >= (50 if shared == min(len(wanted), len(held)) else 66):
                scores[place] = likeness
        best = scores.most_common(2)
        return best[0][0] if best and (len(best) == 1 or best[0][1] > best[1][1] or best[0][1] == 100) else None

    def covering(self, phrase: str, least: float) -> int | None:
        """Find the text that holds most of a phrase's terms: at least this share of them, and two if it has two."""
        wanted = terms(phrase)
        shared = self.sharing(wanted)
        best = max(shared, key=lambda place: shared[place], default=None)
        return best if best is not None and shared[best] >= max(least * len(wanted), min(2, len(wanted))) else None
