"""What has changed about a claimed task since its holder last heard.

A lease keeps a digest of each fact that the holder knows. Comparing those with the plan finds every change, whether it
was made through AgentPM, by a merge, or in an editor.
"""

from collections.abc import Callable, Iterator
from functools import partial
from hashlib import blake2b
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from apm_task.domain.plan.documents import guidance_for
from apm_task.domain.plan.field import Kind
from apm_task.domain.plan.guidance import Guidance, GuidanceKind
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import FINISHED, SHOWN_FIELDS, Claim, Note, NoteKind, Requirement, Task
from apm_text import quote_block, quote_id, quote_inline, shorten

# The bytes of JSON that a reply's updates may take. BRIEF is for a note, and keeps its whole reply under 800.
BRIEF, FULL = 480, 16_000

_TEXTS = [field for field in SHOWN_FIELDS if field.kind in (Kind.LINE, Kind.TEXT)]
_DIGITS = 8
# A lease is saved on every note, so it holds digests of only the latest. It has spares, since an undo removes notes.
_NOTES_COMPARED, _NOTES_KNOWN = 30, 40
_LEAST_SHOWN = 150
_ROOM_FOR_MORE = 95


class Update(Struct, frozen=True):
    kind: str
    id: str  # of the task or requirement that it is about
    text: str  # Markdown, in which all that comes from the plan is quoted


class _News(NamedTuple):
    kind: str
    id: str
    line: str
    said: str = ""

    def update(self, keep: int | None = None) -> Update:
        said = self.said[:keep] + ("…" if keep is not None else "")
        return Update(
            self.kind, shorten(self.id, 64), f"{self.line}:\n{quote_block(said)}" if said.strip() else self.line
        )


_Facts = dict[str, Callable[[], _News] | None]  # by digest, with how to tell a holder who lacks it


def knowing_all(plan: Plan, task: Task, claim: Claim) -> Claim:
    return replace(claim, heard="".join(_facts(plan, task)))


class Unheard:
    """What a claim's holder lacks when its call begins. What changes during the call is its own doing."""

    def __init__(self, plan: Plan, claim_id: str) -> None:
        self._plan, self._claim_id = plan, claim_id
        self._uid = next((uid for uid, claim in plan.claims.items() if claim.id == claim_id), "")
        self._news: dict[str, _News] = {}
        # A lease from AgentPM 0.1.0 has no digests, and its holder is told nothing rather than everything.
        if (task := plan.by_uid(self._uid)) and (heard := plan.claims[self._uid].heard):
            known = {heard[start : start + _DIGITS] for start in range(0, len(heard), _DIGITS)}
            self._news = {key: tell() for key, tell in _facts(plan, task).items() if tell and key not in known}

    def __bool__(self) -> bool:
        return bool(self._news)

    def tell(self, room: int) -> tuple[Update, ...]:
        """Give the news in at most `room` bytes of JSON. What a brief reply could not hold whole stays unheard."""
        updates, left = _fitted(self._news, room)
        task, claim = self._plan.by_uid(self._uid), self._plan.claims.get(self._uid)
        if task and claim and claim.id == self._claim_id:
            heard = (key for key in _facts(self._plan, task) if room > BRIEF or key not in left)
            self._plan.set_claim(self._uid, replace(claim, heard="".join(heard)))
        return updates


