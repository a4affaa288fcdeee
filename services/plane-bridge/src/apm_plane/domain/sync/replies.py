"""What people's comments mean for a task: a note, the answer to its question, or the reason for sending it back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from apm_plane.domain.html_reading import read_html
from apm_plane.domain.model import NEVER, Comment, Item, stored_moment
from apm_plane.domain.sync.comments import question_comment_id
from apm_plane.domain.sync.tasks import FINISHED, PLANE, Note, Task
from apm_text import shorten, timestamp

MAX_COMMENTS = 50
_MAX_CHARACTERS = 20_000
_SIGNATURE = f" in {PLANE}"
_WITH_THE_MOVE = timedelta(minutes=10)


def has_unheard(task: Task, comments: Sequence[Comment]) -> bool:
    """Say whether any may be missing from its notes. Of the people whom they mention, only their authors are known."""
    known = {(note.at, note.text) for note in task.notes}
    names = {each.author.id: each.author.display_name for each in comments if each.author}
    return any((timestamp(each.created_at), _text(each, names)) not in known for each in comments[-MAX_COMMENTS:])


def _text(comment: Comment, names: Mapping[str, str]) -> str:
    return shorten(read_html(comment.html, names).text, _MAX_CHARACTERS)


def with_comments(task: Task, said: Sequence[Comment], everything: Sequence[Comment], names: Mapping[str, str]) -> Task:
    """Add those that members `said` and that the task lacks. The first after a question or a move back settles it."""
    known = {(note.at, note.text) for note in task.notes}
    times, seen_at = {at for at, _ in known}, task.link.seen_at if task.link else NEVER
    asked_at = _asked_at(task, everything)
    for comment in said[-MAX_COMMENTS:]:
        text = _text(comment, names)
        if not comment.author or not text.strip() or ((at := timestamp(comment.created_at)), text) in known:
            continue
        if at in times and comment.is_unchanged_since(seen_at):  # only someone whom it mentions has a new name
            continue
        kind, moved_at = "note", moved_back_at(task)
        if asked_at and comment.created_at > asked_at and task.questions:
            kind = "answer"
        elif moved_at and abs(comment.created_at - moved_at) < _WITH_THE_MOVE:
            kind = "reopening"
        task = task.with_note(Note(kind, at, names[comment.author.id] + _SIGNATURE, text))
        if kind == "reopening":
            task = task.offered_in_place()
        elif kind == "answer" and task.status == "deferred":
            task = replace(task, status="pending")
    return task


def moved_back_at(task: Task) -> datetime | None:
    """Give when a person moved finished work to a started state, if nothing has been said or done since."""
    if task.status != "in-progress" or task.is_claimed or not task.notes or (task.link and task.link.assigned_to):
        return None
    return stored_moment(task.notes[-1].at) if _is_move(task.notes[-1]) else None


def _is_move(note: Note) -> bool:
    return note.kind == "note" and note.is_from_plane and _SIGNATURE not in note.author


def _asked_at(task: Task, comments: Sequence[Comment]) -> datetime | None:
    """Nobody in Plane can answer a question that is not there yet."""
    if not task.link or not (questions := task.questions):
        return None
    external_id = question_comment_id(task.link.item_id, questions[-1])
    if posted := next((each for each in comments if each.external_id == external_id), None):
        return posted.created_at
    return None if task.unposted(questions[-1:]) else stored_moment(questions[-1].at)  # someone has deleted it


def reopened(was: Task, moved: Task, item: Item, state: str, is_saved: Callable[[Note], bool]) -> Task:
    """Give the reason, if a person has moved finished work back. In a started state, they may have taken it on."""
    if was.status not in FINISHED or moved.status not in ("pending", "in-progress"):
        return moved
    said = (it for it in reversed(was.notes) if it.kind == "completion" or (it.is_from_plane and not _is_move(it)))
    last = next(said, None)
    if last and last.kind == "note" and not is_saved(last):
        notes = (*(each for each in moved.notes if each is not last), replace(last, kind="reopening"))
        return replace(moved, status="pending", notes=notes)
    at = timestamp(item.updated_at)
    if last and last.kind == "note" and item.updated_at - (stored_moment(last.at) or item.updated_at) < _WITH_THE_MOVE:
        return replace(moved, status="pending").with_note(replace(last, kind="reopening", at=at))
    kind = "reopening" if moved.status == "pending" else "note"  # the comment may still be being typed
    return moved.with_note(Note(kind, at, PLANE, f"Someone moved it back to {state}, with no comment so far."))
