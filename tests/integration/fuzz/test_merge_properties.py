"""Two clones make random edits, through the real editing rules, and their files are merged."""

import random

import pytest

from apm_task.adapters.plan_format.merged_file import merge_files
from apm_task.domain.plan.damage import damage_notices
from tests.support.plan_files import MARKED, edited, loaded

SEEDS = range(8)
ROUNDS = 60


def facts(content):
    """Say all that a plan holds, in terms that no renumbering changes."""
    plan = loaded(content)
    titles = {each.id: each.title for each in plan.header.requirements}
    assert len(titles) == len(plan.header.requirements)
    assert damage_notices(plan) == []
    found = {("requirement", title) for title in titles.values()}
    for task in plan.tasks:
        for node in task.with_subtasks():
            assert node is task or node.id.startswith(f"{task.id}.")
            found |= {(node.uid, name, getattr(node, name)) for name in ("title", "details", "status")}
            found |= {(node.uid, "needs", plan.get(name).uid) for name in node.dependencies}
            found |= {(node.uid, "cites", titles[name]) for name in node.requirements}
            found.add((node.uid, "under", node is not task and task.uid))
    return found


def ids(content):
    return {node.uid: node.id for task in loaded(content).tasks for node in task.with_subtasks()}


def rounds(seed, **options):
    chance = random.Random(seed)
    for _ in range(ROUNDS):
        base = edited(edited(b"", chance, 7, only_adding=True), chance, 3)
        yield base, *(edited(base, chance, chance.randint(1, 7), **options) for _ in range(2))


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost_in_either_order(seed):
    clean = 0
    for base, ours, theirs in rounds(seed):
        was, mine, other = map(facts, (base, ours, theirs))
        (content, merge), (swapped, swapped_merge) = merge_files(base, ours, theirs), merge_files(base, theirs, ours)
        assert bool(merge.conflicts) == bool(swapped_merge.conflicts) == (b"<<<<<<<" in content)
        as_ours, as_theirs = (facts(MARKED.sub(side, content)) for side in (rb"\1", rb"\2"))
        assert (as_theirs, as_ours) == tuple(facts(MARKED.sub(side, swapped)) for side in (rb"\1", rb"\2"))
        assert mine - was <= as_ours
        assert other - was <= as_theirs
        assert mine & other <= as_ours & as_theirs
        if not merge.conflicts:
            clean += 1
            assert as_ours == (mine & other) | (mine - was) | (other - was)
    assert ROUNDS // 4 < clean < ROUNDS


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_additions_never_conflict_and_the_clones_converge(seed):
    for base, ours, theirs in rounds(seed, only_adding=True):
        content, merge = merge_files(base, ours, theirs)
        assert merge.conflicts == []
        assert ids(content).items() >= ids(ours).items()
        later = edited(theirs, random.Random(seed), 4, only_adding=True)
        again, merge = merge_files(theirs, later, content)
        assert merge.conflicts == []
        assert facts(again) == facts(content) | facts(later)


def test_a_side_that_changed_nothing_changes_nothing():
    for base, ours, _ in rounds(0):
        assert merge_files(base, ours, base)[0] == merge_files(base, base, ours)[0] == ours
        assert merge_files(base, ours, ours)[0] == ours
