"""The rules of a sync, with no Plane and no plan."""

import random
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apm_errors import ApmError
from apm_plane.domain.html_editing import as_plane_keeps, rewritten
from apm_plane.domain.html_reading import IMAGE_MARKER, read_html
from apm_plane.domain.model import NEVER, PRIORITIES, Item, State
from apm_plane.domain.sync.descriptions import fingerprint
from apm_plane.domain.sync.edges import only_echoed
from apm_plane.domain.sync.fields import Direction, Lookups, Pair
from apm_plane.domain.sync.states import GROUPS, StateMap, chosen_names
from apm_plane.domain.sync.tasks import Link, Task
from tests.support.plane.fake_rules import sanitised

_GROUPS = {"Backlog": "backlog", "Todo": "unstarted", "Ready": "unstarted", "Doing": "started", "QA": "started"}
_GROUPS |= {"Done": "completed", "Shipped": "completed", "Cancelled": "cancelled"}
STATES = {name: State(name, name, group) for name, group in _GROUPS.items()}
LOOKUPS = Lookups(StateMap(list(STATES.values()), {}))
LINK = Link("acme", "project", "item", "ACME-1", "")

ATTRIBUTES = {"title": "title", "description": "description_html", "status": "state_id", "priority": "priority"}
LOCAL_VALUES = {
    "title": ["A", "B", "Two\nlines", "x" * 300],
    "description": ["", "One", "One\n\n- two", "Trailing  \n", "<b>&"],
    "status": list(GROUPS),
    "priority": ["high", "medium", "low"],
}
REMOTE_VALUES = {
    "title": ["A", "B", "C", "Two lines"],
    "description": ["<p></p>", "<p><b>One</b></p>", "<h1>Three</h1>", '<p>See</p><img src="https://example.com/a">'],
    "status": list(STATES),
    "priority": PRIORITIES,
}


def synced_once(task, item, keep):
    pair = Pair(task, item)
    moves = pair.moves(LOOKUPS, keep)
    pushed, pulled, conflicts = (
        [name for name in moves if moves[name] is it] for it in (Direction.PUSH, Direction.PULL, Direction.CONFLICT)
    )
    fields = pair.to_send(pushed, LOOKUPS)
    if "description_html" in fields:
        fields["description_html"] = sanitised(fields["description_html"])
    pair = pair.after_sending(fields).after_taking(pulled, LOOKUPS)
    return (
        pair.task.with_baselines(pair.baselines([name for name in moves if name not in conflicts])),
        pair.item,
        conflicts,
    )


def mean_the_same(name, local, remote):
    if name == "title":
        return " ".join(local.split())[:254] == remote[:254]
    if name == "description":
        return local.rstrip() == read_html(remote).text
    if name == "status":
        return GROUPS[local] == _GROUPS[remote]
    return local == {"urgent": "high", "none": "medium"}.get(remote, remote)


def sides(task, item):
    return {name: (getattr(task, name), getattr(item, attribute)) for name, attribute in ATTRIBUTES.items()}


@pytest.mark.parametrize("seed", range(5))
def test_random_edits_converge_and_each_survives_or_is_a_conflict(seed):
    rng = random.Random(seed)
    task = Task("1", "uid", "A", priority="medium", link=LINK)
    task, item, _ = synced_once(task, Item("item", title="A", state_id="Todo"), {})
    agreed = sides(task, item)
    for _ in range(400):
        for name in rng.choices(list(ATTRIBUTES), k=rng.randrange(5)):
            if rng.random() < 0.5:
                task = replace(task, **{name: rng.choice(LOCAL_VALUES[name])})
            else:
                item = replace(item, **{ATTRIBUTES[name]: rng.choice(REMOTE_VALUES[name])})
        keep = {name: rng.choice(["local", "plane"]) for name in ATTRIBUTES if rng.random() < 0.3}
        before = sides(task, item)
        task, item, conflicts = synced_once(task, item, keep)
        for name, (local, remote) in sides(task, item).items():
            ours, theirs = before[name]
            same_remote = fingerprint if name == "description" else str
            we_edited, they_edited = ours != agreed[name][0], same_remote(theirs) != same_remote(agreed[name][1])
            if name in conflicts:
                assert (we_edited, they_edited, name in keep, local, remote) == (True, True, False, ours, theirs)
                continue
            assert mean_the_same(name, local, remote)
            assert local == ours or (they_edited and (not we_edited or keep[name] == "plane"))
            assert remote == theirs or (we_edited and (not they_edited or keep[name] == "local"))
            agreed[name] = local, remote
        assert synced_once(task, item, {}) == (task, item, conflicts)


