"""Ordering jobs that wait for each other. Jobs are 0, 1, ..., and each comes after its prerequisites."""

from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from typing import NamedTuple


class Jobs:
    def __init__(self, prerequisites: Sequence[Sequence[int]], weights: Sequence[int]) -> None:
        self.prerequisites = prerequisites
        self.weights = weights
        self.dependents: list[list[int]] = [[] for _ in weights]
        for job, awaited in enumerate(prerequisites):
            for prerequisite in awaited:
                self.dependents[prerequisite].append(job)
        self.chain_weights = list(weights)  # of the heaviest chain that each job heads
        for job in reversed(range(len(weights))):
            self.chain_weights[job] += max(map(self.chain_weights.__getitem__, self.dependents[job]), default=0)

    def critical_path(self) -> list[int]:
        """Give the heaviest chain, first job first."""
        path: list[int] = []
        choices: Sequence[int] = range(len(self.weights))
        while choices:
            path.append(max(choices, key=self.chain_weights.__getitem__))
            choices = self.dependents[path[-1]]
        return path


class Run(NamedTuple):
    starts: list[tuple[int, int]]  # (time, job), in the order of starting
    duration: int
    most_at_once: int


def run_greedily(jobs: Jobs, durations: Sequence[int], workers: int, preference: Sequence[int]) -> Run:
    """Whenever a worker is free, start the ready job that comes first in `preference` (Graham's list scheduling)."""
    rank = {job: position for position, job in enumerate(preference)}
    unmet = [len(awaited) for awaited in jobs.prerequisites]
    ready = [rank[job] for job, count in enumerate(unmet) if not count]
    heapify(ready)
    running: list[tuple[int, int]] = []
    starts = []
    now = most_at_once = 0
    while ready or running:
        while ready and len(running) < workers:
            job = preference[heappop(ready)]
            starts.append((now, job))
            heappush(running, (now + durations[job], job))
        most_at_once = max(most_at_once, len(running))
        now = running[0][0]
        while running and running[0][0] == now:
            for dependent in jobs.dependents[heappop(running)[1]]:
                unmet[dependent] -= 1
                if not unmet[dependent]:
                    heappush(ready, rank[dependent])
    return Run(starts, now, most_at_once)
