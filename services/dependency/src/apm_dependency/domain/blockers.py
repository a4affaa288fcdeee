"""Why a task can't start, and what to do about it."""

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from apm_dependency.domain.damage import cycle_in
from apm_dependency.domain.graph import Node, PlanGraph, Status
from apm_dependency.domain.remaining import Reason, Remaining
from apm_dependency.domain.waits import Wait
from apm_errors import Advice, Remedy, listing, remedy
from apm_graph.waits import Event, awaited_by, event_tangles, task_of

_REFINED = (Reason.DEFERRED, Reason.REVIEW, Reason.IN_PROGRESS, Reason.READY)  # a wait says more than these do


class Blocker(NamedTuple):
    key: str
    reason: Reason
    needed_by: str
    advice: Advice


@dataclass(frozen=True)
class Explanation:
    summary: Advice
    blockers: list[Blocker]
    roots: list[Blocker]


def explain(
    graph: PlanGraph, key: str, waits: Mapping[str, Wait] | None = None, at_hand: Collection[str] = ()
) -> Explanation:
    """`waits` is by task id."""
    remaining = Remaining(graph, at_hand)
    direct = _direct_blockers(graph, remaining, key)
    needed_by = _upstream(remaining, direct)
    judge = _Judge(graph, remaining, event_tangles(remaining, needed_by), waits or {})
    blockers = [judge.blocker(blocker, waiter) for blocker, waiter in direct.items()]
    ends = (
        judge.blocker(event, waiter)
        for event, waiter in needed_by.items()
        if isinstance(event, str) and (judge.cycles.get(event) or not _waits(remaining, event))
    )
    # A tangle is one problem, however many of its tasks are in the way.
    roots: dict[str, Blocker] = {}
    for blocker in ends:
        roots.setdefault(judge.cycles.get(blocker.key, blocker.key), blocker)
    ranked = sorted(roots.values(), key=lambda blocker: list(Reason).index(blocker.reason))
    return Explanation(_summary(graph, remaining, key, judge.wait_of(key), blockers, ranked), blockers, ranked)


def _direct_blockers(graph: PlanGraph, remaining: Remaining, key: str) -> dict[str, str]:
    """Give each with the task that needs it."""
    if key in remaining.done:
        return {}
    found: dict[str, str] = {}
    for waiter in (key, graph.top_of(key)):
        for prerequisite in remaining.unmet(waiter):
            found.setdefault(prerequisite, waiter)
    subtasks = dict.fromkeys(remaining.subtasks_of(key))
    if all(map(remaining.unmet, subtasks)):
        # One that waits only for its siblings adds nothing, unless they all do.
        of_subtasks: dict[str, str] = {}
        for subtask in subtasks:
            outside = (name for name in remaining.unmet(subtask) if name not in subtasks)
            of_subtasks |= {name: subtask for name in outside if name not in of_subtasks}
        for blocker, waiter in (of_subtasks or dict.fromkeys(subtasks, key)).items():
            found.setdefault(blocker, waiter)
    return found


def _upstream(remaining: Remaining, direct: dict[str, str]) -> dict[Event, str]:
    """Give all that the direct blockers wait for, nearest first, each with a task that needs it."""
    needed_by: dict[Event, str] = {blocker: waiter for blocker, waiter in direct.items()}  # noqa: C416 - widens the keys
    frontier = deque(needed_by)
    while frontier:
        event = frontier.popleft()
        for awaited in awaited_by(remaining, event):
            if awaited not in needed_by:
                needed_by[awaited] = task_of(event)
                frontier.append(awaited)
    return needed_by


def _waits(remaining: Remaining, key: str) -> bool:
    return key in remaining.open and (bool(remaining.subtasks_of(key)) or not remaining.can_start(key))