@pytest.mark.parametrize("seed", range(5))
def test_random_edges_converge_and_a_removed_one_never_comes_back(seed):
    rng, ids = random.Random(seed), set("abcd")
    task, local, remote = Task("1", "uid", "A", link=LINK), set(), set()
    for _ in range(400):
        was_local, was_remote = set(local), set(remote)
        local ^= set(rng.sample(sorted(ids), rng.randrange(3)))
        remote ^= set(rng.sample(sorted(ids), rng.randrange(3)))
        added = (local - was_local) | (remote - was_remote)
        removed = (was_local - local) | (was_local - remote)

        edges = replace(task.edges, blockers=frozenset(remote))
        local = (local - edges.to_remove(local, ids)) | edges.to_add(local)
        edges = edges.settled(local)
        sent = edges.to_send(local, ids)
        remote |= sent
        task = task.with_edges(edges.sent(sent, sent))

        assert local == (was_local - removed) | added
        assert remote == local | task.edges.dropped


@pytest.mark.parametrize(
    ("lags", "waited", "unexplained"),
    [
        ([0.1, 0.1, 0.1], 1, []),
        ([0.1, 40, 0.1], 1, [1]),
        ([20, 30, 40], 41, []),
        ([20, 90, 40], 41, [1]),
        ([30], 1, [0]),
    ],
)
def test_a_late_move_is_an_echo_only_if_planes_worker_was_behind(lags, waited, unexplained):
    written = {number: NEVER + timedelta(seconds=number) for number in range(len(lags))}
    updated = {number: moment + timedelta(seconds=lags[number]) for number, moment in written.items()}
    assert sorted(written.keys() - only_echoed(written, updated, timedelta(seconds=waited))) == unexplained


BLOCKS = ["<p>Plain</p>", "<p></p>", "<h2>A <em>title</em></h2>", "<ul><li><p>a</p></li><li><p>b</p></li></ul>"]
BLOCKS += ['<img src="https://example.com/a">', "<pre><code>x\n\ny</code></pre>", "loose text", "<hr>", "\n"]
LINES = st.sampled_from(["Plain", "", "- a", "- b", "## A title", "[image 1]", "```", "x", "| a |", "> q", "<p>"])


@given(st.lists(st.sampled_from(BLOCKS), max_size=6), st.lists(LINES | st.text(max_size=8), max_size=8))
def test_a_rewritten_description_reads_as_the_text(blocks, lines):
    html, text = sanitised("".join(blocks) or "<p></p>"), "\n".join(lines)
    assert IMAGE_MARKER.sub("[image 1]", read_html(rewritten(html, text, {})).text) == as_plane_keeps(text)


@given(st.lists(st.sampled_from(BLOCKS[:6]), max_size=6))
def test_adding_a_line_keeps_every_block(blocks):
    html = sanitised("".join(["<p></p><p><b>First</b></p>", *blocks, "<p><b>Last</b></p>"]))
    kept = html.removeprefix("<div>").removesuffix("</div>")
    assert rewritten(html, read_html(html).text + "\nMore", {}) == kept + "<p>More</p>"


@pytest.mark.parametrize(
    ("html", "old", "new"),
    [
        ("<p>Open the <strong>billing</strong> page &amp; pay</p>", "page", "form, now"),
        ("<p>Open the <strong>billing</strong> page</p>", "billing", "invoices"),
        ("<p>Open the <strong>billing</strong> page</p>", "Open", "First, open"),
        ("<ol><li><p>Do <em>this</em></p></li><li><p>Then that</p></li></ol>", "that", "the other thing"),
        ('<table><tr><td colwidth="90"><p><b>Key</b></p></td><td><p>soon</p></td></tr></table>', "soon", "later"),
    ],
)
def test_an_edit_inside_a_block_keeps_its_markup(html, old, new):
    text = "A new line\n" + read_html(html).text.replace(old, new)
    assert rewritten(html, text, {}) == "<p>A new line</p>" + html.replace(old, new)


def test_states_can_be_chosen_by_name():
    names = chosen_names(" review = QA, In Progress=Doing, slowly,pending=Backlog, ")
    assert names == {"review": "QA", "in-progress": "Doing, slowly", "pending": "Backlog"}
    states = StateMap(list(STATES.values()), {"review": STATES["QA"], "pending": STATES["Backlog"]})
    assert [states.state_for(it).name for it in GROUPS] == ["Backlog", "Doing", "QA", "Done", "Backlog", "Cancelled"]
    assert [states.status_of(name) for name in ("Backlog", "Todo", "QA")] == ["pending", "pending", "review"]
    assert states.fits("deferred", "Backlog")


@pytest.mark.parametrize("setting", ["QA", "blocked=QA", "review=", '{"review": "QA"}'])
def test_a_bad_choice_of_states_is_refused(setting):
    with pytest.raises(ApmError, match="Write it like review=In Review"):
        chosen_names(setting)
