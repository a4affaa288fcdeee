import re
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from apm_dependency.domain.blockers import explain
from apm_dependency.domain.damage import find_damage, plan_repair
from apm_dependency.domain.drawing import draw
from apm_dependency.domain.graph import PlanGraph, Status
from apm_dependency.domain.remaining import Reason, Remaining
from apm_dependency.domain.schedule import schedule
from apm_task.domain.plan.damage import Cycles
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Task
from tests.unit.dependency.graphs import ANY_STATUS, counts_as_done, edges_of, has_cycle, node, plans, reachable, waits

OPEN = (Status.PENDING, Status.IN_PROGRESS)
any_plans = plans(statuses=ANY_STATUS, missing=True, most_edges=6)


def flat(edges):
    return {(task.id, name) for task, names in edges for name in names}


@given(plans(missing=True))
def test_damage_is_one_real_cycle_for_each_tangle_and_every_missing_edge(graph):
    edges = edges_of(graph)
    reach = reachable(waits(graph, edges))
    tangles = {
        frozenset(b for a, b in reach if a == event and (b, a) in reach) for event, same in reach if event == same
    }
    damage = find_damage(graph)
    assert sorted(tangle.size for tangle in damage.tangles) == sorted(len({key for _, key in each}) for each in tangles)
    for tangle in damage.tangles:
        assert tangle.path[0] == tangle.path[-1]
        along = {(a, b) for a, b in edges if a in tangle.path and b in tangle.path}
        assert has_cycle(waits(graph, along))
        assert all((a, b) in edges or graph.top_of(a) == graph.top_of(b) for a, b in pairwise(tangle.path))
    assert flat(damage.missing) == {edge for edge in edges if edge[1] == "99"}


@given(plans(missing=True))
def test_the_task_service_warns_of_exactly_the_tasks_on_cycles(graph):
    def stored(key):
        subtasks = tuple(map(stored, graph.subtasks_of(key)))
        return Task(key, f"uid-{key}", key, dependencies=graph.dependencies_of(key), subtasks=subtasks)

    plan = Plan()
    plan.replace_tasks(list(map(stored, graph.top_level)))
    reach = reachable(waits(graph, edges_of(graph)))
    assert plan.index(Cycles).members() == {event[1] for event, same in reach if event == same}


@given(plans(missing=True))
def test_a_repair_leaves_no_cycle_and_removes_nothing_needlessly(graph):
    repair = plan_repair(graph)
    assert flat(repair.circular) <= edges_of(graph)
    kept = edges_of(graph) - flat(repair.circular) - flat(repair.missing)
    assert all(name in graph.nodes for _, name in kept)
    assert not has_cycle(waits(graph, kept))
    assert all(has_cycle(waits(graph, kept | {edge})) for edge in flat(repair.circular))


def test_a_cycle_between_parents_does_not_name_their_subtasks():
    graph = PlanGraph([node("1", "2"), node("1.1"), node("2", "1"), node("2.1"), node("3", "3"), node("3.1")])
    assert [tangle.path for tangle in find_damage(graph).tangles] == [["1", "2", "1"], ["3", "3"]]


def test_edges_name_the_first_holder_of_an_id():
    graph = PlanGraph([node("1"), node("2", "1"), node("1", "2", "9"), node("1.1", "1")])
    damage = find_damage(graph)
    assert (damage.tangles, flat(damage.missing), damage.repeated_ids) == ([], {("1", "9")}, {"1": 2})


@settings(max_examples=300)
@given(any_plans)
def test_why_blames_only_unfinished_tasks_and_always_says_where_to_act(graph):
    remaining = Remaining(graph)
    reach = reachable(waits(graph, edges_of(graph)))
    for key in graph.nodes:
        found = explain(graph, key)
        if key in remaining.open:
            assert remaining.can_start(key) == (not found.blockers)
        if not counts_as_done(graph, key):
            own = {name for name in graph.dependencies_of(key) if not counts_as_done(graph, name)}
            assert own <= {blocker.key for blocker in found.blockers}
        assert bool(found.blockers) == bool(found.roots)
        for blocker in (*found.blockers, *found.roots):
            assert not counts_as_done(graph, blocker.key)
            assert (("end", key), ("end", blocker.key)) in reach
            assert (blocker.reason is Reason.MISSING) == (blocker.key == "99")
            if blocker.reason is Reason.CYCLE:
                assert (("end", blocker.key), ("end", blocker.key)) in reach
        assert all(root.reason is not Reason.WAITING for root in found.roots)


