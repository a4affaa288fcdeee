"""What ten times the tasks, notes or history costs each verb, in processor time and memory. Linux only.

python -m benchmarks.scaling [--verbs lint undo] [--tasks 10000] [--notes 0] [--history 0] [--figures]

Each verb runs in a fork of this process, which has the modules loaded already, so that start-up can't hide how the work
grows. Its time includes git's, and its memory is what it adds to the peak of an idle fork.
"""

import argparse
import asyncio
import gc
import json
import os
import pkgutil
import runpy
import shlex
import shutil
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from apm_gateway.toolkit.call import Gateway
from apm_gateway.toolkit.catalog import action_named
from apm_launcher.embedded import embedded
from benchmarks.plans import generated_tasks, write_plan
from benchmarks.stdio_client import StdioClient

STEP, MOST_GROWTH = 10, 12
SMALLER = {"tasks": 1_000, "notes": 5_000, "history": 100}  # a plan keeps 1,000 changes
SHELL_TASKS, MOST_SHELL_SECONDS = 10_000, 1.5

LEFT_OUT = {
    "`board`, `serve` and `service`": "run until they are stopped",
    "`init`, `token` and `health`": "read no plan",
    "`interview`": "waits for a person, and then does what `plan` does",
    "`sync`": "needs Plane, whose rate limit sets its pace",
}

_TRIES = 3  # of a verb that seems to miss, since a busy machine only ever adds time
_OTHERWISE = {"tasks": 200, "notes": 0, "history": 0}
_TASKS_IN_A_CHANGE = 10
_PLAN = Path("apm-artifacts/artifacts.json")
_DOCUMENT = "# Shop\n\n## Features\n\n- Search: find a product by its name.\n- Basket: keep products until checkout.\n"
_NOT_LOADED = {"__main__", "mcp", "board", "telemetry", "models", "postgres_store", "postgres_service"}

Step = str | Callable[[], object]  # a command of agentpm's or git's, or a function to call in the project


class Case(NamedTuple):
    command: str
    before: Sequence[Step] = ()
    label: str = ""
    exit_code: int = 0
    instead: Step | None = None  # of the command, for what only an agent does with the verb's action

    @property
    def verb(self) -> str:
        return self.command.split()[0]

    @property
    def name(self) -> str:
        return f"`{self.verb}` {self.label}".strip()


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def _rewrite(edit: Callable[[list[dict[str, Any]]], None], into: str | Path = _PLAN) -> None:
    plan = json.loads(_PLAN.read_bytes())
    edit(plan["tasks"])
    Path(into).unlink(missing_ok=True)  # the saved project has a link to it
    Path(into).write_text(json.dumps(plan, indent=2))


def _damage(tasks: list[dict[str, Any]]) -> None:
    for first, second, third in zip(tasks[::50], tasks[1::50], tasks[2::50], strict=False):
        first["dependencies"].append(second["id"])
        second["dependencies"] += [first["id"], f"gone-{first['id']}"]
        third["id"] = second["id"]
        third["subtasks"] = [{"id": 1, "title": "Copied", "discoveredFrom": first["id"]}]


