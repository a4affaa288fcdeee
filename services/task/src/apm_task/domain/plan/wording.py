"""What a requirement asks for, apart from how it is spelt and where it stands in the plan."""

import hashlib
from functools import lru_cache

PLACEMENT = "\n\nPlace in the plan:\n"  # after it, the brief service states the label, phase, priority and order


def demand(title: str, text: str) -> str:
    body, _, placement = text.partition(PLACEMENT)
    if placement.startswith("Id: "):
        title = title.removeprefix(f"{placement.splitlines()[0].removeprefix('Id: ')}: ")
    return title if body == title else f"{title}\n{body}"


@lru_cache(maxsize=4096)
def wording_of(title: str, text: str) -> str:
    """Give a digest that letter case and spacing leave alone."""
    return hashlib.sha256("".join(demand(title, text).casefold().split()).encode(errors="replace")).hexdigest()[:8]
