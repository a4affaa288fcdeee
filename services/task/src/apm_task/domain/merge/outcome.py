"""The merge as it comes out if one side is preferred wherever the two conflict."""

from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from apm_graph.waits import event_tangles, task_of
from apm_task.domain.merge.sides import Place, Side, assembled
from apm_task.domain.merge.three_way import Clash, merge_fields, merge_members, same_content
from apm_task.domain.plan.field import Merge
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import PLAIN_FIELDS, Task

# For a task that both sides added, as by importing one file. Its status is none that a side can have, since there is no
# telling whether one finished the task or the other reopened it.
_NO_PAST = Task("", "", "", extra=(("status", ""),))


class Trouble(NamedTuple):
    """A conflict that is not over one field."""

    kind: str  # removed, needed, parent, levels or cycle
    uids: tuple[str, ...]
    remover: Side | None = None


class Outcome:
    """Always a sound plan: two levels, no new dangling edge and no new cycle."""

    def __init__(self, base: Side, ours: Side, theirs: Side, preferred: Side, *, keeps_work: bool = False) -> None:
        """With `keeps_work`, a task that one side removed stays if the other changed or needs it, whichever that is."""
        self._base, self._ours, self._theirs = base, ours, theirs
        self._preferred, self._other = preferred, theirs if preferred is ours else ours
        self._keeps_work = keeps_work
        self.nodes: dict[str, Task] = {}
        self.places: dict[str, Place] = {}
        self.clashes: list[Clash] = []  # their subjects are uids
        self.troubles: list[Trouble] = []
        contested = {*self._contested_removals(ours, theirs), *self._contested_removals(theirs, ours)}
        for uid in dict.fromkeys([*ours.nodes, *theirs.nodes]):
            if uid in ours.nodes and uid in theirs.nodes:
                self.nodes[uid], self.places[uid] = self._merged(uid), self._place(uid)
            elif uid not in base.nodes:
                self._take(uid, ours if uid in ours.nodes else theirs)
        for side in (preferred, self._other) if keeps_work else (preferred,):
            self._revive({uid for uid in contested if uid in side.nodes}, side)
        self._mend_levels()
        while self._break_cycles():
            self._mend_levels()

    def _take(self, uid: str, side: Side) -> None:
        self.nodes[uid], self.places[uid] = side.nodes[uid], side.places[uid]

    def _merged(self, uid: str) -> Task:
        first, second = self._preferred.nodes[uid], self._other.nodes[uid]
        was = self._base.nodes.get(uid, _NO_PAST)
        if first == second:
            return first
        merged = merge_fields(was, first, second, uid, self.clashes, between_clones=True)
        # Order is no conflict, so it must come out the same whichever side is preferred.
        neutral = (
            merged if self._preferred is self._ours else merge_fields(was, second, first, uid, [], between_clones=True)
        )
        notes = neutral.notes
        if was.notes not in (first.notes, second.notes) and all(note.at for note in notes):
            notes = tuple(sorted(notes, key=lambda note: note.at))
        ranks = {key: rank for rank, (key, _) in enumerate(neutral.extra)}
        extra = tuple(sorted(merged.extra, key=lambda field: ranks.get(field[0], 0)))
        lists = {field.name: getattr(neutral, field.name) for field in PLAIN_FIELDS if field.merge is Merge.MEMBERS}
        return replace(merged, notes=notes, extra=extra, key_order=neutral.key_order, **lists)

    def _place(self, uid: str) -> Place:
        was, mine, other = self._base.places.get(uid), self._ours.places[uid], self._theirs.places[uid]
        if mine.parent == other.parent:
            return other if mine == was else mine
        if was and was.parent in (mine.parent, other.parent):
            return other if mine.parent == was.parent else mine
        self.troubles.append(Trouble("parent", (uid,)))
        return self._preferred.places[uid]

    def _contested_removals(self, remover: Side, keeper: Side) -> set[str]:
        """Give the tasks that one side removed, and that the other has since changed or come to need."""
        base = self._base
        removed = {uid for uid in base.nodes if uid not in remover.nodes and uid in keeper.nodes}
        troubles = []
        for uid, node in keeper.nodes.items() if removed else ():
            was, parent = base.nodes.get(uid), keeper.places[uid].parent
            is_placed_anew = was is None or base.places[uid].parent != parent
            # Losing an edge to a task that the keeper removed too is not an edit.
            if was and uid in removed and (is_placed_anew or not same_content(self._pruned(was, keeper), node)):
                troubles.append(Trouble("removed", (uid,), remover))
            elif is_placed_anew and parent in removed:
                troubles.append(Trouble("removed", (parent,), remover))
            new_edges = set(node.dependencies).difference(was.dependencies if was else ())
            troubles += [Trouble("needed", (each, uid), remover) for each in sorted(new_edges & removed)]
        self.troubles += troubles
        contested = {trouble.uids[0] for trouble in troubles}
        contested |= {keeper.places[uid].parent for uid in contested} & removed
        return contested | {uid for uid in removed if keeper.places[uid].parent in contested}

    def _pruned(self, node: Task, side: Side) -> Task:
        kept = (each for each in node.dependencies if each in side.nodes or each not in self._base.nodes)
        return replace(node, dependencies=tuple(kept))

    def _revive(self, uids: set[str], keeper: Side) -> None:
        """Keep tasks that the keeper's other side removed, with the edges that went with them."""
        for uid, node in keeper.nodes.items() if uids else ():
            if uid in uids:
                self._take(uid, keeper)
            elif uid in self.nodes and uids.intersection(node.dependencies):
                held = self.nodes[uid].dependencies
                wanted = [each for each in node.dependencies if each in uids or each in held]
                needs = merge_members([each for each in wanted if each in held], held, wanted)
                self.nodes[uid] = replace(self.nodes[uid], dependencies=needs)

    def _mend_levels(self) -> None:
        """Leave no subtask without its parent, or under another subtask."""
        while misplaced := list(filter(self._is_misplaced, self.places)):
            needed = set()
            for uid in filter(self._is_misplaced, misplaced):  # mending one may mend the next
                parent = self.places[uid].parent
                if parent in self.places:
                    self.troubles.append(Trouble("levels", (uid, parent)))
                if not self._agrees(uid):
                    self._put_back(uid)
                elif parent in self.places:
                    self._put_back(parent)
                else:
                    needed.add(parent)
            self._revive(needed, self._preferred)

    def _is_misplaced(self, uid: str) -> bool:
        parent = self.places[uid].parent if uid in self.places else ""
        return bool(parent and (parent not in self.places or self.places[parent].parent))

    def _agrees(self, uid: str) -> bool:
        return uid in self._preferred.places and self._preferred.places[uid].parent == self.places[uid].parent

    def _put_back(self, uid: str) -> None:
        if uid in self._preferred.places:
            self.places[uid] = self._preferred.places[uid]
        elif self._keeps_work and self.places[uid].parent:  # it has no parent to stay under, so it becomes a task
            self.places[uid] = Place("", "")
        else:
            del self.nodes[uid], self.places[uid]

    def _break_cycles(self) -> bool:
        """Take the other side's edges, or else its moves, out of each cycle that neither side had. Say if any were."""
        tangles = list(filter(self._is_new, _tangles(self.nodes, self.places)))
        positions = {uid: position for position, uid in enumerate(self.nodes)}
        changed = False
        for members in tangles:
            present = sorted(filter(self.nodes.__contains__, members), key=positions.__getitem__)
            self.troubles.append(Trouble("cycle", tuple(present)))
            kept = {uid: self._without_others_edges(uid, members) for uid in present}
            if any(node != self.nodes[uid] for uid, node in kept.items()):
                self.nodes |= kept
                changed = True
                continue
            for uid in [uid for uid in kept if not self._agrees(uid)]:
                self._put_back(uid)
                changed = True
        return changed

    def _is_new(self, tangle: set[str]) -> bool:
        return not any(tangle <= old for old in self._old_tangles.get(min(tangle), ()))

    @cached_property
    def _old_tangles(self) -> dict[str, list[set[str]]]:
        """Give those that either side had already, by each of their members."""
        found: dict[str, list[set[str]]] = {}
        for side in (self._ours, self._theirs):
            for tangle in _tangles(side.nodes, side.places):
                for uid in tangle:
                    found.setdefault(uid, []).append(tangle)
        return found

    def _without_others_edges(self, uid: str, members: set[str]) -> Task:
        own = self._preferred.nodes[uid].dependencies if uid in self._preferred.nodes else ()
        node = self.nodes[uid]
        return replace(
            node, dependencies=tuple(each for each in node.dependencies if each in own or each not in members)
        )


def _tangles(nodes: dict[str, Task], places: dict[str, Place]) -> list[set[str]]:
    plan = Plan()
    plan.replace_tasks(assembled(nodes, places, {uid: uid for uid in places}))
    return [set(map(task_of, tangle)) for tangle in event_tangles(plan, places)]
