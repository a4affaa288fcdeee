"""Random edits on both sides, through the whole product. test_sync_rules.py tries far more, on the rules alone."""

import random

import pytest

from tests.support.mcp_client import task

IDS = ("1", "2", "3", "4")
STATES = {"pending": "Todo", "in-progress": "In Progress", "done": "Done", "cancelled": "Cancelled"}
CHOICES = {"status": list(STATES), "priority": ["high", "medium", "low"]}


def in_plan(synced):
    tasks = synced.stored_tasks()
    return {(each, field): tasks[each][field] for each in IDS for field in ("title", "description", *CHOICES)}


def in_plane(synced):
    statuses = {synced.board.states[name]: status for status, name in STATES.items()}
    found = {}
    for each in IDS:
        item = synced.item(each)
        text = item["description_html"].removeprefix("<p>").removesuffix("</p>")
        values = {"title": item["name"], "description": text, "status": statuses[item["state"]]}
        found |= {(each, field): value for field, value in (values | {"priority": item["priority"]}).items()}
    return found


def edit_in_plane(synced, task_id, field, value):
    name = {"title": "name", "description": "description_html", "status": "state"}.get(field, field)
    synced.edit_item(task_id, **{name: f"<p>{value}</p>" if field == "description" else STATES.get(value, value)})


@pytest.mark.parametrize("seed", range(3))
def test_every_edit_survives_or_is_reported_and_the_sides_converge(synced, seed):
    rng = random.Random(seed)
    synced.start(*(task(each, description="Start") for each in IDS))
    agreed = in_plan(synced)
    local, remote, edges = dict(agreed), dict(agreed), set()
    for turn in range(6):
        for step in range(6):
            task_id, field = place = rng.choice([place for place in agreed if place[0] in IDS[:2]])
            value = rng.choice(CHOICES.get(field, [f"Edit {turn}.{step}"]))
            if rng.random() < 0.5:
                synced.edit(task_id, **{field: value})
                local[place] = value
            else:
                edit_in_plane(synced, task_id, field, value)
                remote[place] = value
        earlier, later = sorted(rng.sample(IDS, 2))
        edges.add((later, earlier))
        rng.choice([synced.depend, lambda one, other: synced.relate(other, "blocking", one)])(later, earlier)

        conflicts = {(each["id"], each["field"]) for each in synced.sync()["conflicts"]}
        assert conflicts == {place for place in agreed if len({agreed[place], local[place], remote[place]}) == 3}
        for place in agreed.keys() - conflicts:
            newer = local[place] if remote[place] == agreed[place] else remote[place]
            agreed[place] = local[place] = remote[place] = newer
        assert (in_plan(synced), in_plane(synced)) == (local, remote)
        for place in sorted(conflicts):
            if turn == 5 or rng.random() < 0.5:
                keep = rng.choice(["local", "plane"])
                synced.sync("resolve", id=place[0], field=place[1], keep=keep)
                agreed[place] = local[place] = remote[place] = (local if keep == "local" else remote)[place]
    assert in_plan(synced) == in_plane(synced) == agreed
    assert {(each, other) for each in IDS for other in synced.blockers(each)} == edges
    assert {(each, other) for each in IDS for other in synced.get(each)["dependencies"]} == edges
