"""Finding cycles in a directed graph that is given as a function from a node to its successors."""

from collections import deque
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def strong_components(roots: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> Iterator[list[Node]]:
    """Yield the strongly connected components that the roots reach, each after those it leads to (Tarjan)."""
    order: dict[Node, int] = {}
    lowest: dict[Node, int] = {}  # holds exactly the nodes that are not yet in a component
    waiting: list[Node] = []
    for root in roots:
        if root in order:
            continue
        order[root] = lowest[root] = len(order)
        walk = [(root, iter(successors(root)), len(waiting))]
        waiting.append(root)
        while walk:
            node, unvisited, height = walk[-1]
            for successor in unvisited:
                if successor not in order:
                    order[successor] = lowest[successor] = len(order)
                    walk.append((successor, iter(successors(successor)), len(waiting)))
                    waiting.append(successor)
                    break
                if successor in lowest:
                    lowest[node] = min(lowest[node], order[successor])
            else:
                walk.pop()
                if lowest[node] < order[node]:
                    caller = walk[-1][0]
                    lowest[caller] = min(lowest[caller], lowest[node])
                    continue
                component = waiting[height:]
                del waiting[height:]
                for member in component:
                    del lowest[member]
                yield component


def tangles(roots: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> list[list[Node]]:
    """Give the strongly connected components that hold a cycle."""
    return [
        component
        for component in strong_components(roots, successors)
        if len(component) > 1 or component[0] in successors(component[0])
    ]


def shortest_path(
    source: Node, target: Node, successors: Callable[[Node], Iterable[Node]], within: Container[Node]
) -> list[Node]:
    """Give a shortest path of at least one edge, ends included, or [] if there is none. Equal ends give a cycle."""
    came_from: dict[Node, Node] = {}
    frontier = deque([source])
    while frontier and target not in came_from:
        node = frontier.popleft()
        for successor in successors(node):
            if successor in within and successor not in came_from:
                came_from[successor] = node
                frontier.append(successor)
    if target not in came_from:
        return []
    path = [target, came_from[target]]
    while path[-1] != source:
        path.append(came_from[path[-1]])
    return path[::-1]
