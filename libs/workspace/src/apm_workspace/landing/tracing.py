"""Finding the commit that brought some work to a branch. Where that can't be told, the work has not arrived."""

import re
from collections.abc import Sequence
from contextlib import suppress

from apm_errors import ApmError
from apm_workspace.landing.hunks import includes, replays
from apm_workspace.landing.objects import Changes, Commit, Objects, Version

# As `git merge --squash` lists what it took.
_NAMED = re.compile(r"^commit ([0-9a-f]{40,})", re.MULTILINE)
_MOST_SUCCESSORS = 20


def arrival(objects: Objects, commit: str, tip: str, *, amended: bool = False) -> str:
    """Give the commit in the history of `tip` by which it has all that led up to `commit`, or "".

    With `amended`, a later version of a commit counts whatever it changes. That is right only on the work's own branch.
    """
    if not (ours := objects.commits(commit, f"^{tip}")):
        return commit
    if not (theirs := objects.commits(tip, f"^{commit}")):
        return ""
    changes = dict(zip((each.hash for each in ours), objects.own_changes(ours), strict=True))
    covered: set[str] = set()
    carriers = set()
    for each in ours:
        if each.hash in covered:
            covered.update(each.parents)
        elif copy := _copy_of(objects, each, changes[each.hash], theirs, amended=amended):
            carriers.add(copy)
        elif squash := _squash_of(objects, each.hash, tip, _line_of(each, ours, changes), theirs):
            carriers.add(squash)
            covered.update(each.parents)
        elif len(each.parents) < 2:  # a rebase drops merges
            return ""
    return next((each.hash for each in theirs if each.hash in carriers), "")


def arrival_by_branch(objects: Objects, commit: str, branch_tip: str, tip: str) -> str:
    """The work's branch may have gone on, or been rewritten, before it was squashed or merged."""
    if not (first := arrival(objects, commit, branch_tip, amended=True)):
        return ""
    later = objects.commits("--ancestry-path", branch_tip, f"^{first}", f"^{tip}")[:_MOST_SUCCESSORS]
    successors = [each.hash for each in later] + [first] * (first != commit)
    return next(filter(None, (arrival(objects, each, tip) for each in successors)), "")


def _line_of(last: Commit, ours: Sequence[Commit], changes: dict[str, Changes]) -> list[Changes]:
    """Give what a commit and those before it changed."""
    reached, line = {last.hash}, []
    for each in ours:
        if each.hash in reached:
            reached.update(each.parents)
            line += [changes[each.hash]] * (len(each.parents) < 2)
    return line


def _copy_of(objects: Objects, commit: Commit, changes: Changes, theirs: Sequence[Commit], *, amended: bool) -> str:
    """Find what a rebase or a cherry-pick made of a commit, even one that met conflicts."""
    for other in theirs:
        if other.identity != commit.identity or other.committed < commit.committed or not other.parents:
            continue
        [copied] = objects.own_changes([other])
        is_namesake = other.subject == commit.subject
        if is_namesake and (copied.keys() & changes.keys() if changes and amended else copied == changes):
            return other.hash
        if is_namesake and copied and changes and commit.parents:
            [beneath] = objects.changes([(commit.parents[0], other.parents[0])], changes)
            hunks = (
                [objects.hunks(*each[path]) if path in each else [] for each in (copied, changes, beneath)]
                for path in changes
            )
            if all(replays(*each) for each in hunks):
                return other.hash
    return ""


def _squash_of(objects: Objects, commit: str, tip: str, line: Sequence[Changes], theirs: Sequence[Commit]) -> str:
    """Find the first of their commits that has the sum of a line of changes, so that later edits don't hide it."""
    drafts: dict[str, set[Version]] = {}
    for changes in line:
        for path, (_, version) in changes.items():
            drafts.setdefault(path, set()).add(version)
    base = ""
    with suppress(ApmError):  # unrelated histories have none
        base = objects.run("merge-base", commit, tip).strip()
    if not base:
        return ""
    [ours] = objects.changes([(base, commit)])
    if not (paths := drafts.keys() | ours.keys()):
        return ""
    oldest_first = theirs[::-1]
    states = objects.changes([(base, each.hash) for each in oldest_first], paths)
    # Work that only takes earlier work back has arrived once the branch has had that, and lost it.
    could_have = bool(ours)
    earlier: Changes = {}
    for other, state in zip(oldest_first, states, strict=True):
        if state and commit in _NAMED.findall(other.body):
            return other.hash
        if could_have and state != earlier and _has_all(objects, state, ours, drafts):
            return other.hash
        could_have = could_have or any(version in drafts[path] for path, (_, version) in state.items())
        earlier = state
    return ""


def _has_all(objects: Objects, theirs: Changes, ours: Changes, drafts: dict[str, set[Version]]) -> bool:
    return ours.keys() <= theirs.keys() and all(
        includes(
            objects.hunks(base, version),
            objects.hunks(*ours[path]) if path in ours else [],
            (objects.hunks(base, draft) for draft in drafts.get(path, ())),
        )
        for path, (base, version) in theirs.items()
        if (base, version) != ours.get(path)
    )