def _fitted(news: dict[str, _News], room: int) -> tuple[tuple[Update, ...], list[str]]:
    sizes = {digest: _size(each.update()) if len(each.said) < room else room + 1 for digest, each in news.items()}
    if sum(sizes.values()) <= room:
        return tuple(each.update() for each in news.values()), []
    way = "Renew the claim to read them" if room <= BRIEF else "The task itself has the rest"
    room -= _ROOM_FOR_MORE
    shown: dict[str, Update] = {}
    for digest in sorted(news, key=sizes.__getitem__):
        if sizes[digest] <= room:
            shown[digest] = news[digest].update()
            room -= sizes[digest]
    left = [digest for digest in news if digest not in shown]
    for served, digest in enumerate(left):
        share = min(max(room // (len(left) - served), _LEAST_SHOWN), room)
        if cut := _cut(news[digest], share):
            shown[digest] = cut
            room -= _size(cut)
    more = Update("more", "", f"{len(left):,} cut or left out. {way}")
    return (*(shown[digest] for digest in news if digest in shown), more), left


def _cut(news: _News, room: int) -> Update | None:
    keep = room
    while keep >= 0 and (over := _size(update := news.update(keep)) - room) > 0:
        keep -= max(over // 6, 1)  # no character takes more than 6 bytes of JSON
    return update if keep >= 0 else None


def _size(update: Update) -> int:
    return len(msgspec.json.encode(update)) + 1


def _facts(plan: Plan, task: Task) -> _Facts:
    return {_digest(*fact): describe for fact, describe in _stated(plan, task)}


def _digest(*fact: object) -> str:
    return blake2b(msgspec.msgpack.encode(fact), digest_size=_DIGITS // 2).hexdigest()


def _stated(plan: Plan, task: Task) -> Iterator[tuple[tuple[object, ...], Callable[[], _News] | None]]:
    """Give each fact, in a form that renumbering leaves alone."""
    parent = plan.parent(task)
    family = (task, parent) if parent else task.with_subtasks()
    for field in _TEXTS:
        text = getattr(task, field.name)
        yield (field.name, text), partial(_edited, task, field.label, text)
    for relative in family[1:]:
        texts = [getattr(relative, field.name) for field in _TEXTS]
        yield (relative.uid, texts), partial(_relative, relative, texts)
    yield from _departures(plan, task)
    if cited := {name for node in family for name in node.requirements}:
        for each in plan.header.requirements:
            if each.id in cited:
                yield ("requirement", each.title, each.statement, each.retired), partial(_requirement, each)
    for needed in dict.fromkeys(name for node in family for name in node.dependencies):
        if (prerequisite := plan.by_id(needed)) and plan.top(prerequisite).uid != task.uid:
            top = plan.top(prerequisite)
            is_finished = not {prerequisite.status, top.status}.isdisjoint(FINISHED)
            reports = (each for each in reversed(prerequisite.notes) if each.kind == NoteKind.COMPLETION)
            report = next(reports, None) if is_finished else None
            fact = (prerequisite.uid, is_finished, report and report.text)
            yield fact, partial(_prerequisite, prerequisite, report, is_finished=is_finished)
    for node, key in ((each, key) for each in family if each.plane for key in each.plane.blocked_by):
        yield ("blocker", node.uid, key), partial(_News, "prerequisite", node.id, "Now blocked in Plane by", key)
    for said in guidance_for(plan, task):
        if said.kind != GuidanceKind.QUESTION:
            yield (said.kind, said.question, said.text), partial(_rule, said)
    notes = [(node, note) for node in family for note in node.notes[-_NOTES_KNOWN:]]
    notes = sorted(notes, key=lambda each: each[1].at)[-_NOTES_KNOWN:]
    for position, (node, note) in enumerate(notes):
        is_compared = len(notes) - position <= _NOTES_COMPARED
        yield (note.at, note.author, note.text), partial(_note, node, note) if is_compared else None


def _departures(plan: Plan, task: Task) -> Iterator[tuple[tuple[object, ...], Callable[[], _News]]]:
    claim = plan.claims.get(task.uid)
    for name, uid in claim.subtasks if claim else ():
        if (now := plan.by_uid(uid)) is None or plan.top(now).uid != task.uid:
            yield ("gone", uid), partial(_gone, name, now)


def _edited(task: Task, label: str, text: str) -> _News:
    return _News("edit", task.id, f"{label}, as edited" if text.strip() else f"{label} was emptied", text)


def _relative(task: Task, texts: list[str]) -> _News:
    line = "Subtask, added or edited" if "." in task.id else "Parent task, as edited"
    return _News("edit", task.id, line, "\n".join(filter(None, texts)))


def _gone(name: str, now: Task | None) -> _News:
    fate = f"is now {quote_id(shorten(now.id, 64))}" if now else "was removed"
    return _News("edit", name, f"This subtask {fate}, and your claim no longer covers it")


def _requirement(requirement: Requirement) -> _News:
    line = "Requirement no longer wanted" if requirement.retired else "Requirement, as it now is"
    text = requirement.statement
    said = text if requirement.title in text else f"{requirement.title}\n{text}"
    return _News("requirement", requirement.id, line, said)


def _prerequisite(task: Task, report: Note | None, *, is_finished: bool) -> _News:
    name = f"Prerequisite {quote_id(shorten(task.id, 64))}"
    if is_finished:
        return _News("prerequisite", task.id, f"{name} has been finished", report.text if report else "")
    last = task.notes[-1] if task.notes else None
    reason = last.text if last and last.kind != NoteKind.COMPLETION else ""
    return _News("prerequisite", task.id, f"{name} was reopened or added, and is {task.status}", reason)


def _rule(rule: Guidance) -> _News:
    kind = rule.kind if rule.kind in tuple(GuidanceKind) else GuidanceKind.RULE
    return _News("rule", rule.id, f"New {kind} for every task", f"{rule.question}\n{rule.text}".strip())


def _note(task: Task, note: Note) -> _News:
    kind = note.kind if note.kind in tuple(NoteKind) else NoteKind.NOTE
    return _News("note", task.id, f"{kind.capitalize()} by {quote_inline(shorten(note.author, 60))}", note.text)
