"""Reading and writing a plan as one unit of work, which every use case goes through."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from apm_errors import ApmError, Code, Notice, listing
from apm_task.application.ports import Commit, OpenPlan, OvertakenError, PlanRef, PlanStore
from apm_task.application.receipts import decode_outcome, encode_outcome
from apm_task.domain.history.entries import Entry, Owner, entry_for
from apm_task.domain.plan.damage import damage_notices
from apm_task.domain.plan.delta import Delta
from apm_task.domain.plan.limits import check_task_count
from apm_task.domain.plan.old_work import mark_work
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import nodes_of
from apm_task.domain.work.subtasks import keep_in_step
from apm_task.domain.work.updates import BRIEF, FULL, Unheard, Update

T = TypeVar("T")

_ATTEMPTS = 5
# These bring work that was done earlier or elsewhere, so it must not be marked as done to today's requirements.
_BRING_BACK_WORK = ("undo", "pull", "import")
# These take statuses from another version of the plan, which may lack a subtask, so they close no subtasks.
_COPYING = ("import", "pull")


class RefusalError(ApmError):
    """A failure that saves what the use case has changed so far. Any other saves nothing."""


class PlanInfo(NamedTuple):
    location: str
    revision: str
    notices: list[Notice]
    updates: tuple[Update, ...] = ()


class Write(Struct, frozen=True):
    """Who asks for a write, and how."""

    ref: PlanRef
    action: str
    actor: str = ""
    request_id: str = ""
    owner: Owner | None = None
    dry_run: bool = False
    skip_task_files: bool = False
    create_plan: bool = False
    claim_id: str = ""  # whose holder is told what others have changed


class UnitOfWork(Struct):
    """What a use case works with. It may say more about the write than the request could."""

    stored: OpenPlan
    now: float
    actor: str
    notices: list[Notice]
    owner: Owner | None = None
    undoes: int = 0
    accepts: tuple[int, ...] = ()
    unheard: Unheard | None = None
    updates: tuple[Update, ...] = ()

    @property
    def plan(self) -> Plan:
        return self.stored.plan

    def signed(self, name: str) -> str:
        """An agent chooses its own name, so that must not hide the token's."""
        token = self.owner.token if self.owner else ""
        return f"{token} ({name})" if token and not name.startswith(f"{token} (") else name


class Answer(Struct, Generic[T], frozen=True):
    value: T
    info: PlanInfo
    change_id: int = 0


class Plans:
    """Its methods block. The functions that they take must not let the mutable `Plan` escape."""

    def __init__(self, store: PlanStore, clock: Callable[[], float] = time.time) -> None:
        self._store = store
        self._clock = clock

    def read(self, ref: PlanRef, look: Callable[[UnitOfWork], T], *, missing_ok: bool = False) -> Answer[T]:
        with self._store.reading(ref, missing_ok=missing_ok) as stored:
            unit = UnitOfWork(stored, self._clock(), "", [])
            return Answer(_run(look, unit), _info(unit))

    def write(self, request: Write, edit: Callable[[UnitOfWork], T], outcome: type[T]) -> Answer[T]:
        """Run an edit and commit it, or answer a repeated request as before. `outcome` is a type that msgspec reads."""
        # A preview takes no lock, so it leaves no trace in a project that has no plan yet.
        if request.dry_run:
            return self._preview(request, edit)
        for _ in range(_ATTEMPTS):
            with suppress(OvertakenError):
                return self._attempt(request, edit, outcome)
        raise ApmError(Code.BUSY, "Something outside AgentPM keeps rewriting the plan. Nothing was changed; try again.")

    def _attempt(self, request: Write, edit: Callable[[UnitOfWork], T], outcome: type[T]) -> Answer[T]:
        with self._store.writing(request.ref, missing_ok=request.create_plan) as stored:
            unit = UnitOfWork(stored, self._clock(), request.actor, [], request.owner)
            if request.request_id and (receipt := stored.receipt(request.request_id)):
                value, unit.notices, unit.updates = decode_outcome(unit.plan, receipt.outcome, outcome)
                return Answer(value, _info(unit), receipt.change_id)
            unit.unheard = Unheard(unit.plan, request.claim_id) if request.claim_id else None
            try:
                value = _run(edit, unit)
            except RefusalError as refusal:
                if commit := _commit_for(unit, request, refusal):
                    stored.commit(commit)
                raise
            keep_in_step(unit.plan, closing=not (unit.undoes or request.action in _COPYING))
            check_task_count(unit.plan.size)
            if unit.unheard is not None:
                unit.updates = unit.unheard.tell(BRIEF if request.action == "note" else FULL)
            if request.action not in _BRING_BACK_WORK:
                mark_work(unit.plan)
            commit = _commit_for(unit, request, value)
            change_id = stored.commit(commit) if commit else 0
            return Answer(value, _info(unit), change_id)

    def _preview(self, request: Write, edit: Callable[[UnitOfWork], T]) -> Answer[T]:
        with self._store.reading(request.ref, missing_ok=request.create_plan) as stored:
            unit = UnitOfWork(stored, self._clock(), request.actor, [], request.owner)
            try:
                value = _run(edit, unit)
                check_task_count(unit.plan.size)
                return Answer(value, _info(unit))
            finally:
                unit.plan.rollback()


