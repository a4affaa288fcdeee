"""The changes that a completed task's commit brings, for a person to read."""

import re
from contextlib import suppress
from typing import NamedTuple

from apm_errors import ApmError
from apm_workspace.git import Checkout, git

_MOST_CHARACTERS = 300_000


class FileDiff(NamedTuple):
    path: str
    added: int
    removed: int
    hunks: str  # empty for a binary file, and once the diff has grown too long


def diff_of(checkout: Checkout, commit: str, target: str) -> list[FileDiff] | None:
    """Give all that `target` lacks of the commit, or else the commit's own changes. None if this clone lacks it."""

    def ask(*arguments: str) -> str:
        return git(checkout.common_dir, *arguments).decode(errors="replace")

    if not re.fullmatch(r"[0-9a-fA-F]{7,64}", commit):  # it comes from the plan, and must not become an option
        return None
    sides = ["--root", "--diff-merges=first-parent", "--no-commit-id", f"{commit}^{{commit}}"]
    with suppress(ApmError):
        if not (base := ask("merge-base", "--end-of-options", target, commit).strip()).startswith(commit.lower()):
            sides = [base, commit]
    try:
        # Plumbing runs none of the programs that a repository's attributes can name.
        counts, patch = (ask("diff-tree", "-r", *form, *sides) for form in (("--numstat", "-z"), ("--patch",)))
    except ApmError:
        return None
    parts = re.split(r"^(diff --git .*)\n", patch, flags=re.MULTILINE)
    hunks: dict[str, str] = {}
    for header, text in zip(parts[1::2], parts[2::2], strict=True):  # a file that became a link has two
        hunks[header] = hunks.get(header, "") + "".join(text.partition("\n@@")[1:]).lstrip("\n")
    files, room = [], _MOST_CHARACTERS
    for count, text in zip(counts.split("\0")[:-1], hunks.values(), strict=True):
        added, removed, path = count.split("\t", 2)
        fits = len(text) <= room
        room -= len(text) * fits
        files.append(FileDiff(path, int(added.strip("-") or 0), int(removed.strip("-") or 0), text if fits else ""))
    return files
