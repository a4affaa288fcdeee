"""A version of a plan, taken apart so that nothing in it depends on an id."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from apm_task.domain.plan.task import Counters, Header, Task, derived_uid, number_in, with_references

DANGLING = "\0"  # goes before the name in an edge that no task answers to


class Version(NamedTuple):
    tasks: Sequence[Task]
    header: Header
    counters: Counters


class Place(NamedTuple):
    parent: str  # a uid, or nothing
    name: str  # the id, less the parent's: "4" or ".2"


class Side:
    """Its `nodes` have no id and no subtasks, and their edges name uids."""

    def __init__(self, version: Version, base: "Side | None" = None, cited: Mapping[str, str] | None = None) -> None:
        self.highest_task = max([version.counters.task, *(number_in(task.id) for task in version.tasks)])
        self.nodes: dict[str, Task] = {}
        self.places: dict[str, Place] = {}
        self.ids: dict[str, str] = {}
        found = [(node, task) for task in version.tasks for node in task.with_subtasks()]
        uids = {node.uid: node.uid for node, _ in found}
        uids |= base.retitled([node for node, _ in found]) if base else {}
        uids_by_id = {node.id: uids[node.uid] for node, _ in reversed(found)}

        def uid_of(name: str) -> str:
            return uids_by_id.get(name) or DANGLING + name

        for node, task in found:
            uid = uids[node.uid]
            self.ids[uid] = node.id
            name = node.id.removeprefix(task.id) if node.id.startswith(f"{task.id}.") else node.id
            self.places[uid] = Place("" if node is task else uids[task.uid], name)
            self.nodes[uid] = replace(
                with_references(node, uid_of),
                id="",
                uid=uid,
                subtasks=(),
                dependencies=tuple(map(uid_of, node.dependencies)),
                requirements=tuple((cited or {}).get(name, name) for name in node.requirements),
            )

    def retitled(self, later: Sequence[Task]) -> dict[str, str]:
        """Give our uids by those of later versions. One that was never stored changes when the title is edited."""
        kept = {node.uid for node in later}
        gone = {
            self.ids[uid]: uid
            for uid, node in self.nodes.items()
            if uid not in kept and uid == derived_uid(self.ids[uid], node.title)
        }
        return {
            node.uid: gone.pop(node.id)
            for node in later
            if node.id in gone and node.uid not in self.nodes and node.uid == derived_uid(node.id, node.title)
        }


def assembled(nodes: Mapping[str, Task], places: Mapping[str, Place], ids: Mapping[str, str]) -> list[Task]:
    """Put nodes together again as tasks, in the order of `places`."""

    def id_of(uid: str) -> str:
        return uid[1:] if uid.startswith(DANGLING) else ids.get(uid, "")

    def named(uid: str) -> Task:
        needs = dict.fromkeys(filter(None, map(id_of, nodes[uid].dependencies)))
        return replace(with_references(nodes[uid], id_of), id=ids[uid], dependencies=tuple(needs))

    subtasks: dict[str, list[Task]] = {uid: [] for uid, place in places.items() if not place.parent}
    for uid, place in places.items():
        if place.parent:
            subtasks[place.parent].append(named(uid))
    return [replace(named(uid), subtasks=tuple(own)) for uid, own in subtasks.items()]
