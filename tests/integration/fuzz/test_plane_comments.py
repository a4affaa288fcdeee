"""Comments from Plane and to it, and its webhook."""

import asyncio
import hmac
import os
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from starlette.requests import Request

from apm_errors import ApmError
from apm_gateway.mcp.plane_webhook import PlaneWebhook
from apm_plane.domain.html_reading import read_html
from apm_plane.domain.model import Comment, User
from apm_plane.domain.sync.comments import question_html, status_html
from apm_plane.domain.sync.replies import with_comments
from apm_plane.domain.sync.tasks import Link, Note, Task
from tests.integration.fuzz.markup import MARKUP, documents, joined, texts
from tests.integration.fuzz.plan_inputs import KINDS, MOMENTS
from tests.support.damage import ID
from tests.support.fuzzing import fuzz_settings

NOW = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
NAMES = {ID: "ana"}

notes = st.builds(Note, KINDS, MOMENTS, st.just("Plane") | texts, texts, commit=texts, evidence=texts, target=texts)
tasks = st.builds(
    Task,
    *map(st.just, ("1", "uid", "Cart")),
    status=st.sampled_from(["pending", "in-progress", "review", "done", "deferred", "cancelled"]),
    notes=st.lists(notes, max_size=3).map(tuple),
    link=st.just(Link("acme", ID, ID, "ACME-1", "")),
    agent=texts,
    ended=st.sampled_from(["", "released", "completed"]),
)


@fuzz_settings(30)
@given(tasks, st.lists(documents | joined(MARKUP, 8), max_size=3))
def test_each_comment_that_says_something_becomes_one_note_once(task, bodies):
    said = [Comment(str(n), User(ID, "ana"), NOW + timedelta(minutes=n + 1), html) for n, html in enumerate(bodies)]
    heard = with_comments(task, said, said, NAMES)
    worded = [text[:100] for html in bodies if (text := read_html(html, NAMES).text).strip()]
    assert heard.notes[: len(task.notes)] == task.notes
    assert [(note.author, note.text[:100]) for note in heard.notes[len(task.notes) :]] == [
        ("ana in Plane", text) for text in worded
    ]
    assert with_comments(heard, said, said, NAMES) == heard


@fuzz_settings(30)
@given(tasks)
def test_what_agents_wrote_stays_text_in_a_comment(task):
    html = status_html(task) + "".join(question_html(note, "") for note in task.notes)
    for tag in BeautifulSoup(html.encode(), "html.parser", from_encoding="utf-8").find_all():
        assert tag.name not in ("script", "img", "b")
        assert not [name for name in tag.attrs if name.startswith("on")]
        assert not tag.get("href", "").startswith("javascript:")


@fuzz_settings(30)
@given(st.binary(), st.binary(min_size=1), st.none() | st.binary())
def test_a_webhook_that_was_not_signed_as_it_came_is_refused(signed, added, signature):
    async def receive():
        return {"type": "http.request", "body": signed + added}

    signature = hmac.new(b"dummy", signed, "sha256").hexdigest().encode() if signature is None else signature
    with patch.dict(os.environ, PLANE_WEBHOOK_SECRET="dummy"):
        webhook = PlaneWebhook(connections=None)
    with pytest.raises(ApmError, match="does not match"):
        asyncio.run(webhook.receive(Request({"type": "http", "headers": [(b"x-plane-signature", signature)]}, receive)))
