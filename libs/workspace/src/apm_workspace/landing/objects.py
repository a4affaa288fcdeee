"""Reading commits and changes with git's plumbing, which the person's settings don't alter."""

import os
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from apm_workspace.git import git
from apm_workspace.landing.hunks import WHOLE_FILE, Hunk, parse_hunks

_ABSENT, _SUBMODULE = "000000", "160000"
_MOST_PATHSPECS = 100  # a command line is short


class Version(NamedTuple):
    mode: str
    blob: str


Changes = dict[str, tuple[Version, Version]]
"""Before and after, by path."""


class Commit(NamedTuple):
    hash: str
    parents: list[str]
    identity: str  # its author and the time of writing, which a rebase, a cherry-pick and an amendment keep
    committed: int
    subject: str
    body: str


class Objects(NamedTuple):
    """Fails with GIT_FAILED."""

    git_dir: Path

    def run(self, *arguments: str, stdin: str = "") -> str:
        env = {"GIT_DIR": str(self.git_dir), "GIT_LITERAL_PATHSPECS": "1", "GIT_NO_LAZY_FETCH": "1"}
        return os.fsdecode(git(self.git_dir, *arguments, stdin=stdin.encode(), env=env))

    def commits(self, *revisions: str) -> list[Commit]:
        """Give each before its parents."""
        form = "--format=%x00%H%x00%P%x00%ae %at%x00%ct%x00%s%x00%b%x00"
        fields = self.run("rev-list", "--topo-order", form, *revisions, "--").split("\0")
        records = (fields[at : at + 6] for at in range(1, len(fields), 7))
        return [Commit(name, parents.split(), who, int(time), *text) for name, parents, who, time, *text in records]

    def changes(self, pairs: Sequence[tuple[str, str]], paths: Collection[str] = ()) -> list[Changes]:
        """Compare each pair of commits, the older first. With `paths`, leave other files out."""
        options = ("--stdin", "--always", "-r", "-z", "--root", "--no-renames", "--ignore-submodules=none")
        lines = "".join(f"{new} {old}".strip() + "\n" for old, new in pairs)
        listed = self.run("diff-tree", *options, "--", *(paths if len(paths) <= _MOST_PATHSPECS else ()), stdin=lines)
        found: list[Changes] = []
        fields = iter(listed.split("\0")[:-1])
        for field in fields:
            if not field.startswith(":"):
                found.append({})
            elif (path := next(fields)) in paths or not paths:
                old_mode, new_mode, old, new, _ = field[1:].split()
                found[-1][path] = Version(old_mode, old), Version(new_mode, new)
        return found

    def own_changes(self, commits: Sequence[Commit]) -> list[Changes]:
        return self.changes([("".join(each.parents[:1]), each.hash) for each in commits])

    def hunks(self, old: Version, new: Version) -> list[Hunk]:
        return _hunks(self, old, new) if old != new else []


@lru_cache(maxsize=256)
def _hunks(objects: Objects, old: Version, new: Version) -> list[Hunk]:
    """A new mode, a binary file or a deletion becomes an added line that starts with NUL, which no text has."""
    whole = Hunk(*WHOLE_FILE, added=(f"\0{new.blob}",))
    if new.mode in (_ABSENT, _SUBMODULE) or old.mode == _SUBMODULE:
        return [whole]
    mode = [Hunk(-1, -1, added=(f"\0{new.mode}",))] if old.mode != new.mode else []
    if old.blob == new.blob:
        return mode
    if old.mode == _ABSENT:
        text = objects.run("cat-file", "blob", new.blob)
        return [*mode, whole if "\0" in text else Hunk(0, 0, added=tuple(text.removesuffix("\n").split("\n")))]
    options = ("-U0", "--inter-hunk-context=0", "--no-color", "--no-ext-diff", "--no-textconv")
    return mode + (parse_hunks(objects.run("diff", *options, old.blob, new.blob)) or [whole])
