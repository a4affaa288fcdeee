"""Choosing few arcs whose removal leaves a graph without cycles.

The smallest such set is NP-hard to find. This lines the nodes up, cuts the arcs that point forward, puts back every cut
arc that closes no cycle, and then trades two or more cut arcs for one while it can. The worst case is the number of
arcs times the number cut. Nodes are 0, 1, ... in the preferred order, where arcs point back, to lower numbers.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from heapq import heapify, heappop, heappush

Arc = tuple[int, int]

# Steps that may go into improving an answer that is already valid. They are counted, not timed, so that answers repeat.
_EFFORT = 2_000_000


def feedback_arcs(size: int, arcs: Collection[Arc], fixed: Collection[Arc] = (), effort: int = _EFFORT) -> list[Arc]:
    """Give arcs that break every cycle, none of them needless. `fixed` arcs point back, and are never chosen."""
    loops = [arc for arc in arcs if arc[0] == arc[1]]
    arcs = sorted({*arcs} - {*loops})
    starts = [_Cut(order, arcs, fixed) for order in (range(size), _greedy_order(size, arcs, fixed))]
    starts.sort(key=_Cut.cost)
    if len(starts[1].removed) * len(arcs) > effort:
        del starts[1]
    for cut in starts:
        cut.put_back()
    best = min((_traded(cut, arcs, fixed, effort) for cut in starts), key=_Cut.cost)
    return sorted([*loops, *best.removed])


class _Cut:
    """The graph without some arcs, and an order of its nodes in which all the others point back."""

    def __init__(
        self, order: Sequence[int], arcs: Sequence[Arc], fixed: Collection[Arc], without: Arc | None = None
    ) -> None:
        self.order = list(order)
        self.place = [0] * len(order)
        for place, node in enumerate(order):
            self.place[node] = place
        self.removed = [arc for arc in arcs if arc == without or self.place[arc[0]] < self.place[arc[1]]]
        # Arcs that agree with the preferred order get the first chance to return, then those that stray least.
        self.removed.sort(key=lambda arc: (arc == without, arc[1] - arc[0], arc))
        self.cycles_through: Counter[Arc] = Counter()  # of one cycle for each removed arc
        self.successors: list[list[int]] = [[] for _ in order]
        removed = set(self.removed)
        for tail, head in (*fixed, *arcs):
            if (tail, head) not in removed:
                self.successors[tail].append(head)

    def cost(self) -> tuple[int, int]:
        return len(self.removed), sum(head < tail for tail, head in self.removed)

    def put_back(self) -> None:
        self.removed = [arc for arc in self.removed if not self._add(*arc)]

    def _add(self, tail: int, head: int) -> bool:
        """Add an arc unless it closes a cycle. Only the nodes placed between its ends can be on one."""
        place, low, high = self.place, self.place[tail], self.place[head]
        if low < high:
            came_from = {head: head}
            frontier = [high]
            while frontier and tail not in came_from:
                node = self.order[heappop(frontier)]
                for successor in self.successors[node]:
                    if place[successor] >= low and successor not in came_from:
                        came_from[successor] = node
                        heappush(frontier, place[successor])
            if tail in came_from:
                while tail != head:
                    self.cycles_through[came_from[tail], tail] += 1
                    tail = came_from[tail]
                return False
            self.order[low : high + 1] = sorted(self.order[low : high + 1], key=came_from.__contains__, reverse=True)
            for position in range(low, high + 1):
                place[self.order[position]] = position
        self.successors[tail].append(head)
        return True


def _traded(cut: _Cut, arcs: Sequence[Arc], fixed: Collection[Arc], effort: int) -> _Cut:
    """Cut a shared arc instead of several others. One that can stand in for two lies on a cycle of each."""
    while True:
        shared = [arc for arc, count in cut.cycles_through.most_common() if count > 1 and arc not in fixed]
        for arc in shared:
            effort -= len(cut.removed) * (len(arcs) + len(fixed))
            if effort < 0:
                return cut
            trial = _Cut(cut.order, arcs, fixed, without=arc)
            trial.put_back()
            if trial.cost() < cut.cost():
                cut = trial
                break
        else:
            return cut


def _greedy_order(size: int, arcs: Sequence[Arc], fixed: Collection[Arc]) -> list[int]:
    """Order the nodes so that few arcs point forward, and no fixed one does (Eades, Lin and Smyth)."""
    heads: list[set[int]] = [set() for _ in range(size)]
    tails: list[set[int]] = [set() for _ in range(size)]
    for tail, head in (*arcs, *fixed):
        heads[tail].add(head)
        tails[head].add(tail)
    pinned = Counter(tail for tail, _ in fixed)

    def rank(node: int) -> tuple[int, int, int]:
        if not heads[node] or not tails[node]:
            return 0, 0, node  # at one end or the other, it costs nothing
        return 2 if pinned[node] else 1, len(heads[node]) - len(tails[node]), node

    queue = [rank(node) for node in range(size)]
    heapify(queue)
    first: list[int] = []
    last: list[int] = []
    placed = set()
    while queue:
        entry = heappop(queue)
        node = entry[-1]
        if node in placed or entry != rank(node):
            continue
        placed.add(node)
        (last if heads[node] and not tails[node] else first).append(node)
        for head in heads[node]:
            tails[head].remove(node)
            heappush(queue, rank(head))
        for tail in tails[node]:
            heads[tail].remove(node)
            pinned[tail] -= (tail, node) in fixed
            heappush(queue, rank(tail))
    return first + last[::-1]