class _Judge:
    def __init__(
        self, graph: PlanGraph, remaining: Remaining, tangles: list[list[Event]], waits: Mapping[str, Wait]
    ) -> None:
        self._waits = waits
        self._graph = graph
        self._remaining = remaining
        self.cycles: dict[Event, str] = {}  # a cycle of each event's tangle, written out
        for events in tangles:
            path = [graph.id_of(key) for key in cycle_in(remaining, events)]
            self.cycles |= dict.fromkeys(events, " → ".join(path if len(path) <= 12 else [*path[:10], "…", path[-1]]))

    def blocker(self, key: str, waiter: str) -> Blocker:
        reason, subject = self._remaining.hold_on(key) or (self._reason_if_open(key), key)
        wait = _withheld(self._graph.nodes[key]) if reason in (Reason.READY, Reason.IN_PROGRESS) else None
        if reason in _REFINED and (wait := wait or self.wait_of(key)):
            return Blocker(key, wait.reason, self._graph.id_of(waiter), wait.advice)
        return Blocker(key, reason, self._graph.id_of(waiter), self._advice(reason, subject, key, waiter))

    def wait_of(self, key: str) -> Wait | None:
        below = filter(None, map(self._waits.get, self._graph.subtasks_of(key)))
        parked = (wait for wait in below if wait.reason in (Reason.QUESTION, Reason.PARKED))
        return self._waits.get(key) or self._waits.get(self._graph.top_of(key)) or next(parked, None)

    def _reason_if_open(self, key: str) -> Reason:
        if key in self.cycles:
            return Reason.CYCLE
        if not self._remaining.can_start(key):
            return Reason.WAITING
        return Reason.IN_PROGRESS if self._graph.nodes[key].status is Status.IN_PROGRESS else Reason.READY

    def _advice(self, reason: Reason, subject: str, key: str, waiter: str) -> Advice:
        name, blocker, top = (self._graph.id_of(each) for each in (subject, key, self._graph.top_of(key)))
        drop = remedy("undepend", "drop the edge", id=self._graph.id_of(waiter), dependsOn=blocker)
        revive = remedy("status", "have it worked on", id=name, status="pending")
        text, remedies = {
            Reason.CYCLE: (f"{name} is caught in the cycle {self.cycles.get(key)}.", (remedy("fix", "break it"),)),
            Reason.MISSING: (f"There is no task {name}.", (drop, remedy("fix", "drop all such edges"))),
            Reason.CANCELLED: (f"{name} is cancelled and will never be done.", (revive, drop)),
            Reason.DEFERRED: (f"{name} is deferred.", (revive, drop)),
            Reason.REVIEW: (f"{name} is in review.", (remedy("approve", "accept it", id=name),)),
            Reason.READY: (f"{name} can start now. Work on it{'' if top == name else f', as part of task {top}'}.", ()),
            Reason.IN_PROGRESS: (f"{name} is in progress. Finish it, or wait for whoever has it.", ()),
            Reason.WAITING: (f"{name} waits for other tasks. Start with the root blockers.", ()),
        }[reason]
        return Advice(text, remedies)


def _withheld(node: Node) -> Wait | None:
    """Tell why no agent gets a task, even once it can start."""
    if node.held_by:
        text = f"Task {node.id} is held back, since a rewind of the plan (change {node.held_by}) reopened work on it."
        undo = remedy("undo", "bring back what was dropped", changeId=node.held_by)
        return Wait(Reason.REWOUND, Advice(text, (undo, remedy("accept", "keep the plan as it is now"))))
    if node.plane_hold:
        sync = remedy("sync apply", "see if that has changed")
        return Wait(Reason.IN_PLANE, Advice(f"No agent gets task {node.id}: {node.plane_hold}", (sync,)))
    return None


def _summary(
    graph: PlanGraph, remaining: Remaining, key: str, wait: Wait | None, blockers: list[Blocker], roots: list[Blocker]
) -> Advice:
    node = graph.nodes[key]
    if key in remaining.done:
        state = "is done" if node.status is Status.DONE else "counts as done, as its parent is"
        return Advice(f"Task {node.id} {state}.")
    sentences = []
    remedies: tuple[Remedy, ...] = ()
    hold = remaining.hold_on(key)
    if wait := wait or (None if hold else _withheld(node)):
        text, remedies = wait.advice
        sentences.append(text)
    elif hold:
        whose = f"Task {node.id}" if hold[1] == key else f"The parent of task {node.id}"
        if hold[0] is Reason.REVIEW:
            sentences.append(f"{whose} is in review.")
        else:
            sentences.append(f"{whose} is {hold[0].lower()}: set it to pending to have it worked on.")
    if blockers:
        names = listing((graph.id_of(blocker.key) for blocker in blockers), 10)
        sentences.append(f"Task {node.id} waits for {names}. {roots[0].advice.text}")
        remedies += roots[0].advice.remedies
    elif node.id in map(graph.id_of, graph.repeats):
        sentences.append(f"Several tasks have the id {node.id}, so none is handed out.")
        remedies = (remedy("fix", "renumber them"),)
    elif not sentences:
        state = "It is in progress." if node.status is Status.IN_PROGRESS else "It can start now."
        sentences.append(f"Nothing blocks task {node.id}. {state}")
    return Advice(" ".join(sentences), remedies)
