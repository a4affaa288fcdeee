"""What waits for what in a list of checkboxes."""

import re
from itertools import pairwise

from apm_checklists.model import Listed
from apm_graph.phases import is_setup, wait_for_phase

OPTIONAL = "optional"

_DEPENDS = re.compile(
    r"(?:(?<!not )\b(?:depends on|blocked by)|\n[ *_-]*dependencies\**:)[*: ]+((?:[^.;()\n]|\.\d){1,200})", re.I
)


def put_in_order(runs: list[list[Listed]], are_phases: list[bool], is_numbered: bool) -> list[str]:
    """Fill in the needs of tasks that come in runs. Give the stated dependencies that name nothing earlier."""
    tasks = [task for run in runs for task in run]
    unused = [text for siblings in (tasks, *(task.subtasks for task in tasks)) for text in _add_stated(siblings)]
    if is_numbered:
        for siblings in (tasks, *(task.subtasks for task in tasks)):
            _chain(siblings)
        return unused
    if is_setup(tasks[0].title):
        for task in runs[0][1:]:
            task.needs = task.needs or [tasks[0].id]
    needs, optional = {task.id: task.needs for task in tasks}, {task.id for task in tasks if OPTIONAL in task.labels}
    phases = ([task.id for task in run] for run, is_phase in zip(runs, are_phases, strict=True) if is_phase)
    for earlier, later in pairwise(phases):
        wait_for_phase(needs, earlier, later, optional)
    return unused


def _chain(siblings: list[Listed]) -> None:
    """A numbered list runs in order, except that nothing waits for what is optional."""
    before: list[str] = []
    for task in siblings:
        task.needs = list(dict.fromkeys([*task.needs, *before]))
        before = before if OPTIONAL in task.labels else [task.id]


def _add_stated(siblings: list[Listed]) -> list[str]:
    earlier: dict[str, str] = {}
    unused, names = [], {_key(name) for task in siblings for name in (task.title, task.number)}
    for task in siblings:
        for stated in _DEPENDS.finditer(text := f"{task.title}\n{task.details}"):
            # Within a sentence, as in "speed also depends on the cache", it need not be about tasks at all.
            phrase, is_prose = stated[1], re.fullmatch(r"\w [a-z]", text[stated.start() - 2 : stated.start() + 1])
            for name in [phrase] if _key(phrase) in earlier else re.split(r",? and |, ", phrase):
                if found := earlier.get(_key(name)):
                    task.needs += [found] * (found not in task.needs)
                elif _key(name) not in ("", "none") and (not is_prose or _key(name) in names):
                    unused.append(f"“{task.title}” on “{name.strip()}”")
        earlier |= {key: task.id for name in (task.title, task.number) if (key := _key(name))}
    return unused


def _key(name: str) -> str:
    name = re.split(r",? depends on|[(:]", name.casefold())[0]
    return re.sub(r"^(?:the|tasks?) ", "", " ".join(re.findall(r"\w+", name)))
