"""Working out which features a document's statements of order are about."""

import re
from collections import Counter
from itertools import pairwise, product

from apm_brief.domain.briefs.brief import Phase, fold
from apm_brief.domain.documents.features import Candidate
from apm_brief.domain.documents.matching import Index
from apm_brief.domain.documents.tree import Kind, Node
from apm_brief.domain.documents.vocabulary import phase_mark
from apm_brief.domain.documents.wording import enumeration, plain, read_line, sentences, split_label

_WAITS = re.compile(
    r" (?:depends? (?:up)?on|requires?|needs?|builds? on|(?:is |are )?blocked by|(?:comes? |must come )?after"
    r"|dependem? d[eoa]s?|requer) ",
    re.IGNORECASE,
)
_PRECEDES = re.compile(
    r" ?(?:→|-{1,2}>|=>) ?| (?:(?:must |should )?(?:comes? |be \w+ |exist )?before|blocks|antes d[eoa]s?) ",
    re.IGNORECASE,
)
_ARROW = re.compile(r"→|->|=>")
_MOST_NAMES = 50


class Names:
    """Finds features by title, id, number or a close wording."""

    def __init__(self, features: list[Candidate]) -> None:
        self._features = features
        self._titles = Index(feature.title for feature in features)
        self._exact: dict[str, Candidate] = {}
        numbers = Counter(feature.number for feature in features)
        for feature in features:
            self._exact.setdefault(fold(feature.title), feature)
        for feature in features:
            step_ids = (split_label(item.title)[0] for item in feature.items)
            number = feature.number if numbers[feature.number] == 1 else ""
            for name in (feature.label, number, *feature.aliases, *step_ids):
                self._exact.setdefault(fold(name), feature)
        # "Depends on 1.2" means Story 1.2, unless another feature's id has that number too.
        bare = [(fold(feature.label.rpartition(" ")[2]), feature) for feature in features if " " in feature.label]
        uses = Counter(number for number, _ in bare)
        for number, feature in bare:
            if uses[number] == 1:
                self._exact.setdefault(number, feature)
        self._exact.pop("", None)

    def one(self, phrase: str, *, exactly: bool = False) -> Candidate | None:
        words = re.sub(r"^(?:the|o|a) | (?:features?|first|(?:is|are|being) \w+)$", "", fold(phrase))
        label = fold(split_label(phrase.strip())[0])
        for name in (fold(phrase), words, label, re.sub(r"^(?:feature|task|item|section|step) ", "", words)):
            if name in self._exact:
                return self._exact[name]
        place = None if exactly else self._titles.same(words)
        return None if place is None else self._features[place]

    def all(self, phrase: str, *, exactly: bool = False) -> list[Candidate]:
        if whole := self._exact.get(fold(phrase)):
            return [whole]
        found = []
        for member in enumeration(phrase)[:_MOST_NAMES]:
            halves = [self.one(half, exactly=exactly) for half in re.split(r" (?:and|e|y|&|\+) ", member)[:_MOST_NAMES]]
            found += halves if all(halves) else [self.one(member, exactly=exactly), *halves]
        return [feature for feature in found if feature]


def link(features: list[Candidate], phases: list[Phase], order: list[Node]) -> None:
    """Rewrite each feature's dependencies as names that the brief holds. One that names nothing stays as stated."""
    names = Names(features)
    uses = Counter(fold(feature.title) for feature in features)
    phase_names = {key: phase.name for phase in phases for key in (phase_mark(phase.name), fold(phase.name)) if key}

    def name_of(feature: Candidate) -> str:
        return feature.label if uses[fold(feature.title)] > 1 and feature.label else feature.title

    for feature in features:
        stated, feature.depends_on = feature.depends_on, []
        for phrase in stated:
            phase = phase_names.get(fold(phrase))
            found = [] if phase else names.all(phrase)
            feature.depends_on += (
                [name_of(other) for other in found if other is not feature] if found else [phase or phrase]
            )
        for hint in feature.hints:
            # "Needs a database" may be about anything, but "needs X first" is about the order of the work.
            found = names.all(hint, exactly=not fold(hint).endswith(" first"))
            feature.depends_on += [name_of(other) for other in found if other is not feature]
    ranks = {phase.name: rank for rank, phase in enumerate(phases)}
    positions = {id(feature): (ranks.get(feature.phase, 0), place) for place, feature in enumerate(features)}
    for section in order:
        for earlier, later in _statements(section, names, positions) or _sequence(section, names, ranks):
            if earlier is not later:
                later.depends_on.append(name_of(earlier))


def _statements(
    section: Node, names: Names, positions: dict[int, tuple[int, int]]
) -> list[tuple[Candidate, Candidate]]:
    pairs = []
    lines = (line for node in section.walk() for line in node.text.split("\n"))
    for sentence in (sentence for line in lines for sentence in sentences(plain(line))):
        steps = _WAITS.split(sentence, maxsplit=1)[::-1]
        steps = steps if len(steps) > 1 else _PRECEDES.split(sentence)
        if len(steps) > 1:
            one_arrow = len(_ARROW.findall(sentence)) == 1
            for before, after in pairwise(map(names.all, steps)):
                for earlier, later in product(before, after):
                    # People draw a single arrow either way, so the document's own order decides.
                    backwards = one_arrow and positions[id(earlier)] > positions[id(later)]
                    pairs.append((later, earlier) if backwards else (earlier, later))
    return pairs


def _sequence(section: Node, names: Names, ranks: dict[str, int]) -> list[tuple[Candidate, Candidate]]:
    """Read a numbered list of features as an order. Phases order themselves, so it counts only within one."""
    listed = (node for node in section.walk() if node.kind is Kind.ITEM and node.number)
    found = (names.one(read_line(node.text).title) for node in listed)
    chain = list({id(feature): feature for feature in found if feature}.values())
    return [pair for pair in pairwise(chain) if ranks.get(pair[0].phase) == ranks.get(pair[1].phase)]
