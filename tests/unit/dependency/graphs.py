"""Small random plans, and slow but obvious answers about them."""

from hypothesis import strategies as st

from apm_dependency.domain.graph import Node, PlanGraph, Status


def node(task_id, *dependencies, status="pending", **fields):
    return Node(task_id, f"uid-{task_id}", "." in task_id, dependencies, Status(status), **fields)


@st.composite
def plans(draw, *, statuses=("pending",), most_tasks=5, most_subtasks=3, most_edges=9, missing=False):
    """Edges join any two tasks, at either level, so many plans have cycles."""
    ids = []
    for number in range(1, draw(st.integers(1, most_tasks)) + 1):
        ids += [str(number), *(f"{number}.{sub + 1}" for sub in range(draw(st.integers(0, most_subtasks))))]
    ends = st.tuples(st.sampled_from(ids), st.sampled_from([*ids, "99"] if missing else ids))
    edges = draw(
        st.lists(ends, unique=True, min_size=draw(st.integers(0, min(len(ids), most_edges))), max_size=most_edges)
    )
    return PlanGraph(
        node(
            task_id,
            *(head for tail, head in edges if tail == task_id),
            status=draw(st.sampled_from(statuses)),
            complexity=draw(st.integers(0, 10)),
        )
        for task_id in ids
    )


ANY_STATUS = ("pending",) * 8 + ("in-progress", "done", "done", "review", "deferred", "cancelled")


def edges_of(graph):
    return {(key, name) for key, task in graph.nodes.items() for name in task.dependencies}


def reachable(arcs):
    """Give every (a, b) with a path of at least one arc from a to b."""
    pairs = set(arcs)
    while more := {(a, d) for a, b in pairs for c, d in arcs if b == c} - pairs:
        pairs |= more
    return pairs


def has_cycle(arcs):
    arcs = set(arcs)
    while arcs:
        tails = {tail for tail, _ in arcs}
        if arcs == (arcs := {arc for arc in arcs if arc[1] in tails}):
            return True
    return False


def waits(graph, edges):
    """The rules of a plan, stated afresh: every task has a start and an end, and an arc means "comes after"."""
    arcs = {(("start", task), ("end", prerequisite)) for task, prerequisite in edges}
    for key in graph.nodes:
        arcs.add((("end", key), ("start", key)))
        if "." in key:
            parent = key.partition(".")[0]
            arcs |= {(("end", parent), ("end", key)), (("start", key), ("start", parent))}
    return arcs


def counts_as_done(graph, key):
    return key in graph.nodes and Status.DONE in (graph.nodes[key].status, graph.nodes[key.partition(".")[0]].status)
