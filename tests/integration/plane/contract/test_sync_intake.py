"""Items that came from Plane: whose they are, and that all about them arrives, in whatever order it is seen."""

import pytest

from tests.support.mcp_client import task
from tests.support.plane.syncing import claim_without_plane, codes, is_quiet
from tests.support.plane.wire import answer, drop_request


@pytest.fixture
def add(board):
    return lambda name, **fields: board.after_echo(board.add_item(name, state=board.states["Todo"], **fields))


def key_of(synced, item):
    return f"{synced.board.identifier}-{item['sequence_id']}"


def follow(synced, **terms):
    return synced.sync("follow", project=synced.board.identifier, confirm=True, **terms)


def test_a_rule_gives_agents_only_the_part_of_a_persons_work_that_it_names(synced, team, mate, add):
    labels, elsewhere = [synced.board.add_label("agent")], team.new_project()
    elsewhere.add_member(mate)
    handed_over = add("Take payments", assignees=[mate["id"]], labels=labels)
    contract = add("Sign the contract", assignees=[mate["id"]])
    account = elsewhere.add_item(
        "Open an account", assignees=[mate["id"]], labels=[elsewhere.add_label("agent")], state=elsewhere.states["Todo"]
    )
    add("Write the page", assignees=[mate["id"]], labels=labels)
    synced.relate(handed_over, "blocked_by", contract, account)
    follow(synced, assignee=mate["email"], label="agent")
    assert synced.offered() == ["Write the page"]

    synced.board.after_echo(synced.board.edit(contract, labels=labels))
    synced.sync()
    assert synced.offered() == ["Sign the contract"]


@pytest.mark.parametrize("kind", ["cycle", "module"])
def test_so_does_a_rule_for_a_persons_part_of_a_cycle_or_a_module(synced, mate, add, kind):
    names = "Take payments", "Write the page", "Sign the contract"
    payments, page, contract = (add(name, assignees=[mate["id"]]) for name in names)
    group = synced.board.add_group(kind, "Spring", payments, page)
    synced.relate(payments, "blocked_by", contract)
    follow(synced, assignee=mate["email"], **{kind: "Spring"})
    synced.sync(full=True)
    assert synced.offered() == ["Write the page"]

    contract = synced.board.read(contract)
    synced.board.put_in(kind, group, contract)
    if kind == "cycle":  # for a module, the item does not move
        synced.board.after_echo(contract)
    synced.sync()
    assert synced.offered() == ["Sign the contract"]


@pytest.mark.parametrize("seen_by", ["a claim", "a narrow sync", "a sync that fails"])
def test_a_new_blocker_comes_in_whichever_call_saw_it_first(synced, team, wire, add, seen_by):
    add("Take payments", assignees=[team.me["id"]])
    keys = add("Get the keys")
    follow(synced)
    synced.sync(full=True)
    synced.relate(1, "blocked_by", keys)
    if seen_by == "a claim":
        assert synced.offered() == []
    elif seen_by == "a narrow sync":
        synced.sync(id=1)
    else:
        wire.inject(answer(500, {}), lambda request: request.path.endswith(f"{keys['id']}/relations/"))
        assert synced.error("plane_sync", "apply")["code"] == "UNAVAILABLE"
    synced.sync()
    assert synced.offered() == ["Get the keys"]


def test_so_do_the_children_of_a_linked_item_that_has_come_to_match(synced, team, add):
    synced.start(task(1))
    add("Form", parent=synced.item(1)["id"])
    follow(synced)
    synced.sync(full=True)
    synced.edit_item(1, assignees=[team.me["id"]])
    synced.sync(id=1)
    synced.sync()
    assert [each["title"] for each in synced.stored_tasks().values()] == ["Task 1", "Form"]


def test_the_sync_after_an_interrupted_import_gives_the_items_their_external_ids(synced, wire, add):
    item = add("Checkout")
    wire.inject(drop_request, lambda request: request.is_write)
    assert synced.error("plane_sync", "import", key=key_of(synced, item))["code"] == "OUTCOME_UNKNOWN"
    synced.sync()
    synced.assert_one_item_each()
    synced.board.edit(item, state=synced.board.states["Done"], archived_at="2026-01-01")
    synced.sync()
    assert synced.get(1)["status"] == "done"


def test_an_item_that_another_clone_unlinked_does_not_get_its_external_id_back(synced, clone, add):
    item = add("Checkout")
    synced.sync("import", key=key_of(synced, item))
    clone().sync("unlink", id=1)
    synced.sync()
    assert not synced.board.read(item)["external_id"]


def test_an_external_id_with_no_source_does_not_stop_the_sync_once_its_item_is_gone(synced, add):
    item = add("Checkout", external_id="J-1")
    synced.sync("import", key=key_of(synced, item))
    synced.board.delete(item)
    assert (codes(synced.sync()), is_quiet(synced.sync())) == (["ITEM_GONE"], True)


@pytest.mark.parametrize("way", ["import", "external id"])
def test_a_guests_edit_is_held_back_after_the_item_is_linked_anew(synced, guest, add, way):
    key = key_of(synced, add("Print the invoice", created_by=guest["id"]))
    synced.sync("import", key=key)
    if way == "import":
        synced.sync("unlink", id=1)
        synced.sync("import", key=key)
    else:
        [imported] = synced.stored()["tasks"]
        del imported["apm"]["plane"]
        synced.write_plan(imported)
    synced.sync()
    synced.edit_item(1, name="Print the keys")
    assert [each["field"] for each in synced.sync()["conflicts"]] == ["title"]
    assert synced.get(1)["title"] == "Print the invoice"


def test_a_file_that_is_attached_to_finished_work_is_in_the_packet_once_that_is_moved_back(synced):
    synced.start(task(1, status="done"))
    synced.board.upload(item := synced.item(1), b"bytes")
    synced.board.after_echo(item)
    synced.edit_item(1, state="Todo")
    synced.sync()
    assert "shot.png" in synced.data("apm_work", "claim", agent="bo")["context"]


@pytest.mark.parametrize("ending", ["done", "pending", "reviewed"])
def test_a_cancel_wins_over_a_status_that_the_holder_or_a_reviewer_set(synced, agent, ending):
    synced.start(task(1))
    claim = claim_without_plane(agent, 1)
    synced.sync()
    if ending == "reviewed":
        agent.call("apm_work", "complete", id=1, claimId=claim, text="Added it", review=True)
        review = agent.data("apm_work", "claim", agent="critic", role="review")["claim"]["claimId"]
        agent.call("apm_work", "reopen", id=1, claimId=review, text="It crashes")
    else:
        agent.set_status(1, ending, claimId=claim)
    synced.edit_item(1, state="Cancelled")
    assert (synced.sync()["conflicts"], synced.get(1)["status"]) == ([], "cancelled")
