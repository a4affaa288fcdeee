"""Paths and globs as users write them. Only the text is known here, not the disk."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import product

_LONGEST_GLOB = 300
_BRACES = re.compile(r"\{([^{}]*)\}")
_WILDCARD = re.compile(r"[*?]|\[[^\]]+\]")

_Path = tuple[str, ...]


def document_named(name: str, paths: Mapping[str, str]) -> str:
    """Give the key of the one document that has this path, this key, or this as a part of its path."""
    wanted = name.replace("\\", "/").removeprefix("./").strip("/")
    for meant in (
        [key for key, path in paths.items() if path.strip("/") == wanted],
        [key for key in paths if key == wanted],
        [key for key, path in paths.items() if re.search(f"/{re.escape(wanted)}(/|\\.\\w+$|$)", f"/{path}")],
        [key for key, path in paths.items() if re.search(f"(?<![^\\W_]){re.escape(wanted)}(?![^\\W_])", path)],
    ):
        if len(meant) == 1:
            return meant[0]
    return ""


@lru_cache(maxsize=1 << 14)
def globs_overlap(one: str, other: str) -> bool:
    """Tell whether a path could match both. A glob that names a folder covers all that is in it."""
    return any(_paths_meet(*pair) for pair in product(_paths(one), _paths(other)))


def glob_stems(glob: str) -> set[str]:
    """Give how a glob's paths begin. Two globs can overlap only if a stem of one begins with a stem of the other."""
    return {re.split(r"[*?\[]", "/".join(path), maxsplit=1)[0].rstrip("/") for path in _paths(glob)}


@lru_cache(maxsize=1 << 14)
def _paths(glob: str) -> list[_Path]:
    pieces = _BRACES.split(glob[:_LONGEST_GLOB].replace("\\", "/"), maxsplit=2)
    # Braces beyond the second, and those with many choices, stand for any name.
    choices = (
        (piece.split(",") if piece.count(",") < 8 else ["*"]) if position % 2 else [_BRACES.sub("*", piece)]
        for position, piece in enumerate(pieces)
    )
    paths = (tuple(name for name in "".join(each).split("/") if name not in ("", ".")) for each in product(*choices))
    return [(*path, "**") if _may_be_folder(path, glob) else path for path in paths if glob.strip()]


def _may_be_folder(path: _Path, glob: str) -> bool:
    return not path or glob.endswith("/") or not (_WILDCARD.search(path[-1]) or "." in path[-1][1:])


def _paths_meet(one: _Path, other: _Path) -> bool:
    seen, to_visit = set(), [(0, 0)]
    while to_visit:
        if (place := to_visit.pop()) in seen:
            continue
        seen.add(place)
        here, there = place
        ours, theirs = one[here : here + 1], other[there : there + 1]
        if ("**",) in (ours, theirs):  # it ends here, or takes in the other's next name
            to_visit += [(here + len(ours), there), (here, there + len(theirs))]
        elif ours and theirs and _names_meet(ours[0], theirs[0]):
            to_visit.append((here + 1, there + 1))
    return (len(one), len(other)) in seen


def _names_meet(one: str, other: str) -> bool:
    ours, theirs = _WILDCARD.split(one), _WILDCARD.split(other)
    if len(ours) == 1 or len(theirs) == 1:
        return fnmatchcase(one, other) if len(ours) == 1 else fnmatchcase(other, one)
    starts_agree = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
    return starts_agree and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))
