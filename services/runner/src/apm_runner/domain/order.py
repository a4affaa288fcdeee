"""The order in which a run would take tasks, if each took as long. The task service does the real picking."""

from collections.abc import Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct

from apm_graph.scheduling import Jobs, run_greedily


class Candidate(Struct, frozen=True):
    """An open task that is selected, and that nobody holds."""

    id: str
    uid: str
    title: str
    needs: tuple[str, ...]  # the unfinished tasks that it waits for
    urgency: int = 0  # the lowest goes first
    weight: int = 1


def in_rounds(candidates: Sequence[Candidate], agents: int) -> list[tuple[int, Candidate]]:
    """Leave out what waits for a task that is no candidate."""
    by_id = {each.id: each for each in candidates}
    sorter = TopologicalSorter({each.id: each.needs for each in candidates})
    with suppress(CycleError):  # what is outside the cycles can still be sorted
        sorter.prepare()
    reachable: list[Candidate] = []
    while ready := [name for name in sorter.get_ready() if name in by_id]:
        reachable += map(by_id.__getitem__, ready)
        sorter.done(*ready)
    job_of = {each.id: job for job, each in enumerate(reachable)}
    position = {name: index for index, name in enumerate(by_id)}
    jobs = Jobs([[job_of[name] for name in each.needs] for each in reachable], [each.weight for each in reachable])
    preference = sorted(
        job_of.values(),
        key=lambda job: (reachable[job].urgency, -jobs.chain_weights[job], position[reachable[job].id]),
    )
    starts = run_greedily(jobs, [1] * len(reachable), agents, preference).starts
    return [(time + 1, reachable[job]) for time, job in starts]