def _run(use_case: Callable[[UnitOfWork], T], unit: UnitOfWork) -> T:
    try:
        return use_case(unit)
    except ApmError as error:
        # A rewind may be the real reason why a task or a claim is not there.
        if isinstance(error, RefusalError) or not (notices := unit.stored.notices()):
            raise
        raise error.with_warnings(notices) from None


def _info(unit: UnitOfWork) -> PlanInfo:
    stored = unit.stored
    notices = [*stored.notices(), *unit.notices, *damage_notices(stored.plan)]
    return PlanInfo(stored.location, stored.revision, notices, unit.updates)


def _commit_for(unit: UnitOfWork, request: Write, value: object) -> Commit | None:
    delta = unit.plan.delta()
    is_history = unit.undoes or unit.accepts or not _only_renews(delta)
    if is_history or unit.unheard:
        entry = _entry(unit, delta, request) if is_history else None
        remembered = encode_outcome(unit.plan, value, unit.notices, unit.updates)
        return Commit(delta, entry, request.request_id, remembered, request.skip_task_files)
    # A renewal that tells no news is harmless to repeat, so it needs no receipt.
    return Commit(delta, None, "", b"") if delta.claims else None


def _entry(unit: UnitOfWork, delta: Delta, request: Write) -> Entry:
    reclaimed = map(unit.plan.by_uid, delta.claims.keys() - {edit.task.uid for edit in delta.edits})
    ids = [task.id for task in reclaimed if task]
    actor = unit.signed(unit.actor)
    entry = entry_for(delta, at=unit.now, actor=actor, action=request.action, undoes=unit.undoes, reclaimed=ids)
    summary = f"accepted rewind {listing(map(str, unit.accepts), 10)}" if unit.accepts else entry.summary
    return replace(entry, summary=summary, accepts=unit.accepts, owner=_owner(unit, delta, request))


def _owner(unit: UnitOfWork, delta: Delta, request: Write) -> Owner | None:
    """Tell a person's changes from those of an agent that works in their terminal."""
    if not ((owner := request.owner) and owner.person):
        return owner
    if unit.actor != request.actor:
        return replace(owner, person=unit.actor)
    standing = [
        held for node in nodes_of(each.task for each in delta.edits) if (held := unit.plan.claims.get(node.uid))
    ]
    for held in (*standing, *(before for before, _ in delta.claims.values())):
        if held and held.id == request.claim_id:
            return replace(owner, person=held.agent)
    agents = (held.agent for held in standing if held.origin and held.origin.user == owner.person != held.agent)
    return replace(owner, or_agent=next(agents, ""))


def _only_renews(delta: Delta) -> bool:
    return not delta.changes_plan and all(old and new and old.id == new.id for old, new in delta.claims.values())