def _repeat_an_id(tasks: list[dict[str, Any]]) -> None:
    """Give a quarter of the tasks one id, and their subtasks another. What waited for them waits for that id."""
    copies = {task["id"]: task for task in tasks[len(tasks) // 2 : -10 : 2]}
    for task in tasks:
        task["dependencies"] = ["99" if name in copies else name for name in task["dependencies"]]
    for task in copies.values():
        task |= {"id": "99", "subtasks": [{"id": 1, "title": "Copied"}]}


def _pair_up(side: int, tasks: list[dict[str, Any]]) -> None:
    """Make a tenth of the tasks wait in pairs, one way on each side. Another tenth are in cycles on both."""
    for start in range(0, len(tasks) - 20, 20):
        first, second, third, fourth = tasks[start : start + 4]
        waiting, awaited = (first, second) if side else (second, first)
        for task, other in ((waiting, awaited), (third, fourth), (fourth, third)):
            task["dependencies"] = [other["id"]]


async def _read_every_page() -> None:
    action, asked = action_named("list"), {"projectRoot": str(Path.cwd()), "containsText": "cache", "limit": 20}
    async with embedded() as connections:
        gateway = Gateway(connections)
        while cursor := (await action.run(action.call(gateway, asked)))["data"].get("nextCursor"):
            asked["cursor"] = cursor


def _retitle(start: int, tasks: list[dict[str, Any]]) -> None:
    for task in tasks[start::4]:
        task["title"] += ", reworded"
    new_ids = range(len(tasks), len(tasks) + len(tasks) // 20)  # the same on both sides
    tasks += [{"id": each, "title": f"New {each}, side {start}", "discoveredFrom": "1", "apm": {}} for each in new_ids]
    for task in tasks:
        if notes := task["apm"].get("notes"):
            notes.append(notes[-1] | {"text": f"Seen from side {start}"})


def _write(name: str, text: str) -> Step:
    return lambda: Path(name).write_text(text)


_ANSWER = _write("../answer.json", '{"tasks": [{"title": "Print receipts", "dependencies": ["free"]}]}')
_RUN = "run --max-tasks 1 --labels chosen --check true --command 'echo built > built.txt'"
_IMPORT = ("export ../export.json", partial(shutil.rmtree, ".git/agentpm"), _PLAN.unlink)
_REWIND = ("export ../old.json", "complexity", "note free Lost", partial(os.replace, "../old.json", _PLAN))
_SIDES, _CYCLES = (
    [partial(_rewrite, partial(edit, side), f"../{name}.json") for side, name in enumerate(("ours", "theirs"))]
    for edit in (_retitle, _pair_up)
)
_MERGE = f"merge-driver {_PLAN} ../ours.json ../theirs.json"
_REPEAT = partial(_rewrite, _repeat_an_id)
_DIVERGE = (
    "push",
    "git clone --quiet ../remote.git ../clone",
    "pull -C ../clone",
    partial(_rewrite, partial(_retitle, 0), "../clone" / _PLAN),
    "push -C ../clone",
    partial(_rewrite, partial(_retitle, 1)),
)
CASES = [
    Case("plan shop.md"),
    Case("import ../export.json", _IMPORT),
    Case("import ../ours.json", _SIDES[:1], "of a copy"),
    Case("doctor"),
    *map(Case, ("status", "list", "next", "show held", "why last", "schedule", "graph", "coverage", "history")),
    Case("list --search 'cache deploy' --subtasks", label="with a search"),
    Case("list", label="filtered, every page", instead=lambda: asyncio.run(_read_every_page())),
    Case("history held", label="of a task"),
    Case("show held", [partial(_rewrite, partial(_retitle, 0))], "after an edit by hand"),
    *map(Case, ("inbox", "rules", "lint", "add Receipts --after free", "edit held --title Held", "move free held")),
    Case("status free done", label="change"),
    *map(Case, ("delete finished --yes", "depend free 200", "undepend free finished")),
    Case("expand free --json", label="as a work order", exit_code=1),
    Case("complexity"),
    Case("revise shop.md", ["plan shop.md", _write("shop.md", f"{_DOCUMENT}- Refunds: pay a customer back.\n")]),
    Case("undo", ["edit free --title Free"]),
    Case("undo", [*_IMPORT, "import ../export.json"], "of an import"),
    Case("undo LATEST", _REWIND, "of a rewind"),
    Case("accept", _REWIND),
    Case("submit ../answer.json", [_ANSWER]),
    Case(_RUN),
    Case("logs free", [_RUN]),
    *map(Case, ("claim", "context held", "note held Halfway", "complete held Built", "release held")),
    *map(Case, ("ask held Why?", "answer parked Yes", "approve reviewed", "reopen finished Broken")),
    Case("validate", [partial(_rewrite, _damage)], exit_code=1),
    Case("fix", [partial(_rewrite, _damage)]),
    Case("push"),
    Case("pull", _DIVERGE),
    *map(Case, ("generate", "export ../export.json")),
    Case("untrack", [f"git add --force {_PLAN}", "git commit --quiet --message Plan"]),
    Case(_MERGE, _SIDES),
    Case(_MERGE, _CYCLES, "with many cycles", exit_code=4),
    *(Case(verb, [_REPEAT], "with one id repeated") for verb in ("claim", "fix")),
]


def _plan(size: int, notes: int) -> dict[str, Any]:
    """Requirements, subtasks, reviews and one task's prerequisites grow with it. The notes are on the verbs' tasks."""
    tasks = generated_tasks(size)
    for number, task in enumerate(tasks):
        task |= {"labels": [f"area-{number % 7}"], "files": [f"src/part{number // 3}/*.py"]}
        task["apm"] = {"requirements": [f"R{number // 10 + 1}"]}
        if number % 10 == 5:
            task["subtasks"] = [{"id": part, "title": f"Part {part}", "status": task["status"]} for part in (1, 2)]
        elif number % 50 == 7 and task["status"] == "pending":
            task["status"] = "review"
    named: list[dict[str, Any]] = [
        {"id": "finished", "status": "done"},
        {"id": "free", "dependencies": ["finished"], "priority": "high", "labels": ["chosen"]},
        *({"id": name, "dependencies": ["finished"]} for name in ("held", "parked", "reviewed")),
    ]
    for task in named:
        note = {"kind": "note", "at": "2026-01-01T00:00:00Z", "author": "ana"}
        texts = (f"Finding {number}: dates come in UTC, and are converted once." for number in range(notes // 5))
        task |= {"title": f"The {task['id']} task", "details": "- Read it\n- Check it\n- Store it"}
        task["apm"] = {"notes": [note | {"text": text} for text in texts]}
    last = {"id": "last", "title": "Release", "dependencies": [task["id"] for task in tasks[::10]]}
    requirements = [{"id": f"R{number}", "title": f"Feature {number}"} for number in range(1, size // 10 + 2)]
    return {"tasks": [*tasks, *named, last], "metadata": {"apm": {"requirements": requirements}}}


def _start_project(tasks: int, notes: int, history: int) -> None:
    _PLAN.parent.mkdir()
    _PLAN.write_text(json.dumps(_plan(tasks, notes), indent=2))
    Path("shop.md").write_text(_DOCUMENT)
    for command in (
        "init --quiet --bare --initial-branch main ../remote.git",
        "init --quiet --initial-branch main",
        "remote add origin ../remote.git",
        "add shop.md",
        "commit --quiet --message Start",
        "push --quiet origin main",
    ):
        subprocess.run(["git", *command.split()], check=True)
    with StdioClient() as client:
        for number in range(history):
            others = [str(100 + (number // 2 * _TASKS_IN_A_CHANGE + each) % 100) for each in range(_TASKS_IN_A_CHANGE)]
            status = "pending" if number % 2 else "deferred"
            client.call("apm_task_modify", action="update_status", id=",".join([*others, "held"]), status=status)
        client.stop()


class Project:
    """A folder in which to run commands, beside a remote and the files that they read."""

    def __init__(self, home: Path) -> None:
        self._live, self._saved, self._log = home / "live", home / "saved", home / "log"
        (self._live / "project").mkdir(parents=True)

    @classmethod
    @contextmanager
    def after(cls, *steps: Step) -> Iterator["Project"]:
        with tempfile.TemporaryDirectory() as home:
            project = cls(Path(home))
            for step in steps:
                project.run(step)
            project._live.rename(project._saved)
            yield project

    def prepare(self, case: Case) -> None:
        if (folder := self._live / "project" / _PLAN.parent).exists():
            # Its task files are put aside, since ext4 may be slow to make files where thousands have just been deleted.
            (folder / _PLAN.name).unlink(missing_ok=True)
            folder.rename(tempfile.mkdtemp(dir=self._live.parent))
        shutil.rmtree(self._live, ignore_errors=True)
        shutil.copytree(self._saved, self._live, copy_function=_copy)
        for step in case.before:
            self.run(step)

    def measure(self, case: Case) -> Cost:
        self.prepare(case)
        command = case.command
        if "LATEST" in command:
            self.run("history --json")
            command = command.replace(
                "LATEST", str(json.loads(self._log.read_bytes())["data"]["changes"][0]["changeId"])
            )
        idle, busy = self.run(lambda: None), self.run(case.instead or command, case.exit_code)
        return Cost(busy.seconds - idle.seconds, busy.megabytes - idle.megabytes)

    def run(self, step: Step, exit_code: int = 0) -> Cost:
        """Even set-up is done in a fork, since memory that this process had freed would be a verb's for nothing."""
        sys.stdout.flush()
        if not (child := os.fork()):
            os._exit(self._as_child(step))
        _, status, usage = os.wait4(child, 0)
        if os.waitstatus_to_exitcode(status) != exit_code:
            raise RuntimeError(f"{step} failed:\n{self._log.read_text()[-2000:]}")
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    def _as_child(self, step: Step) -> int:
        try:
            os.chdir(self._live / "project")
            with Path(os.devnull).open() as nothing, self._log.open("w") as log:
                for number, file in enumerate((nothing, log, log)):
                    os.dup2(file.fileno(), number)
            if callable(step):
                step()
            elif step.startswith("git "):
                return subprocess.run(shlex.split(step)).returncode
            else:
                sys.argv[1:] = shlex.split(step)
                runpy.run_module("apm_launcher", run_name="__main__")
        except SystemExit as ending:
            return int(ending.code or 0)
        except BaseException:
            traceback.print_exc()
            return 70
        finally:
            sys.stdout.flush()
        return 0


def _copy(source: str, target: str) -> None:
    """A copy of the plan would count as an edit by hand, which takes longer to load."""
    (os.link if source.endswith(".json") else shutil.copy2)(source, target)


def _load_modules() -> None:
    for package in ("apm_launcher", "apm_gateway", "apm_task", "apm_dependency", "apm_brief", "apm_runner"):
        _load(package)
    gc.freeze()


def _load(name: str) -> None:
    for module in pkgutil.iter_modules(getattr(import_module(name), "__path__", [])):
        if module.name not in _NOT_LOADED and "postgres" not in module.name:
            _load(f"{name}.{module.name}")


def _growth(smaller: Cost, larger: Cost) -> Cost:
    return Cost(larger.seconds / smaller.seconds, larger.megabytes / smaller.megabytes)


def _least(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(min, zip(*costs, strict=True)))


def along(axis: str, size: int, cases: Sequence[Case]) -> Iterator[tuple[Cost, Cost]]:
    """Give each case's cost at this size and at ten times it."""
    states = ("claim parked", "ask parked Which?", "claim reviewed", "complete reviewed Built --review", "claim held")
    starts = (partial(_start_project, **_OTHERWISE | {axis: each}) for each in (size, size * STEP))
    with Project.after(next(starts), *states) as small, Project.after(next(starts), *states) as large:
        for case in cases:
            tries: list[tuple[Cost, Cost]] = []
            for _ in range(_TRIES):
                tries.append((small.measure(case), large.measure(case)))
                smaller, larger = map(_least, zip(*tries, strict=True))
                if max(_growth(smaller, larger)) <= MOST_GROWTH:
                    break
            yield smaller, larger


def from_the_shell(case: Case) -> float:
    """Give the median processor time of a new process, start-up included, on the plan of the other benchmarks."""
    command = [sys.executable, "-m", "apm_launcher", *shlex.split(case.command)]
    start = ("git init --quiet", lambda: write_plan(Path(), generated_tasks(SHELL_TASKS)), "edit 1 --title First")
    with Project.after(*start) as project:
        timed = []
        for _ in range(_TRIES):
            project.prepare(case)
            timed.append(project.run(partial(os.execv, command[0], command)).seconds)
    return sorted(timed)[_TRIES // 2]


def _cell(smaller: Cost, larger: Cost, *, with_figures: bool) -> str:
    growth = _growth(smaller, larger)
    figures = f" ({larger.seconds:.2f} s, {larger.megabytes:.0f} MB)" * with_figures
    return f"{growth.seconds:.1f}, {growth.megabytes:.1f}{figures}"


def _print_growth(sizes: dict[str, int], cases: Sequence[Case], *, with_figures: bool) -> bool:
    columns = [list(along(axis, size, cases)) for axis, size in sizes.items()]
    headings = (f"{axis.capitalize()}, {size:,} to {size * STEP:,}" for axis, size in sizes.items())
    print(f"| Times the time, and the memory | {' | '.join(headings)} | At most {MOST_GROWTH} |")
    print(f"|---{'|--:' * len(sizes)}|---|")
    verdicts = []
    for case, *row in zip(cases, *columns, strict=True):
        verdicts.append(all(max(_growth(*costs)) <= MOST_GROWTH for costs in row))
        cells = " | ".join(_cell(*costs, with_figures=with_figures) for costs in row)
        print(f"| {case.name} | {cells} | {'met' if verdicts[-1] else 'missed'} |")
    print(f"\nLeft out: {'; '.join(f'{verbs} {why}' for verbs, why in LEFT_OUT.items())}.\n")
    return all(verdicts)


def _print_shell(cases: Sequence[Case]) -> bool:
    print(f"| From the shell, {SHELL_TASKS:,} tasks | Processor time, s | Under {MOST_SHELL_SECONDS} |\n|---|--:|---|")
    verdicts = []
    for case in cases:
        verdicts.append((seconds := from_the_shell(case)) < MOST_SHELL_SECONDS)
        print(f"| {case.name} | {seconds:.2f} | {'met' if verdicts[-1] else 'missed'} |")
    return all(verdicts)


def _isolate(home: str) -> None:
    """Keep the user's settings, keys and coding clients out of it."""
    kept = {name: value for name, value in os.environ.items() if name.startswith("PYTHON")}
    programs = [Path(sys.executable).parent, Path(shutil.which("git") or "").parent, os.defpath]
    os.environ.clear()
    os.environ.update(kept, HOME=home, PATH=os.pathsep.join(map(str, programs)), USER="benchmark", LANG="C.UTF-8")
    Path(home, ".gitconfig").write_text("[user]\nname = Benchmark\nemail = benchmark@example.com\n[gc]\nauto = 0\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    verbs = sorted({case.verb for case in CASES})
    parser.add_argument("--verbs", nargs="+", choices=verbs, default=verbs, metavar="VERB")
    for axis, size in SMALLER.items():
        parser.add_argument(f"--{axis}", type=int, default=size, help=f"the smaller size ({size:,}), or 0 to skip it")
    parser.add_argument("--figures", action="store_true", help="add the seconds and megabytes at the larger size")
    parser.add_argument("--no-shell", action="store_true", help="skip the commands that are timed with their start-up")
    options = parser.parse_args()
    if 0 < options.tasks < _OTHERWISE["tasks"]:
        parser.error(f"--tasks must be at least {_OTHERWISE['tasks']}")
    sizes = {axis: size for axis in SMALLER if (size := getattr(options, axis))}
    cases = [case for case in CASES if case.verb in options.verbs]
    in_shell = [case for case in cases if case.name in ("`schedule`", "`complexity`", "`undo` of an import")]
    with tempfile.TemporaryDirectory() as home:
        _isolate(home)
        _load_modules()
        is_met = _print_growth(sizes, cases, with_figures=options.figures) if sizes else True
        if in_shell and not options.no_shell:
            is_met &= _print_shell(in_shell)
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}")
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
