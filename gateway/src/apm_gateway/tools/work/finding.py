"""Where the work that an agent reports is."""

import asyncio
import shutil
from typing import Any

from msgspec import Struct, field

from apm_errors import again, invalid
from apm_gateway.toolkit.call import Call
from apm_text import shorten
from apm_workspace.git import Checkout
from apm_workspace.worktrees import commit_named, has_commit, linked_worktrees, uncommitted


class Work(Struct, frozen=True):
    fields: dict[str, Any]  # of the request
    tree: Checkout | None = None
    checkout_id: str = ""
    head: str = ""
    changes: list[str] = field(default_factory=list)


async def find_work(call: Call, named: str, *, is_checked: bool) -> Work:
    tree, checkout = call.project.work_tree(), await call.project.checkout()
    if not (tree and checkout and shutil.which("git")):
        return Work({"commit": await call.project.commit_hash(named)})
    commit = checkout.commit
    if named:
        commit = await asyncio.to_thread(_commit_meant, tree, named, commit, is_checked=is_checked)
    changes = await changes_in(call, tree) if tree.is_linked or is_checked else []
    fields = {"commit": commit, "checkout": checkout, "uncommitted": changes[:1000] if tree.is_linked else []}
    fields["commit_assumed"] = not (named or tree.is_linked)
    return Work(fields, tree, checkout.id, checkout.commit, changes)


async def changes_in(call: Call, tree: Checkout, *, untracked: bool = True) -> list[str]:
    plans = [call.project.root / call.plan.plan] if call.plan.plan else []
    return await asyncio.to_thread(uncommitted, tree, but=plans, untracked=untracked)


def _commit_meant(tree: Checkout, named: str, head: str, *, is_checked: bool) -> str:
    shown = repr(shorten(named, 80))
    if not (commit := commit_named(tree, named)):
        raise invalid("commit", f"{shown} does not exist in this repository.", again("record HEAD", commit=None))
    if commit == head or has_commit(tree, commit):
        return head if tree.is_linked else commit  # all that the worktree has must land, and that is what is checked
    homes = [each.top for each in linked_worktrees(tree) if each.head()[0] == commit]
    if homes or is_checked or tree.is_linked:
        ways = [again("complete it where the work is", projectRoot=str(home)) for home in homes[:1]]
        where = f"It is in the worktree {homes[0]}." if homes else "Check it out or merge it first."
        raise invalid("commit", f"{shown} is not in this checkout, {tree.top}. {where}", *ways)
    return commit
