import random
from itertools import combinations, pairwise, permutations

from hypothesis import given
from hypothesis import strategies as st

from apm_graph.cycles import shortest_path, strong_components, tangles
from apm_graph.feedback import feedback_arcs
from apm_graph.scheduling import Jobs, run_greedily
from apm_graph.waits import cycle_through
from tests.unit.dependency.graphs import edges_of, has_cycle, plans, reachable, waits

NODES = range(7)
digraphs = st.sets(st.tuples(st.sampled_from(NODES), st.sampled_from(NODES)), max_size=16)


def successors_in(arcs):
    return lambda node: sorted(head for tail, head in arcs if tail == node)


@given(digraphs)
def test_components_are_the_nodes_that_reach_each_other(arcs):
    reach = reachable(arcs)
    components = list(strong_components(NODES, successors_in(arcs)))
    place = {node: number for number, component in enumerate(components) for node in component}
    assert sorted(node for component in components for node in component) == list(NODES)
    for a, b in combinations(NODES, 2):
        assert (place[a] == place[b]) == ({(a, b), (b, a)} <= reach)
    assert all(place[head] <= place[tail] for tail, head in arcs)
    tangled = {node for tangle in tangles(NODES, successors_in(arcs)) for node in tangle}
    assert tangled == {node for node in NODES if (node, node) in reach}


@given(digraphs, st.sampled_from(NODES), st.sampled_from(NODES))
def test_a_shortest_path_is_a_path_and_none_is_shorter(arcs, source, target):
    path = shortest_path(source, target, successors_in(arcs), NODES)
    assert bool(path) == ((source, target) in reachable(arcs))
    if path:
        assert (path[0], path[-1]) == (source, target)
        assert set(pairwise(path)) <= arcs
        frontier = {source}
        for _ in path[2:]:
            frontier = {head for tail, head in arcs if tail in frontier}
            assert target not in frontier


@given(plans())
def test_an_edge_is_on_a_cycle_exactly_when_the_rules_say_so(graph):
    reach = reachable(waits(graph, edges_of(graph)))
    for task, prerequisite in edges_of(graph):
        cycle = cycle_through(graph, [(task, prerequisite)])
        assert bool(cycle) == ((("end", prerequisite), ("start", task)) in reach)
        if cycle:
            assert cycle[0] == cycle[-1] == task
            assert prerequisite in cycle


def test_depth_is_no_obstacle():
    [ring] = tangles([0], lambda node: [(node + 1) % 20_000])
    assert len(ring) == 20_000


@given(digraphs, digraphs, st.sampled_from([0, 10**6]))
def test_feedback_arcs_break_every_cycle_and_each_is_needed(arcs, others, effort):
    fixed = {(tail, head) for tail, head in others if head < tail} - arcs
    removed = feedback_arcs(len(NODES), arcs, fixed, effort)
    kept = arcs - set(removed) | fixed
    assert set(removed) <= arcs
    assert not has_cycle(kept)
    assert all(has_cycle(kept | {arc}) for arc in removed)
    assert feedback_arcs(len(NODES), sorted(arcs, reverse=True), fixed, effort) == removed


def test_feedback_arcs_are_nearly_always_the_fewest():
    chance = random.Random(1)
    excess = []
    for _ in range(200):
        arcs = chance.sample(list(permutations(range(6), 2)), chance.randint(6, 16))
        fewest = min(sum(place[tail] < place[head] for tail, head in arcs) for place in permutations(range(6)))
        excess.append(len(feedback_arcs(6, arcs)) - fewest)
    assert max(excess) <= 1
    assert sum(excess) <= 4


def test_one_stray_arc_costs_one_arc_whatever_the_order():
    chance = random.Random(2)
    for _ in range(50):
        names = chance.sample(range(40), 40)
        arcs = {(names[later], names[chance.randrange(later)]) for later in range(1, 40) for _ in range(3)}
        assert len(feedback_arcs(40, arcs | {(names[0], names[-1])})) == 1


def test_of_equal_cuts_the_arc_that_points_forward_goes():
    assert feedback_arcs(4, [(1, 0), (2, 1), (3, 2), (0, 3)]) == [(0, 3)]


def test_one_arc_that_points_back_goes_rather_than_many_that_point_forward():
    chain = [(node, node - 1) for node in range(1, 3_000)]
    assert feedback_arcs(3_000, [*chain, *((0, node) for node in range(1, 3_000))]) == [(1, 0)]


@given(digraphs, st.lists(st.integers(1, 10), min_size=7, max_size=7), st.integers(1, 4), st.permutations(NODES))
def test_jobs_run_in_order_with_no_worker_idle_beside_a_ready_job(arcs, weights, workers, preference):
    before = [sorted(head for tail, head in arcs if head < tail == job) for job in NODES]
    jobs = Jobs(before, weights)
    subsets = (subset for size in range(1, 8) for subset in combinations(NODES, size))
    chains = [subset for subset in subsets if all(a in before[b] for a, b in pairwise(subset))]
    assert tuple(jobs.critical_path()) in chains
    assert sum(weights[job] for job in jobs.critical_path()) == max(
        sum(weights[job] for job in each) for each in chains
    )

    run = run_greedily(jobs, weights, workers, preference)
    start = {job: time for time, job in run.starts}
    end = {job: start[job] + weights[job] for job in NODES}
    busy = [sum(start[job] <= time < end[job] for job in NODES) for time in range(run.duration)]
    assert (run.duration, run.most_at_once) == (max(end.values()), max(busy))
    assert max(busy) <= workers
    for job in NODES:
        ready = max((end[prerequisite] for prerequisite in before[job]), default=0)
        assert start[job] >= ready
        assert all(count == workers for count in busy[ready : start[job]])
