"""Work in review is done once it lands. No daemon watches git, so each local call looks before it reads the plan."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from apm_contracts.task.v1 import landing_service_pb2 as pb
from apm_errors import ApmError, listing
from apm_gateway.toolkit.call import Call
from apm_workspace.git import Checkout

if TYPE_CHECKING:
    from apm_workspace.landing.repository import Repository

T = TypeVar("T")


async def look_first(call: Call, *, can_wait: bool) -> None:
    """With `can_wait`, the look is made only if the task service refuses the call's first request for want of it."""
    look = partial(notice_landings, record=not call.values.get("dryRun"))
    if can_wait and not call.gateway.saw_unlanded:
        with suppress(ApmError, OSError):
            call.due_look = None if call.project.is_remote else look
    else:
        await look(call)


async def notice_landings(call: Call, *, record: bool = True) -> None:
    """Record what has landed, and set `call.at_hand`. It never fails: the call itself reports what is wrong."""
    with suppress(ApmError, OSError):
        if (checkout := call.project.work_tree()) is None:
            return
        # The socket would be half the cost of this look.
        listed = await call.rpc(pb.ListUnlandedResponse, direct=True)(pb.ListUnlandedRequest(plan=call.plan))
        call.gateway.saw_unlanded = bool(listed.work)
        if not listed.work:
            return
        landings, call.at_hand = await _ask_git(checkout, lambda repository: _look(repository, listed.work))
        if landings and record:
            await _record(call, landings)


async def _record(call: Call, landings: Sequence[pb.Landing]) -> None:
    try:
        await call.rpc(pb.RecordLandingsResponse)(pb.RecordLandingsRequest(plan=call.plan, landings=landings))
    except ApmError as error:  # such as in a sandbox that forbids writes
        branches = listing(dict.fromkeys(each.target for each in landings), 3)
        message = f"Work that is shown as in review has landed on {branches}, but that can't be saved from here"
        call.warn("LANDING_NOT_SAVED", f"{message} ({error.code}). The next call that can write will save it.")


def _look(repository: "Repository", waiting: Sequence[pb.UnlandedWork]) -> tuple[list[pb.Landing], list[str]]:
    from apm_workspace.landing.repository import Work

    works = [Work(each.commit, each.branch, each.target) for each in waiting]
    landed = repository.landed(works)
    landings = [
        pb.Landing(id=each.uid, commit=each.commit, target=found.target, landed_commit=found.commit)
        for each, work in zip(waiting, works, strict=True)
        if (found := landed.get(work))
    ]
    needed = (work for each, work in zip(waiting, works, strict=True) if each.needed)
    return landings, [work.commit for work in needed if work in landed or repository.has(work.commit, work.branch)]


async def landing_fields(call: Call, commit: str) -> dict[str, Any]:
    """Give what a completion's request says of where this commit is."""
    checkout = call.project.work_tree()
    if checkout is None or not checkout.is_linked or not commit:
        return {}
    if due_look := call.due_look:  # for `call.at_hand`
        call.due_look = None
        await due_look(call)

    def look(repository: "Repository") -> dict[str, Any]:
        repository.check_target()
        if repository.is_on_target(commit):
            return {}
        at_hand = [*call.at_hand, commit] if repository.has(commit) else call.at_hand
        return {"unlanded": True, "target": repository.target(), "at_hand": at_hand}

    return await _ask_git(checkout, look)


async def unlanded_head(call: Call) -> pb.UnlandedWork | None:
    """Describe what a linked worktree has that its target has not."""
    tree = call.project.work_tree()
    if not (tree and tree.is_linked and (checkout := await call.project.checkout())):
        return None
    if not (found := await landing_fields(call, checkout.commit)):
        return None
    return pb.UnlandedWork(commit=checkout.commit, branch=checkout.branch, target=found["target"])


async def lacking_work(
    call: Call, reported: Mapping[str, str], landed: Mapping[str, str]
) -> tuple[list[tuple[str, str]], str]:
    """Give the tasks whose work this checkout lacks, each with a commit to merge, and the target if it has them all."""
    if not reported or (checkout := call.project.work_tree()) is None:
        return [], ""

    def look(repository: "Repository") -> tuple[list[tuple[str, str]], str]:
        lacking = [
            (name, landed.get(name, commit))
            for name, commit in sorted(reported.items())
            if not (repository.has(landed.get(name, "")) or repository.has(commit))
        ]
        is_behind = lacking and all(repository.is_on_target(commit) for _, commit in lacking)
        return lacking, repository.target() if is_behind else ""

    return await _ask_git(checkout, look)


async def _ask_git(checkout: Checkout, question: Callable[["Repository"], T]) -> T:
    from apm_workspace.landing.repository import repository_of  # most commands never need it

    def ask() -> T:
        with repository_of(checkout) as repository:
            return question(repository)

    return await asyncio.to_thread(ask)
