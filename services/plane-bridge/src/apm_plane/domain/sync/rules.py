"""What the plan stores about syncing as a whole, and which task an item becomes."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from apm_plane.domain.model import SOURCE, GroupKind, Item
from apm_plane.domain.sync.tasks import digest

FOLLOW, UNLINKED, TAKEN = "follow", "unlinked", "taken"


@dataclass(frozen=True)
class Rule:
    """task.proto describes it, as SyncRule."""

    kind: str
    workspace: str = ""
    project_id: str = ""
    project: str = ""
    assignee_id: str = ""
    assignee: str = ""
    label_id: str = ""
    label: str = ""
    cycle_id: str = ""
    cycle: str = ""
    module_id: str = ""
    module: str = ""
    task_uid: str = ""
    item_id: str = ""

    @property
    def id(self) -> str:
        """Comes from what it follows, so it is the same in every clone."""
        return "F-" + digest(self.project_id, self.assignee_id, self.label_id, self.cycle_id, self.module_id)[:6]

    @property
    def groups(self) -> dict[GroupKind, str]:
        both: dict[GroupKind, str] = {"cycle": self.cycle_id, "module": self.module_id}
        return {kind: group_id for kind, group_id in both.items() if group_id}

    @property
    def asks_for_each(self) -> bool:
        """To assign or label an item is to ask for it, even in the backlog. Filing it in a cycle or module is not."""
        return bool(self.assignee_id or self.label_id)

    @property
    def in_words(self) -> str:
        terms = {"assigned to": self.assignee, "with the label": self.label}
        terms |= {"in the cycle": self.cycle, "in the module": self.module}
        return f"items of {self.project} " + " and ".join(f"{words} {name}" for words, name in terms.items() if name)

    def admits(self, item: Item) -> bool:
        """Leave its cycle and module aside, which an item does not show."""
        has_people = not self.assignee_id or self.assignee_id in item.assignee_ids
        return item.project_id == self.project_id and has_people and self.label_id in ("", *item.label_ids)


class Rules:
    """Those of one workspace."""

    def __init__(self, rules: Iterable[Rule], workspace: str) -> None:
        self._all = list(rules)
        self.follows = [it for it in self._all if it.kind == FOLLOW and it.workspace == workspace and it.project_id]

    def handing_over(self, item: Item) -> list[Rule]:
        """Give those that name one of its assignees, and so give it to the agents if it is in their `groups`."""
        return [rule for rule in self.follows if rule.assignee_id and rule.admits(item)]

    @cached_property
    def unlinked_uids(self) -> set[str]:
        return {rule.task_uid for rule in self._all if rule.kind == UNLINKED}

    def had_a_task(self, item: Item) -> bool:
        """Of an item that no task is linked to: its task was deleted or unlinked, or is in another clone."""
        return item.external_source == SOURCE or item.id in self._taken_ids

    @cached_property
    def _taken_ids(self) -> set[str]:
        return {rule.item_id for rule in self._all}


def taken(items: Iterable[Item]) -> list[Rule]:
    """Remember the items that can't be given our external id."""
    return [Rule(TAKEN, item_id=it.id) for it in items if it.external_id and it.external_source != SOURCE]


def uid_for(item: Item) -> str:
    """Give the uid that its task has in every clone."""
    is_ours = item.external_source == SOURCE and re.fullmatch("[0-9a-f]{32}", item.external_id)
    return item.external_id if is_ours else derived_uid(item.id)


def derived_uid(*facts: str) -> str:
    return hashlib.sha256("\0".join(("plane", *facts)).encode()).hexdigest()[:32]
