"""Finding the work in running text, where no heading or bullet marks it."""

import re
from typing import NamedTuple

from apm_brief.domain.briefs.brief import fold
from apm_brief.domain.documents.features import Candidate, read_feature
from apm_brief.domain.documents.tree import Kind, Node
from apm_brief.domain.documents.wording import enumeration, plain, sentences, states_work

_EXCLUSION = re.compile(
    r"\b(?:out of scope|not in scope|(?:we|i) (?:will not|won t|do not|don t|are not)|no need"
    r"|not (?:needed|required|planned)"
    r"|can wait|fora d[eo] escopo|nao (?:vamos|precisamos|teremos))\b"
)
_BACKGROUND = re.compile(
    r"(?:(?:the|our) (?:\w+ )?(?:goal|aim|risk|problem|budget|deadline)|success|today|currently|right now|at the moment"
    r"|this document|o objetivo|hoje|atualmente)\b"
)
_REFERS_BACK = re.compile(r"(?:this|that|these|those|otherwise|for example|if so|isso|isto)\b")
_OFFERS = re.compile(r" (?:with|including|featuring|that (?:has|supports)|supports?|needs?|com):? |: ")


class Prose(NamedTuple):
    features: list[Candidate]
    excluded: list[str]


def read_prose(paragraphs: list[str]) -> Prose:
    """Make a feature of each paragraph that asks for something or, in a short text, of each such sentence."""
    excluded: list[str] = []
    topics = [nodes for paragraph in paragraphs if (nodes := _requests(paragraph, excluded))]
    if len(topics) >= 3:
        for first, *others in topics:
            first.children += others
        requests = [topic[0] for topic in topics]
    else:
        requests = [request for topic in topics for request in topic]
    if len(requests) == 1 and not requests[0].children:
        requests = _offered(requests[0].text) or requests
    return Prose([read_feature(request) for request in requests], excluded)


def _requests(paragraph: str, excluded: list[str]) -> list[Node]:
    requests: list[Node] = []
    for sentence in sentences(plain(paragraph)):
        words = fold(sentence)
        if _EXCLUSION.search(words):
            excluded.append(sentence)
        elif _BACKGROUND.match(words):
            continue
        elif states_work(sentence) and not (requests and _REFERS_BACK.match(words)):
            requests.append(Node(Kind.ITEM, sentence))
        elif requests:
            requests[-1].children.append(Node(Kind.TEXT, sentence))
    return requests


def _offered(sentence: str) -> list[Node]:
    """Give the features of "Build a shop with a cart, search and reviews"."""
    found = _OFFERS.search(sentence)
    members = enumeration(sentence[found.end() :]) if found else []
    return [Node(Kind.ITEM, re.sub(r"^an? ", "", member)) for member in members] if len(members) > 1 else []
