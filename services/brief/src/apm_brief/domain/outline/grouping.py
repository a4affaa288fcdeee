"""Fitting features into a limited number of tasks."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple


class Piece(NamedTuple):
    rank: int
    area: str
    weight: int


def group(pieces: Sequence[Piece], most: int) -> list[range]:
    """Cut a sequence into at most this many runs. Only neighbours are joined, so an order without cycles stays one.

    Small neighbours of one area are joined first, and those of different phases last.
    """
    end_of = {start: start + 1 for start in range(len(pieces))}
    start_before = {start + 1: start for start in range(len(pieces))}
    weights = [piece.weight for piece in pieces]

    def joint(left: int) -> tuple[bool, int, int, int]:
        right = end_of[left]
        apart = 1 if pieces[right - 1].area == pieces[right].area != "" else 2
        return pieces[right - 1].rank != pieces[right].rank, (weights[left] + weights[right]) * apart, -left, right

    joints = sorted(joint(start) for start in range(len(pieces) - 1))
    while len(end_of) > most:
        best = heapq.heappop(joints)
        left, right = -best[2], best[3]
        if end_of.get(left) != right or joint(left) != best:
            continue
        weights[left] += weights[right]
        end_of[left] = end_of.pop(right)
        start_before[end_of[left]] = left
        if left:
            heapq.heappush(joints, joint(start_before[left]))
        if end_of[left] < len(pieces):
            heapq.heappush(joints, joint(left))
    return [range(start, end) for start, end in end_of.items()]
