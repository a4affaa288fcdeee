"""What the status comment says, and what a person's comment means."""

from datetime import UTC, datetime, timedelta

import pytest

from apm_plane.domain.model import Comment, Item, User
from apm_plane.domain.sync.comments import headline, status_html
from apm_plane.domain.sync.replies import reopened, with_comments
from apm_plane.domain.sync.tasks import Link, Note, Task

NOON = datetime(2026, 5, 4, 12, tzinfo=UTC)
LINK = Link("acme", "project", "item", "ACME-1", "")


def finished(status, *notes):
    return Task("1", "uid", "Form", status=status, notes=notes, link=LINK, agent="bo", ended="completed")


def report(commit):
    return Note("completion", "", "bo", f"Report {len(commit)}", commit=commit, awaits=("landing",), target="main")


def moved(task, status):
    return reopened(task, finished(status, *task.notes), Item("item", updated_at=NOON), "Doing", lambda _: True)


def test_each_report_names_the_commit_that_landed_if_one_did():
    landing = Note("landing", "", "agentpm", "Landed", commit="rebased", target="main")
    html = status_html(finished("review", report("stale"), landing, report("waiting")))
    assert [commit for commit in ("stale", "rebased", "waiting") if commit in html] == ["rebased", "waiting"]


def test_work_that_nobody_is_to_review_does_not_ask_for_one():
    assert headline(finished("review", report("a"))) == "The work is finished, and waits to be merged into main."


@pytest.mark.parametrize(("minutes", "kind", "status"), [(9, "reopening", "pending"), (11, "note", "in-progress")])
def test_only_a_comment_soon_after_a_move_to_a_started_state_sends_the_work_back(minutes, kind, status):
    said = [Comment(id="c", author=User("u", "ana", ""), created_at=NOON + timedelta(minutes=minutes), html="Broken")]
    task = with_comments(moved(finished("done", report("a")), "in-progress"), said, said, {"u": "ana"})
    assert (task.notes[-1].kind, task.status) == (kind, status)


def test_the_record_of_an_earlier_move_is_no_reason_for_a_later_one():
    started = moved(finished("done", report("a")), "in-progress")
    assert moved(finished("done", *started.notes), "in-progress").status == "in-progress"
