"""`agentpm push`, `pull` and `untrack`, which carry the live plan to and from its git branch."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from apm_contracts.common.v1.common_pb2 import Document
from apm_contracts.task.v1 import transfer_service_pb2 as pb
from apm_errors import ApmError, Code
from apm_gateway.cli.commands.whole_plans import exported
from apm_gateway.cli.runtime.verbs import command
from apm_gateway.setup.variables import is_on_a_server
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, success
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.pieces import in_pieces
from apm_text import counted
from apm_workspace import live_plan
from apm_workspace.files import write_atomically
from apm_workspace.layout import PlanLocation, locate
from apm_workspace.locking import locked
from apm_workspace.plan_branch import PlanBranch
from apm_workspace.untracking import untrack

REMOTE = params.text("remote", "The git remote. By default, origin or the only one")

_PUSH_ATTEMPTS = 10
_BRANCH_LOCK_SECONDS = 120


def _location(call: Call) -> PlanLocation:
    if is_on_a_server():
        raise ApmError(Code.INVALID_ARGUMENT, "The plan is on a server that every clone shares. Git has no part in it.")
    return locate(call.plan.root, call.plan.plan)


@dataclass
class _Exchange:
    """One push or pull, and what it took in."""

    call: Call
    where: PlanLocation
    branch: PlanBranch
    remote: str
    counts: dict[str, int] = field(default_factory=lambda: {"added": 0, "changed": 0, "removed": 0})
    conflicts: list[Reply] = field(default_factory=list)
    new_ids: dict[str, str] = field(default_factory=dict)

    @property
    def target(self) -> str:
        return f"{self.remote}/{self.branch.name}" if self.remote else self.branch.name

    async def take_in_all(self) -> str:
        """Merge whatever the live plan lacks, and give the published tip."""
        tip = self.branch.fetch(self.remote) if self.remote else self.branch.local_tip()
        for commit in (self.branch.local_tip(), tip):
            if commit and not ((merged := self.branch.merged()) and self.branch.contains(merged, commit)):
                await self._take_in(commit)
        return tip

    async def _take_in(self, commit: str) -> None:
        branch, call = self.branch, replace(self.call, request_id=uuid.uuid4().hex)
        if not (theirs := branch.read(commit, branch.plan_path)):
            message = f"The branch {self.target} has no {branch.plan_path}. Revert the commit that removed it."
            raise ApmError(Code.PLAN_UNREADABLE, message)
        is_first = not self.where.plan_file.exists()
        base = branch.merge_base(commit, is_tracked=self._is_tracked_copy())
        files = [
            Document(name="base", content=branch.read(base, branch.plan_path)),
            Document(name="theirs", content=theirs),
        ]
        requests = (pb.PullPlanRequest(plan=call.plan, request_id=call.request_id, piece=it) for it in in_pieces(files))
        pulled = await call.rpc(pb.PullPlanResponse)(requests, timeout=600)
        if is_first and not pulled.added:  # the service found this very version on the branch, as any first call does
            pulled.added = (await exported(self.call))[1]["data"]["exported"]["tasks"]
        self.counts = {name: count + getattr(pulled, name) for name, count in self.counts.items()}
        self.conflicts += [{"kind": each.kind, "message": each.message} for each in pulled.conflicts]
        self.new_ids |= {each.old_id: each.new_id for each in pulled.id_changes}
        self._take_brief(base, commit)
        if not branch.contains(commit, merged := branch.merged()):
            commit = branch.commit(await self.files(), [commit, merged], f"Merge {self.target}\n")
        branch.mark_merged(commit)

    def _take_brief(self, base: str, commit: str) -> None:
        path, file = self.branch.brief_path, live_plan.live_brief(self.where)
        was, theirs = self.branch.read(base, path), self.branch.read(commit, path)
        ours = file.read_bytes() if file.is_file() else b""
        if theirs in (b"", ours) or (ours and theirs == was) or self._is_tracked_copy():
            return
        if ours in (b"", was):
            write_atomically(file, theirs)
            return
        message = f"Both changed the brief. Ours was kept, and `git show {commit[:12]}:{path}` prints theirs."
        self.conflicts.append({"kind": "brief", "message": message})

    def _is_tracked_copy(self) -> bool:
        assert self.where.repository
        return self.where.repository.is_tracked and not live_plan.aside_file(self.where).exists()

    async def files(self) -> dict[str, bytes]:
        self.call.warnings.clear()  # only those of the plan as it is now still hold
        content, _ = await exported(self.call)
        brief = live_plan.live_brief(self.where)
        has_brief = self.branch.brief_path and brief.is_file()
        return {self.branch.plan_path: content, **({self.branch.brief_path: brief.read_bytes()} if has_brief else {})}

    def differs(self, files: dict[str, bytes], commit: str) -> bool:
        return any(content != self.branch.read(commit, path) for path, content in files.items())

    def reply(self, message: str, **more: object) -> Reply:
        if self.branch.merged() and not self._is_tracked_copy() and not live_plan.aside_file(self.where).exists():
            live_plan.remember_brief(self.where)
            live_plan.mark_on_branch(self.where)
        data = {"branch": self.branch.name, "remote": self.remote or None, "pulled": self.counts, **more}
        data |= {"conflicts": self.conflicts, "idMap": self.new_ids}
        return {"success": True, "data": data, "message": message, "warnings": []}

    def news(self) -> str:
        return ", ".join(f"{counted(count, 'task')} {name}" for name, count in self.counts.items() if count)


@contextmanager
def _exchange(call: Call) -> Iterator[_Exchange]:
    branch = PlanBranch(where := _location(call))
    remote = branch.remote(call.get(REMOTE, ""))
    with locked(where, "branch.lock", _BRANCH_LOCK_SECONDS):
        yield _Exchange(call, where, branch, remote)


@command(Verb("pull remote", Section.MEND, "transfer.show_exchange"), optional=[REMOTE])
async def pull(call: Call) -> Reply:
    """Merge what other clones have pushed into the plan, by task and field.

    A field that both sides changed keeps your value, and theirs becomes a note on the task.

    Example: agentpm pull
    """
    with _exchange(call) as exchange:
        where, was_restored = exchange.where, False
        if not live_plan.live_file(where).exists():
            with locked(where), suppress(FileExistsError):
                live_plan.bring_home(where)
            was_restored = where.plan_file.exists()
        tip = await exchange.take_in_all()
        if not tip and not where.plan_file.exists():
            message = f"There is no plan here, and no branch {exchange.target}. Run `agentpm push` where the plan is."
            raise ApmError(Code.PLAN_NOT_FOUND, message)
        await exchange.files()  # for the plan's warnings
        if news := exchange.news():
            return exchange.reply(f"Pulled {exchange.target}: {news}.")
        state = f"It has all that is on {exchange.target}." if tip else f"There is no {exchange.target} to pull yet."
        return exchange.reply(f"The plan is {'back' if was_restored else 'unchanged'}. {state}")


@command(Verb("push remote", Section.MEND, "transfer.show_exchange"), optional=[REMOTE])
async def push(call: Call) -> Reply:
    """Send the plan to other clones, on the git branch agentpm/plan.

    It first merges what they have pushed. It never forces, and leaves your index and code alone.

    Example: agentpm push
    """
    with _exchange(call) as exchange:
        await _files_fit_to_publish(exchange)
        branch, refused = exchange.branch, None
        for _ in range(_PUSH_ATTEMPTS):
            tip = await exchange.take_in_all()
            if refused and tip == refused[0]:  # so it was not that someone else pushed first
                raise refused[1]
            files, commit = await _files_fit_to_publish(exchange), branch.merged()
            if exchange.differs(files, commit):
                commit = branch.commit(files, [commit] if commit else [], "Update the plan\n")
            try:
                if exchange.remote and commit != tip:
                    branch.push(exchange.remote, commit)
            except ApmError as error:
                refused = (tip, error)
                continue
            branch.mark_merged(commit)
            return exchange.reply(_pushed(exchange, is_new=commit != tip), pushed=commit != tip, commit=commit)
    raise ApmError(Code.BUSY, f"Others keep pushing to {exchange.target}. Try again.")


async def _files_fit_to_publish(exchange: _Exchange) -> dict[str, bytes]:
    files = await exchange.files()
    if rewound := [each for each in exchange.call.warnings if each.code == "PLAN_REWOUND"]:
        error = ApmError(Code.CONFLICT, "Nothing was pushed, since other clones would lose work too.")
        raise error.with_warnings(rewound)
    return files


def _pushed(exchange: _Exchange, *, is_new: bool) -> str:
    taken = f"Pulled {exchange.target}: {news}. " if (news := exchange.news()) else ""
    if not is_new:
        return f"{taken}There is nothing to push."
    if exchange.remote:
        return f"{taken}Pushed the plan to {exchange.target}."
    return f"{taken}Saved the plan on the branch {exchange.target}. This repository has no remote to send it to."


async def branch_state(call: Call) -> Reply | None:
    """Say what is left to push or pull, from what has been fetched. It is nothing for a plan that doesn't travel so."""
    if is_on_a_server() or (where := _location(call)).repository is None:
        return None
    branch = PlanBranch(where)
    try:
        exchange = _Exchange(call, where, branch, branch.remote())
    except ApmError:
        exchange = _Exchange(call, where, branch, "")
    merged = branch.merged()
    if not merged and (where.repository.is_tracked or not exchange.remote):
        return None
    tip = branch.fetched_tip(exchange.remote) if exchange.remote else branch.local_tip()
    to_push = not (tip and branch.contains(tip, merged)) or exchange.differs(await exchange.files(), merged)
    return {"name": exchange.target, "toPush": to_push, "toPull": not branch.contains(merged, tip)}


@command(Verb("untrack", Section.MEND))
async def move_to_branch(call: Call) -> Reply:
    """Move a plan that git tracks to its own branch, out of the way of your code.

    The file stays where it is. One commit removes it from the current branch.

    Example: agentpm untrack
    """
    branch = PlanBranch(where := _location(call))
    assert where.repository
    if not where.repository.is_tracked:
        message = f"Git does not track {branch.plan_path}, so there is nothing to do."
        return success({"branch": branch.name, "commit": None}, message)
    await exported(call)  # a plan that can't be read stays where git can restore it
    with locked(where):
        commit = untrack(where)
    committed = f" Commit {commit} records that." if commit else ""
    message = (
        f"Git no longer tracks {branch.plan_path}.{committed} The plan now travels on the branch {branch.name}: run "
        "`agentpm push` before you push this branch, so that other clones find it."
    )
    return success({"branch": branch.name, "commit": commit or None}, message)
