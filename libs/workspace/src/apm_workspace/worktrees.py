"""What a checkout holds, and which other checkouts its repository has."""

from collections.abc import Iterable
from pathlib import Path

from apm_workspace.git import Checkout, ask_git, find_checkout, git, run_git
from apm_workspace.layout import ARTIFACTS


def uncommitted(checkout: Checkout, *, but: Iterable[Path] = (), untracked: bool = True) -> list[str]:
    """Give the paths that differ from HEAD. AgentPM's own files are no part of anyone's work."""
    ours = [f":(exclude,literal){path.relative_to(checkout.top)}" for path in but if path.is_relative_to(checkout.top)]
    options = ("--porcelain", "-z", "--no-renames", f"--untracked-files={'normal' if untracked else 'no'}")
    paths = (".", f":(exclude,glob)**/{ARTIFACTS}/**", *ours)
    listed = git(checkout.top, "status", *options, "--", *paths, env={"GIT_OPTIONAL_LOCKS": "0"}, seconds=120)
    return [entry[3:] for entry in listed.decode(errors="replace").split("\0") if entry]


def has_commit(checkout: Checkout, commit: str) -> bool:
    """Tell whether HEAD is this commit, or comes after it."""
    return run_git(checkout.top, "merge-base", "--is-ancestor", commit, "HEAD") is not None


def linked_worktrees(checkout: Checkout) -> list[Checkout]:
    listed = run_git(checkout.top, "worktree", "list", "--porcelain") or ""
    tops = [line.removeprefix("worktree ") for line in listed.split("\n") if line.startswith("worktree ")]
    found = (find_checkout(top) for top in tops if Path(top, ".git").is_file())
    return [each for each in found if each and each.is_linked]


def commit_named(checkout: Checkout, name: str) -> str:
    """Give the full hash, or nothing if the repository has no such commit."""
    question = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    found = "" if "\0" in name else ask_git(checkout.top, *question)
    return found if found.isalnum() else ""  # "^HEAD" gives "^" and a hash
