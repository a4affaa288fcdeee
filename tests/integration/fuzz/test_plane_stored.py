"""Baselines and journals that a hand, a merge or a crash has damaged."""

import json
from datetime import UTC, datetime

from hypothesis import example, given
from hypothesis import strategies as st

from apm_contracts.task.v1.task_pb2 import PlaneLink
from apm_errors import ApmError
from apm_plane.adapters.link_codec import decode_link, encode_link
from apm_plane.application.sync.journal import refuse_newer_journal
from apm_plane.application.sync.unit_of_work import UnitOfWork
from apm_plane.domain.sync.report import Report
from apm_plane.domain.sync.tasks import Baseline
from tests.support.damage import ID, damaged, values, words
from tests.support.fuzzing import fuzz_settings
from tests.support.paths import FORMATS

JOURNAL = (FORMATS / "v1-sync/journal.json").read_bytes()


@fuzz_settings(100)
@given(
    st.dictionaries(st.just("dependencies") | words.map("dependencies.{}".format), st.builds(Baseline, words, words))
)
def test_any_baselines_read_as_edges_that_are_stored_without_loss(baselines):
    pairs = {name: each._asdict() for name, each in baselines.items()}
    link = decode_link(PlaneLink(item_id=ID, baselines=pairs))
    assert not (link.edges.is_echo(now := datetime.now(UTC)) and link.edges.is_current(now))
    assert decode_link(encode_link(link)) == link


class Journal:
    def __init__(self, content):
        self.read = lambda: content


@fuzz_settings(150)
@given(
    st.builds(lambda *how: json.dumps(damaged(json.loads(JOURNAL), *how)).encode(), st.integers(0, 99), values)
    | st.builds(
        lambda at, put: JOURNAL[:at] + put + JOURNAL[at + 1 :], st.integers(0, len(JOURNAL)), st.binary(max_size=2)
    )
)
@example(b'{"version":1,"more":' + b"[" * 100_000)
@example(JOURNAL.replace(b"title", b"\xff"))
def test_a_damaged_journal_is_read_or_passed_over_and_only_a_newer_one_is_refused(content):
    try:
        refuse_newer_journal(content)
        uow = UnitOfWork(None, [], Journal(content), Report())
    except ApmError:
        assert json.loads(content.decode(errors="replace"))["version"] > 1
    else:
        assert len(uow.earlier_intents) <= 1
        assert all(isinstance(each.at, float) for each in uow.earlier_intents)
