"""The whole plan file. Each task is a fragment of it, so an unchanged one is neither parsed nor encoded again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from apm_task.adapters.plan_format import header as header_format
from apm_task.adapters.plan_format.counting import check_first_list, check_subtasks, entries_of, members_of
from apm_task.adapters.plan_format.json_text import parse_exactly, read_json, refuse_repeated_keys, unreadable
from apm_task.adapters.plan_format.tasks import read_task, task_object, with_id
from apm_task.adapters.plan_format.values import MisshapenError, with_known_spellings
from apm_task.domain.plan.limits import check_plan_size, check_task_count
from apm_task.domain.plan.task import Counters, Header, Task, derived_uid, number_in

_TASK_INDENT = b"\n    "
_TASKS_PER_PART = 100
_HIGHEST_COUNT = 10**15


class PlanDocument(NamedTuple):
    tasks: Sequence[Task] = ()
    header: Header = Header()
    counters: Counters = Counters()
    fragments: Sequence[bytes] = ()  # each task's text, as found
    newline: bytes = b"\n"


def read_plan(
    data: bytes, name: str, known: Mapping[bytes, Task] | None = None, *, is_ours: bool = False
) -> PlanDocument:
    """Read a plan file, taking from `known` the tasks whose fragments it has."""
    check_plan_size(len(data))
    check_first_list(data)
    newline = b"\r\n" if b"\r\n" in data[:4096] or b"\r\0\n" in data[:4096] else b"\n"
    if newline != b"\n" and b"\0" not in data[:4096]:
        data = data.replace(newline, b"\n")

    def parse(text: bytes) -> PlanDocument:
        stored, fragments, listed = _split(text)
        header, counters = header_format.read_header(stored)
        if not is_ours:
            new = [fragment for fragment in fragments if fragment not in (known or {})]
            check_subtasks(new, len(fragments))
            refuse_repeated_keys(text, name, _doubtful(text, listed, new))
        tasks = [(known or {}).get(fragment) or _read_fragment(fragment, text, name) for fragment in fragments]
        tasks = _with_distinct_uids(_with_ids(tasks, fragments, counters))
        check_task_count(len(tasks) + sum(len(task.subtasks) for task in tasks))
        return PlanDocument(tasks, header, counters, fragments, newline)

    try:
        return read_json(data, name, parse)
    except MisshapenError as error:
        raise unreadable(name, str(error)) from None


def _split(text: bytes) -> tuple[dict[str, Any], list[bytes], memoryview]:
    """Give the keys around the tasks, the text of each task, and that of their list."""
    opening = text.lstrip()[:1]
    top = {"tasks": text} if opening == b"[" else with_known_spellings(members_of(text), header_format.KEYS)
    listed = top.get("tasks", b"null")
    if opening != b"[" and (opening != b"{" or memoryview(listed)[0] not in b"[n"):
        msgspec.json.decode(text, type=msgspec.Raw)  # a fault in the JSON itself is the better one to report
        raise MisshapenError('it must be an object with a "tasks" list')
    entries = entries_of(listed)
    stored = {key: None if key == "tasks" else parse_exactly(value) for key, value in top.items()}
    if "tasks" not in top and top.keys() - {"metadata"}:
        raise MisshapenError('it has no "tasks" list (if it is another tool\'s file, import it)')
    return stored, list(map(bytes, entries)), memoryview(listed)


def _doubtful(text: bytes, listed: memoryview, new: list[bytes]) -> Iterator[bytes]:
    """Give what surrounds the tasks, and then those that are new, a few at a time."""
    at = text.find(listed[:100])  # searching for the whole list would take as long as parsing it
    is_found = len(listed) > 100 and text.startswith(listed, at)  # a short one, such as null, may be within a string
    yield text[:at] + b"[]" + text[at + len(listed) :] if is_found else text
    for start in range(0, len(new), _TASKS_PER_PART):
        yield b"[%b]" % b",".join(new[start : start + _TASKS_PER_PART])


def _read_fragment(fragment: bytes, text: bytes, name: str) -> Task:
    try:
        return read_task(parse_exactly(fragment))
    except MisshapenError as error:
        raise unreadable(name, str(error), text.count(b"\n", 0, text.find(fragment)) + 1) from None


def _with_ids(tasks: list[Task], fragments: list[bytes], counters: Counters) -> list[Task]:
    if all(task.id for task in tasks):
        return tasks
    numbers = count(max(counters.task, *(number_in(task.id) for task in tasks)) + 1)
    return [
        task if task.id else read_task(with_id(parse_exactly(fragment), str(next(numbers))))
        for task, fragment in zip(tasks, fragments, strict=True)
    ]


def _with_distinct_uids(tasks: list[Task]) -> list[Task]:
    """A task that was copied in an editor has the uid of the original, which the first one keeps."""
    uids = [task.uid for task in tasks] + [subtask.uid for task in tasks for subtask in task.subtasks]
    if len(set(uids)) == len(uids):
        return tasks
    copies: dict[str, int] = {}

    def distinct(task: Task) -> Task:
        copy = copies[task.uid] = copies.get(task.uid, -1) + 1
        uid = task.uid
        while copy and uid in taken:
            uid = derived_uid(uid, task.id, task.title, str(copy))
        taken.add(uid)
        subtasks = tuple(map(distinct, task.subtasks))
        return task if (uid, subtasks) == (task.uid, task.subtasks) else replace(task, uid=uid, subtasks=subtasks)

    taken = set(uids)
    return list(map(distinct, tasks))


def fragment_of(task: Task) -> bytes:
    return _indented(task_object(task)).replace(b"\n", _TASK_INDENT)


def plan_parts(
    fragments: Sequence[bytes], header: Header, counters: Counters, newline: bytes = b"\n"
) -> Iterator[bytes]:
    """Give the file's content in parts that fit the processor's cache, which one string of it all would not."""
    # A line break can't be inside a string, so only the plan's own key has exactly this before it.
    before, key, after = _indented(header_format.plan_object(header, counters, [])).partition(b'\n  "tasks": [')

    def parts() -> Iterator[bytes]:
        yield before + key
        for start in range(0, len(fragments), _TASKS_PER_PART):
            yield b"," + _TASK_INDENT if start else _TASK_INDENT
            yield (b"," + _TASK_INDENT).join(fragments[start : start + _TASKS_PER_PART])
        yield (b"\n  " if fragments else b"") + after + b"\n"

    return parts() if newline == b"\n" else (part.replace(b"\n", newline) for part in parts())


def write_plan(tasks: Iterable[Task], header: Header, counters: Counters, newline: bytes = b"\n") -> bytes:
    return b"".join(plan_parts(list(map(fragment_of, tasks)), header, counters, newline))


def size_of_task(encoded: bytes) -> int:
    """Give the bytes that a task takes in the file, from its compact form."""
    text = msgspec.json.format(encoded, indent=2)
    return len(text) + text.count(b"\n") * (len(_TASK_INDENT) - 1) + len(b"," + _TASK_INDENT)


def size_of_header(header: Header) -> int:
    """Give the most bytes that the rest of the file can take, however high its counters go."""
    return len(write_plan([], header, Counters(_HIGHEST_COUNT, _HIGHEST_COUNT))) + len(_TASK_INDENT)


def _indented(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2)