def can_be_finished(graph):
    """Work the plan until nothing moves, letting every review end."""
    finished = {key for key in graph.nodes if counts_as_done(graph, key)}

    def can_finish(key):
        family = [graph.nodes[key], graph.nodes[graph.top_of(key)]]
        if held := [task.status for task in family if task.status not in OPEN]:
            return held[0] is Status.REVIEW
        subtasks = [each for each in graph.subtasks_of(key) if graph.nodes[each].status in OPEN]
        return finished.issuperset([*subtasks, *family[0].dependencies, *family[1].dependencies])

    while more := {key for key in graph.nodes if key not in finished and can_finish(key)}:
        finished |= more
    return finished


@settings(max_examples=400)
@given(any_plans | plans(most_edges=4), st.integers(0, 3))
def test_a_schedule_holds_all_the_work_that_can_be_done_in_a_workable_order(graph, agents):
    found = schedule(graph, agents)
    is_open, possible = Remaining(graph).open, can_be_finished(graph)
    wave_of = {key: number for number, wave in enumerate(found.waves) for key in wave}
    assert len(wave_of) == sum(map(len, found.waves))
    assert all(0 < len(wave) <= found.agents for wave in found.waves)
    assert set(found.unscheduled) == {key for key in graph.top_level if key in is_open and key not in possible}

    def pieces(key):
        return {graph.top_of(key), key, *graph.subtasks_of(key)} & set(wave_of) if key in is_open else set()

    for key in is_open:
        if not any(subtask in is_open for subtask in graph.subtasks_of(key)):
            assert len(pieces(key)) == (key in possible)
        for name in graph.dependencies_of(key):
            assert all(wave_of[a] < wave_of[b] or a == b for a in pieces(name) for b in pieces(key))
    heaviest = sum(found.weights.get(key, 0) for key in found.critical_path)
    assert heaviest <= found.lower_bound <= found.duration <= 2 * found.lower_bound
    assert agents or found.duration == heaviest


def test_tasks_that_take_turns_are_scheduled_by_subtask():
    graph = PlanGraph([node("1"), node("1.1"), node("1.2", "2"), node("2", "1.1"), node("3", "1")])
    assert schedule(graph).waves == [["1.1"], ["2"], ["1.2"], ["3"]]


@given(any_plans, st.data())
def test_a_drawing_joins_only_boxes_that_it_has(graph, data):
    focus = data.draw(st.none() | st.sampled_from(list(graph.nodes)))
    drawing = draw(graph, focus)
    boxes = dict(re.findall(r'^  (t\d+)\["([\d.]+) ', drawing.mermaid, re.MULTILINE))
    assert set(re.findall(r"\bt\d+\b", drawing.mermaid)) == set(boxes)
    assert (drawing.shown, drawing.omitted) == (len(boxes), 0)
    assert set(boxes.values()) >= ({focus, *graph.subtasks_of(focus)} if focus else set(graph.top_level))
    assert {(boxes[b], boxes[a]) for a, b in re.findall(r"(t\d+) --> (t\d+)", drawing.mermaid)} <= edges_of(graph)


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=60))
def test_a_title_reads_back_from_its_label_and_holds_no_syntax(title):
    [_, box] = draw(PlanGraph([node("1", title=title)])).mermaid.split("\n")
    label = re.fullmatch(r'  t1\["1 · (.*)"\]', box)[1]
    assert not set(re.sub(r"#\d+;", "", label)) & set('"<>&`#;%$*_\\[]{}|:')
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == title
