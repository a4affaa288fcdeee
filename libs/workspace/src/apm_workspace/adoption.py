"""Tells when a clone should take the plan on the branch as its own, with nobody asking for that."""

from contextlib import suppress
from functools import lru_cache

from apm_errors import ApmError
from apm_workspace.git import Checkout, ask_git, run_git
from apm_workspace.layout import LAST_WRITTEN, PlanLocation
from apm_workspace.plan_branch import PlanBranch


def tip_to_adopt(where: PlanLocation) -> str:
    """Give the commit, in a clone that has no plan yet or only a copy that the branch has taken over from."""
    if where.repository is None:
        return ""
    try:
        found = where.plan_file.stat()
    except (FileNotFoundError, NotADirectoryError):
        return _for_a_missing_plan(where)
    except OSError:
        return ""
    return _for_an_old_copy(where, (found.st_ino, found.st_ctime_ns))


def _for_a_missing_plan(where: PlanLocation) -> str:
    assert where.repository
    branch, checkout = PlanBranch(where), where.repository.checkout
    if not (tip := _known_tip(where, branch)) or where.repository.is_tracked:
        return ""
    # Unless a teammate's commit has just stopped tracking it, a plan that was here is for undo to bring back.
    had_its_own = (where.state_dir / LAST_WRITTEN).exists() and not (checkout and _last_change(checkout, branch))
    return "" if had_its_own else tip


@lru_cache(maxsize=64)
def _for_an_old_copy(where: PlanLocation, _stamp: object) -> str:
    assert where.repository
    branch, checkout = PlanBranch(where), where.repository.checkout
    if checkout is None or not where.repository.is_tracked or branch.merged():
        return ""
    if not (tip := _known_tip(where, branch)) or not (ends := branch.tracked_until(tip)):
        return ""
    if run_git(checkout.top, "--no-optional-locks", "status", "--porcelain", "--", f":(literal){branch.plan_path}"):
        return ""
    if any(branch.contains(end, _last_change(checkout, branch)) for end in ends):
        return tip
    # Another branch here has followed the move, so this one was left behind.
    options = (f"--contains={end}" for end in ends)
    later = ask_git(checkout.top, "for-each-ref", "--format=%(objectname)", *options, "refs/heads").split()
    return tip if any(not branch.has(commit, branch.plan_path) for commit in later) else ""


def _last_change(checkout: Checkout, branch: PlanBranch) -> str:
    return ask_git(checkout.top, "rev-list", "-1", "HEAD", "--", f":(literal){branch.plan_path}")


def _known_tip(where: PlanLocation, branch: PlanBranch) -> str:
    try:
        remote = branch.remote()
    except ApmError:
        remote = ""
    local, fetched = branch.local_tip(), branch.fetched_tip(remote)
    if remote and not (local or fetched or where.plan_file.exists() or branch.fetches_all_branches(remote)):
        fetched = _fetched_once(where, remote)
    tip = fetched if fetched and branch.contains(fetched, local) else local
    return tip if branch.has(tip, branch.plan_path) else ""


@lru_cache(maxsize=64)
def _fetched_once(where: PlanLocation, remote: str) -> str:
    with suppress(ApmError):  # offline. A plan started meanwhile merges with the branch's later.
        return PlanBranch(where).fetch(remote, unasked=True)
    return ""
