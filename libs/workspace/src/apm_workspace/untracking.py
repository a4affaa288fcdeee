"""Moves a plan that git tracks among the code to its own branch."""

import tempfile

from apm_errors import ApmError, Code
from apm_workspace.git import Checkout, ask_git, git, literal_pattern, run_git
from apm_workspace.ignoring import keep_ignored, own_files
from apm_workspace.layout import PlanLocation
from apm_workspace.live_plan import live_file, mark_on_branch, remember
from apm_workspace.plan_branch import PlanBranch

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_COMMIT_SECONDS = 600  # the person's hooks run


def untrack(where: PlanLocation) -> str:
    """Commit the removal of the plan's files, and nothing else, and give that commit. The caller holds the lock."""
    checkout = where.repository and where.repository.checkout
    assert checkout
    if any((checkout.git_dir / name).exists() for name in _UNFINISHED):
        raise ApmError(Code.CONFLICT, f"Git is in the middle of a merge or rebase in {checkout.top}. Finish it first.")
    if run_git(checkout.top, "symbolic-ref", "HEAD") == f"refs/heads/{PlanBranch(where).name}\n":
        raise ApmError(Code.CONFLICT, "This is the plan's own branch. Check out a branch of your code instead.")
    is_live = live_file(where, is_locked=True) == where.plan_file  # or else this is an old branch's copy
    branch, folder = PlanBranch(where), where.plan_file.parent.relative_to(checkout.top)
    prefix = f"{literal_pattern(folder.as_posix())}/" if folder.parts else ""
    names = own_files(where.plan_file) if branch.brief_path else own_files(where.plan_file)[:1]
    paths = git(checkout.top, "ls-files", "-z", "--", *(f":(glob){prefix}{name}" for name in names))
    head = branch.commit_of("HEAD")
    removal = _commit_removal(checkout, paths, branch.name) if branch.has(head, branch.plan_path) else ""
    git(checkout.top, "update-index", "--force-remove", "-z", "--stdin", stdin=paths)
    keep_ignored(where)
    if is_live:
        remember(where)
        if not branch.merged():
            files = {branch.plan_path: where.plan_file, branch.brief_path: where.brief_file}
            contents = {path: file.read_bytes() for path, file in files.items() if path and file.is_file()}
            # Clones that each untrack the plan find their common version by this.
            trailer = f"\nTracked-until: {head}\n" if removal else ""
            branch.mark_merged(branch.commit(contents, [], f"Move the plan to its own branch\n{trailer}"))
        mark_on_branch(where)
    live_file(where, is_locked=True)
    return removal


def _commit_removal(checkout: Checkout, paths: bytes, branch: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}  # so that what the person has staged stays out
        git(checkout.top, "read-tree", "HEAD", env=env)
        git(checkout.top, "update-index", "--force-remove", "-z", "--stdin", stdin=paths, env=env)
        message = f"Stop tracking the plan\n\n`agentpm push` and `agentpm pull` carry it, on the branch {branch}."
        git(checkout.top, "commit", "--quiet", "--message", message, env=env, seconds=_COMMIT_SECONDS)
    return ask_git(checkout.top, "rev-parse", "--short", "HEAD")
