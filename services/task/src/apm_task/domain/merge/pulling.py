"""Takes the plan's branch into the live plan. Unlike git's merge, this leaves nothing for a person to settle first."""

from msgspec import Struct
from msgspec.structs import replace

from apm_task.domain.merge.conflicts import Conflict, Words, clash_in_words, in_full
from apm_task.domain.merge.numbering import Numbering
from apm_task.domain.merge.outcome import Outcome
from apm_task.domain.merge.plans import ThreeSides
from apm_task.domain.merge.sides import Version
from apm_task.domain.merge.three_way import Clash
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import CLOSED, Claim, Ending, Note, NoteKind, Status, new_uid, nodes_of
from apm_task.domain.work import claims
from apm_task.domain.work.lifecycle import USUAL_LEASE_SECONDS
from apm_task.domain.work.parking import parked_by
from apm_text import timestamp

_AUTHOR = "agentpm pull"
_TASK_KEPT = "The task was kept."
_OURS_KEPT = "Ours was kept."


class Pulled(Struct, frozen=True):
    added: int
    changed: int
    removed: int
    conflicts: list[Conflict]
    new_ids: dict[str, str]  # of our tasks and requirements


def pull(plan: Plan, base: Version, published: Version, now: float) -> Pulled:
    """Our values win a clash, but the published ids stay, since other clones work by them."""
    overtaken = _yield_to_finished_work(plan, base, published)
    merge = ThreeSides(base, published, Version(list(plan.tasks), plan.header, plan.counters))
    theirs, ours = merge.first, merge.second
    outcome = Outcome(merge.was, theirs, ours, ours, keeps_work=True)
    numbering = Numbering(merge.was, theirs, ours, [outcome])
    clashes: list[Clash] = []
    plan.header = merge.header(ours, clashes, keeps_work=True)
    plan.replace_tasks([same if (same := plan.by_uid(task.uid)) == task else task for task in numbering.tasks(outcome)])
    plan.counters = plan.counters.at_least(merge.counters(numbering))

    ids = numbering.ids(outcome)
    words = Words(ours, theirs, ids)
    # Requirements have no notes, so a clash goes to the first task that serves one, or else to the first of all.
    citing = {f"requirement {name}": task.uid for task in [*plan.tasks][::-1] for name in task.requirements}
    first = next((task.uid for task in plan.tasks), "")
    found = [
        *(
            (uid, Conflict("claim", f"Task {ids[uid]} is {status} in another clone, so the claim here has ended."), "")
            for uid, status in overtaken.items()
        ),
        *((citing.get(each.subject, first), *_settled(clash_in_words(each), each)) for each in clashes),
        *((each.subject, *_settled(words.clash(each), each)) for each in outcome.clashes),
        *(
            (each.uids[0], _saying(words.trouble(each), _TASK_KEPT if each.remover else _OURS_KEPT), "")
            for each in dict.fromkeys(outcome.troubles)
        ),
    ]
    for uid, conflict, their_value in found:
        _note(plan, uid, conflict.message + their_value, now)
    _follow_claims(plan, now)
    edits = plan.delta().edits
    added, removed = (sum(edit[side] is None for edit in edits) for side in (0, 1))
    conflicts = list(dict.fromkeys(conflict for _, conflict, _ in found))
    return Pulled(added, len(edits) - added - removed, removed, conflicts, merge.new_ids(ids))


def _yield_to_finished_work(plan: Plan, base: Version, published: Version) -> dict[str, Status]:
    """Neither a claim nor a parking decides a task's status. If one won the clash, its end would reopen their work."""
    was = {node.uid: node.status for node in nodes_of(base.tasks)}
    finished = {
        node.uid: node.status
        for node in nodes_of(published.tasks)
        if node.status in (*CLOSED, Status.REVIEW) and node.status is not was.get(node.uid)
        if (ours := plan.by_uid(node.uid))
        and (ours.open_attempt or (ours.status is Status.DEFERRED and parked_by(ours)))
    }
    claimed = {uid: status for uid, status in finished.items() if plan.get(uid).open_attempt}
    for uid, status in finished.items():
        plan.put(replace(claims.end(plan, plan.get(uid), "", Ending.TAKEN), status=status))
    return claimed


def _follow_claims(plan: Plan, now: float) -> None:
    """Give work that another clone's agent has begun a lease here too, so that no agent here begins it again."""
    edits = plan.delta().edits
    before = {node.uid: node for node in nodes_of(edit.before for edit in edits)}
    after = {node.uid: node for node in nodes_of(edit.after for edit in edits)}
    for uid in before | after:
        task = after.get(uid)
        claim, attempt = plan.claims.get(uid), task.open_attempt if task else None
        is_ours = claim and not claim.id.startswith(claims.ELSEWHERE)
        if is_ours and task and plan.claim_on(task):
            continue
        if attempt is None:
            plan.set_claim(uid, None)
        elif before.get(uid) != task and (claim or uid not in before or before[uid].open_attempt != attempt):
            agent = f"{attempt.agent} (in another clone)"
            plan.set_claim(
                uid, Claim(claims.ELSEWHERE + new_uid(), agent, now + USUAL_LEASE_SECONDS, USUAL_LEASE_SECONDS)
            )


def _settled(conflict: Conflict, clash: Clash) -> tuple[Conflict, str]:
    if clash.field == "existence":
        return _saying(conflict, "It was kept."), ""
    return _saying(conflict, _OURS_KEPT), f" Theirs, in full:\n\n{in_full(clash.theirs)}"


def _saying(conflict: Conflict, result: str) -> Conflict:
    return conflict._replace(message=f"{conflict.message} {result}")


def _note(plan: Plan, uid: str, text: str, now: float) -> None:
    if (task := plan.by_uid(uid)) and not any(note.text == text for note in task.notes):
        note = Note(str(NoteKind.NOTE), timestamp(now), _AUTHOR, text)
        plan.put(replace(task, notes=(*task.notes, note)))
