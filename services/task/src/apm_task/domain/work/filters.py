"""Which tasks a list, or a claim, asks for."""

from dataclasses import dataclass, field, replace

from apm_task.domain.plan.documents import documents_of, key_named, keys_by_requirement
from apm_task.domain.plan.field import Kind
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import FIELDS, FINISHED, Ending, Priority, Status, Task
from apm_text import without_accents

_TEXTS = [name for name, each in FIELDS.items() if each.kind in (Kind.LINE, Kind.TEXT) and each.label]
_LISTS = [name for name, each in FIELDS.items() if each.kind is Kind.LIST]


@dataclass(frozen=True)
class TaskFilter:
    statuses: frozenset[Status] = frozenset()  # any of them
    priority: Priority | None = None
    text: str = ""
    words: tuple[str, ...] = ()  # all of them, folded, in any of its texts
    labels: frozenset[str] = frozenset()  # all of them, in folded case
    agent: str = ""
    ready: bool = False  # for lists, which apply it themselves
    document: str = ""  # as the caller named it, and after `within` its key
    _keys: dict[str, str] = field(default_factory=dict, compare=False)  # of documents, by requirement

    def within(self, plan: Plan) -> "TaskFilter":
        if not self.document:
            return self
        return replace(self, document=key_named(plan, self.document), _keys=keys_by_requirement(plan))

    def __bool__(self) -> bool:
        return bool(self.statuses or self.priority or self.text or self.words or self.document or self.finds_subtasks)

    @property
    def finds_subtasks(self) -> bool:
        """Whether a list gives the subtasks that match, where their task does not."""
        return bool(self.labels or self.agent or self.ready)

    def matches(self, plan: Plan, task: Task) -> bool:
        return (
            (not self.statuses or task.status in self.statuses)
            and self.priority in (None, task.priority or plan.top(task).priority)
            and (not self.labels or self.labels <= labels_of(plan, task))
            and (not self.agent or self.agent.casefold() == _agent_of(plan, task).casefold())
            and (not self.document or self.document in documents_of(plan, task, self._keys))
            and (not self.text or self._mentions(task) or self._mentions(plan.top(task)))
            and (not self.words or all(map(_all_text(task).__contains__, self.words)))
        )

    def _mentions(self, task: Task) -> bool:
        return any(self.text.casefold() in text.casefold() for text in (task.title, task.description))


def folded(text: str) -> str:
    """Take away case and accents."""
    return without_accents(text).casefold()


def _all_text(task: Task) -> str:
    texts: list[str] = []
    for node in task.with_subtasks():
        texts += (getattr(node, name) for name in _TEXTS)
        texts += (each for name in _LISTS for each in getattr(node, name))
        texts += (note.text for note in node.notes)
    return folded("\n".join(texts))


def labels_of(plan: Plan, task: Task) -> set[str]:
    """A subtask has its parent's too, and a type counts as a label such as type:bug."""
    kind = [f"type:{task.type}"] if task.type else []
    return {label.casefold() for label in (*task.labels, *plan.top(task).labels, *kind)}


def _agent_of(plan: Plan, task: Task) -> str:
    """Give whoever holds a task, or finished it."""
    if holder := plan.claim_on(task) or task.open_attempt:
        return holder.agent
    last = task.attempts[-1] if task.attempts and task.status in FINISHED else None
    return last.agent if last and last.ended in (Ending.COMPLETED, Ending.STATUS_SET) else ""
