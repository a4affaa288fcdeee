"""How complex a task is, by five factors."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import chain

from msgspec import Struct

from apm_brief.domain.plans.plan import Task

DEFAULT_THRESHOLD = 5
DEFAULT_SUBTASKS = 3

_LONG_WORD = 100  # too long to keep in a cache

_TERMS = re.compile(
    r"\b(algorithm|api|architecture|async|auth[a-z]*|backend|cach(?:e|ing)|cli|cluster|compiler|concurren[a-z]+|"
    r"container|crypto[a-z]*|database|deploy[a-z]*|distributed|docker|encrypt[a-z]*|endpoint|framework|frontend|"
    r"graphql|grpc|index|infrastructure|integrat[a-z]+|jwt|kubernetes|latency|microservice|middleware|migrat[a-z]+|"
    r"oauth2?|optimi[sz][a-z]+|parser|payment|performance|permission|pipeline|protocol|queue|real-?time|refactor[a-z]*|"
    r"replica[a-z]*|scal(?:ability|able|ing)|schema|security|sql|stream[a-z]*|sync[a-z]*|transaction|webhook|websocket)"
    r"s?\b"
)


class Assessment(Struct, frozen=True):
    task: Task
    score: int
    factors: Mapping[str, float]
    guidance: str
    reasoning: str


def factors_of(task: Task) -> dict[str, float]:
    """Give the five factors, each from 0 to 0.2."""
    description, details = task.description, task.details
    words = set(f"{task.title}\n{description}\n{details}".lower().split())
    terms_in = _terms_in if max(map(len, words), default=0) < _LONG_WORD else _TERMS.findall
    terms = set(chain.from_iterable(map(terms_in, words)))
    shares = {
        "descriptionLength": len(description) / 300,
        "detailsLength": len(details) / 1000,
        "dependencies": len(task.dependencies) / 5,
        "priority": {"high": 1, "low": 0}.get(task.priority, 0.5),
        "technicalTerms": len(terms) / 5,
    }
    return {name: _factor(share) for name, share in shares.items()}


@lru_cache(maxsize=20_000)
def _terms_in(word: str) -> tuple[str, ...]:
    """A plan uses the same words again and again, and the pattern is slow."""
    return tuple(_TERMS.findall(word))


@lru_cache(maxsize=2_000)
def _factor(share: float) -> float:
    return round(0.2 * min(share, 1), 3)


def assess(task: Task) -> Assessment:
    """Score a task by the five factors alone."""
    factors = factors_of(task)
    score = round(1 + 9 * sum(factors.values()))
    guidance = (
        f'Break "{task.title}" into subtasks, in the order they should be built, '
        "each with a result that can be checked on its own."
    )
    return Assessment(task, score, factors, guidance, "")


def recommended_subtasks(score: int) -> int:
    return max(2, math.ceil(score * 0.75)) if score else DEFAULT_SUBTASKS
