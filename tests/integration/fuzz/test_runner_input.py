"""What agents print, and what the runner reads back from its own files."""

import json
import math
import time
from datetime import datetime

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from apm_errors import ApmError
from apm_runner.adapters.clients import CLIENTS
from apm_runner.adapters.records import read_record
from apm_runner.adapters.run_store import FileRunStore
from apm_runner.domain.allowance import Clients
from apm_runner.domain.options import Options
from apm_runner.domain.reports import question_in, verdict_in, why_no_change
from apm_runner.domain.runs import Attempt, Run, Summary
from apm_runner.domain.work import Work, branch_name
from tests.support import client_events as printed
from tests.support.commands import git
from tests.support.damage import REMOVED, damaged, values
from tests.support.fuzzing import fuzz_settings, spliced

REFUSAL = {"message": "429", "responseHeaders": {"retry-after": "5"}}
LIMITED = {
    "claude": [printed.claude_limit(status="rejected"), *printed.claude_error("You've hit your limit", 429)],
    "codex": printed.codex_error("usage limit"),
    "gemini": printed.gemini_error("No quota. Retry in 5s"),
    "opencode": [{"type": "error", "error": {"name": "APIError", "data": REFUSAL}}],
}
ODD = [math.nan, math.inf, 10**400, 1_900_000_000_000, "9" * 400, "Cut in an emoji \ud83d", REMOVED]
ODD += [f"quota: retry in {'9' * 400}s", "usage limit, try again at Dec 31st, 9999 11:59 PM"]
damage = st.lists(st.tuples(st.integers(0, 99), values | st.sampled_from(ODD)), min_size=1, max_size=2)


@pytest.mark.parametrize("client", CLIENTS)
@fuzz_settings(150)
@given(st.booleans(), damage)
def test_events_of_any_shape_give_what_can_be_recorded(client, is_limited, damage):
    events = printed.WORKING[client] + (LIMITED if is_limited else printed.ENDING)[client]
    for place, value in damage:
        events = damaged(events, place, value)
    outcome, progress = printed.read(client, *events, exit_code=int(is_limited))
    for each in (outcome, *progress):
        assert msgspec.json.decode(msgspec.json.encode(each), type=type(each)) == each
        assert (each.cost or 0) >= 0
    if outcome.limited_until is not None:
        assert datetime.fromtimestamp(Clients([client]).pause(client, outcome.limited_until, time.time()))
    assert printed.read(client, *events, *printed.WORKING[client], *printed.ENDING[client])[0].report == printed.REPORT


dressed = st.sampled_from(["{}: {}", "**{}:** {}", "**{}**: {}", "`{}: {}`", "  {}:{}", "## {}: {}"])
prose = st.lists(st.sampled_from(["Done.", "", " ", "*", "One QUESTION: none", "I approve", "é", "\r"])).map("\n".join)


@fuzz_settings(40)
@given(prose, dressed, st.sampled_from(["approve", "REJECT"]), prose)
def test_a_marked_line_is_found_however_it_is_dressed_and_prose_is_none(before, form, verdict, after):
    assert (question_in(before), why_no_change(before), verdict_in(before)) == ("", "", "")
    assert verdict_in(f"{before}\n{form.format('VERDICT', verdict)}\n{after}") == verdict.lower()
    assert question_in(f"{before}\n{form.format('QUESTION', 'Which?')}\n{after}").startswith("Which?")
    assert why_no_change(f"{before}\n{form.format('NO CHANGE', 'It exists')}\n{after}").startswith("It exists")


ATTEMPT = Attempt(0, "1", "uid", "Cart", 1, "runner-1", "claude", "agentpm/task-1", 1.5)
RECORDS = [
    Work("uid", "1", "Cart", "agentpm/task-1", "main", cost=0.5),
    Run("run-1", 1.5, Options(), attempts=[ATTEMPT], pauses={"claude": 2.5}, summary=Summary("done", "Built")),
]


@pytest.mark.parametrize("record", RECORDS, ids=["work", "run"])
@fuzz_settings(60)
@given(st.data())
def test_a_damaged_record_is_read_or_refused(tmp_path_factory, record, data):
    sound, file = msgspec.json.encode(record), tmp_path_factory.getbasetemp() / "record.json"
    misshapen = st.builds(damaged, st.just(json.loads(sound)), st.integers(0, 99), values | st.sampled_from(ODD))
    file.write_bytes(data.draw(spliced(sound) | misshapen.map(json.dumps).map(str.encode)))
    try:
        found = read_record(file, type(record))
    except ApmError as error:
        refusal = error.code, str(file) in error.message
    else:
        assert msgspec.json.decode(msgspec.json.encode(found), type=type(record)) == found
        return
    assert refusal in (("PLAN_UNREADABLE", True), ("FORMAT_TOO_NEW", True))


@fuzz_settings(20)
@given(st.text(), st.lists(st.integers(0, 40)))
def test_a_log_that_is_followed_while_it_grows_reads_whole(tmp_path_factory, text, sizes):
    store, read, offset = FileRunStore(folder := tmp_path_factory.mktemp("log")), "", 0
    (folder / "runs/1").mkdir(parents=True)
    for size in [*sorted(sizes), None]:
        (folder / "runs/1/0.log").write_bytes(text.encode()[:size])
        more, offset, _ = store.read_log("1", 0, offset)
        read += more
    assert read == text


@fuzz_settings(20)
@given(st.lists(st.sampled_from([".", "lock", "/", "@{", "-", " ", "1"]) | st.text(max_size=2)).map("".join))
@example("1.lock.lock")
def test_any_id_names_a_branch(tmp_path_factory, task_id):
    git(tmp_path_factory.getbasetemp(), "check-ref-format", f"refs/heads/{branch_name(task_id)}")
