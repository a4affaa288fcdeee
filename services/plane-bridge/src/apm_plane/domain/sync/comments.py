"""What the plan says in an item's comments: one that is kept current, and one for each question."""

import uuid
from html import escape
from itertools import pairwise

from apm_plane.domain.html_writing import markdown_to_html, storable, text_to_html
from apm_plane.domain.sync.tasks import COMMENT, Note, Task, digest

_MAX_REPORTS = 3


def status_comment_id(item_id: str) -> str:
    return f"{item_id}:status"


def question_comment_id(item_id: str, question: Note) -> str:
    return f"{item_id}:{question.id}"


def questions_to_post(task: Task) -> list[Note]:
    return task.unposted(each for each in task.questions if each.kind == "question" or not each.is_from_plane)


def question_html(question: Note, creator_id: str) -> str:
    mention = ""
    if creator_id:
        own_id = uuid.uuid5(uuid.NAMESPACE_OID, question.id)  # the editor gives each mention one
        attributes = f'id="{own_id}" entity_identifier="{escape(creator_id)}" entity_name="user_mention"'
        mention = f"<mention-component {attributes}></mention-component> "
    heading = f"{question.author} asks:" if question.kind == "question" else "The agents have given up on this:"
    ending = "<p><em>Reply in a comment, and the work goes on.</em></p>"
    return f"<p>{mention}{_strong(heading)}</p>{markdown_to_html(question.text)}{ending}"


def status_to_post(task: Task) -> str:
    """Give the comment's HTML, if Plane should have it and does not."""
    was_left = task.ended in ("released", "asked") and task.status in ("pending", "deferred")
    if not (_reports(task) or (task.agent and (task.is_claimed or was_left or COMMENT in task.baselines))):
        return ""
    html = status_html(task)
    return html if digest(html) != task.mark(COMMENT).local else ""


def status_html(task: Task) -> str:
    """Say who has the task or how that ended, and then give the latest reports, newest first."""
    line = headline(task)
    html = f"<p>{_strong(line)}</p>" if line else ""
    if task.ended == "released" and task.status == "pending":
        html += "".join(markdown_to_html(each.text) for each in task.notes[-1:] if each.kind == "release")
    landed = _landed_commits(task)
    reports = reversed(_reports(task)[-_MAX_REPORTS:])
    return html + "".join(_report_html(each, landed.get(each, each.commit)) for each in reports)


def headline(task: Task) -> str:
    agent = task.agent or "The agent"
    if task.is_claimed:
        return f"{agent} is working on this."
    if task.questions:
        return f"{agent} has stopped, and waits for an answer."
    if task.status in ("review", "done"):
        return _finished(task, agent)
    if task.status == "cancelled":
        return f"{agent} stopped, since this was cancelled."
    if task.link and task.link.assigned_to:
        return f"{agent} stopped, since this is assigned to {task.link.assigned_to}."
    had = f"{agent} gave this back." if task.ended == "released" else f"{agent} had this last."
    if task.status == "in-progress" and not task.is_epic:
        return f"{had} No agent takes it while it is started. To give it to one, move it to an unstarted state."
    if task.status == "pending" and task.is_shelved:
        return f"{had} No agent takes it while its parent is cancelled or in the backlog."
    return f"{had} It waits for the next agent." if task.status == "pending" else had


def _finished(task: Task, agent: str) -> str:
    since: dict[str, Note] = {}
    for note in task.notes:
        since = {note.kind: note} if note.kind in ("completion", "reopening") else since | {note.kind: note}
    report, landing = since.get("completion"), since.get("landing")
    if task.status == "done":
        if landing:
            return f"Done. It landed on {landing.target or 'the target branch'} in {landing.commit[:10]}."
        return "Done." if report else f"{agent} had this last, and someone else finished it."
    if not report or "landing" not in report.awaits or landing:
        return "This waits for review."
    merged = f"to be merged into {report.target or 'the target branch'}"
    needs_approval = "approval" in report.awaits and "approval" not in since
    return f"This waits for review, and {merged}." if needs_approval else f"The work is finished, and waits {merged}."


def _reports(task: Task) -> list[Note]:
    """Leave out those that have comments of their own, as a link from version 0.1.0 may record."""
    return [] if task.status == "cancelled" else task.unposted(it for it in task.notes if it.kind == "completion")


def _landed_commits(task: Task) -> dict[Note, str]:
    """By report. A rebase or a squash leaves the reported commit on no branch."""
    steps = [each for each in task.notes if each.kind in ("completion", "landing")]
    return {report: then.commit for report, then in pairwise(steps) if then.kind == "landing" and then.commit}


def _report_html(report: Note, commit: str) -> str:
    heading = f"Completed by {report.author}" if report.author else "Completed"
    html = f"<p>{_strong(heading)}</p>{markdown_to_html(report.text)}"
    if commit:
        html += f"<p>Commit: <code>{escape(storable(commit))}</code></p>"
    return html + (text_to_html(f"Evidence: {report.evidence}") if report.evidence else "")


def _strong(text: str) -> str:
    return f"<strong>{escape(storable(text))}</strong>"
