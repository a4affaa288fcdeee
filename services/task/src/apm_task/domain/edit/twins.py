"""Notices a new task that repeats an unfinished one, as a retry after a lost reply does."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from unicodedata import normalize

from apm_errors import Notice, listing, remedy
from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import CLOSED, Task, id_order


class OpenTitles:
    """The uids of unfinished tasks, by title. A subtask goes under its parent, since many are "Write tests"."""

    def __init__(self, plan: Plan) -> None:
        self.uids: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)  # in the order they came
        for task in plan.tasks:
            self.changed(Edit(None, task))

    def changed(self, edit: Edit) -> None:
        before, after = dict(_keys(edit.before)), dict(_keys(edit.after))
        for uid, key in before.items() - after.items():
            del self.uids[key][uid]
            if not self.uids[key]:
                del self.uids[key]
        for uid, key in after.items():
            self.uids[key][uid] = None


def _keys(task: Task | None) -> Iterator[tuple[str, tuple[str, str]]]:
    if task:
        yield from ((node.uid, _key(node, task)) for node in task.with_subtasks() if node.status not in CLOSED)


def _key(node: Task, top: Task) -> tuple[str, str]:
    return "" if node.uid == top.uid else top.uid, " ".join(normalize("NFKC", node.title).casefold().split())


def twin_notices(plan: Plan, created: Sequence[Task]) -> list[Notice]:
    twins = {}
    for task in created:
        first = next(iter(plan.index(OpenTitles).uids.get(_key(task, plan.top(task)), ())), task.uid)
        if first != task.uid:
            twins[task.id] = plan.get(first).id
    if not twins:
        return []
    pairs = (f"{new} has the same title as {twins[new]}" for new in sorted(twins, key=id_order))
    removal = [remedy("delete", "remove it if it is a repeat", id=new) for new in twins if len(twins) == 1]
    return [Notice("DUPLICATE_TITLE", f"Task {listing(pairs, 10)}, which is still open.", tuple(removal))]
