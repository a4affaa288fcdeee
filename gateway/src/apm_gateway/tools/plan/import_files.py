"""Finds the files that other tools keep in a project."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from apm_errors import ApmError, Code
from apm_text import decode_text

_MOST_FILES = 100_000  # each is a task

# The folder may be a project, or the tool's own folder in it.
_TASK_MASTER = (".taskmaster/tasks/tasks.json", "tasks/tasks.json", ".taskmaster/tasks.json", "tasks.json")
_BEADS = (".beads/issues.jsonl", ".beads/beads.jsonl", "issues.jsonl", "beads.jsonl")
_BEADS_BACKUP = (".beads/backup/issues.jsonl", "backup/issues.jsonl")
_BEADS_TABLES = ("dependencies.jsonl", "labels.jsonl", "comments.jsonl")
_BACKLOG_CONFIG = "backlog.config.yml"
_BACKLOG = ("backlog", ".backlog")
_BACKLOG_AREAS = ("tasks", "completed", "drafts", "archive/tasks", "archive/drafts")
_AGENTPM = ("apm-artifacts/artifacts.json", "artifacts.json")

USUAL_PLACES = ".taskmaster/tasks/tasks.json, .beads/issues.jsonl, backlog/tasks/ or specs/*/tasks.md"


class Found(NamedTuple):
    path: Path  # what to pass as `input` to get just this
    files: list[Path]


def sources_at(path: Path, *, is_own_project: bool) -> list[Found]:
    """Give what can be imported from a file or a folder, the likeliest first."""
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a long name
        return [_with_companions(path)]
    found = [
        *map(_with_companions, _first(path, _TASK_MASTER)),
        *map(_with_companions, _beads(path)),
        *(_backlog(home, path) for home in dict.fromkeys((*_named_backlog(path), *(path / name for name in _BACKLOG)))),
        Found(path / "specs", sorted(path.glob("specs/*/tasks.md"))),
        *(Found(file, [file]) for file in _first(path, () if is_own_project else _AGENTPM)),
    ]
    return [each for each in found if each.files] or _own_folder(path, is_own_project=is_own_project)


def package_with_sources(root: Path) -> Path | None:
    """For someone who is inside a project that has nothing to import at its top, give the nearest folder that has."""
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return None
    inside = [folder for folder in (here, *here.parents) if root in folder.parents]
    if not inside or sources_at(root, is_own_project=True):
        return None
    return next((folder for folder in inside if sources_at(folder, is_own_project=True)), None)


def _own_folder(path: Path, *, is_own_project: bool) -> list[Found]:
    """Read a folder as the one that Backlog.md or spec-kit keeps."""
    choices = [_first(path, ["tasks.md"]), sorted(path.glob("*/tasks.md")) if path.name == "specs" else []]
    if not is_own_project:
        area = _task_files(path, [""]) if path.name in _BACKLOG_AREAS else []
        choices += [_backlog(path, path.parent).files, area and area + _about_backlog(path.parent, path.parent.parent)]
    return [Found(path, files) for files in choices if files][:1]


def _beads(folder: Path) -> list[Path]:
    """A project that moved to Dolt may have an empty export left beside its backup."""
    files = [*_first(folder, _BEADS), *_first(folder, _BEADS_BACKUP)]
    return [file for file in files if file.stat().st_size] or files[:1]


def _backlog(home: Path, project: Path) -> Found:
    tasks = _task_files(home, _BACKLOG_AREAS)
    return Found(home, tasks and tasks + _about_backlog(home, project))


def _about_backlog(home: Path, project: Path) -> list[Path]:
    """Give the files that name its statuses and milestones."""
    config = _first(project, [_BACKLOG_CONFIG]) or _first(home, ["config.yml", "config.yaml"])
    return [*config, *_task_files(home, ["milestones", "archive/milestones"])]


def _named_backlog(project: Path) -> list[Path]:
    """Give the folder in the project that Backlog.md's settings name, if they do."""
    for config in _first(project, [_BACKLOG_CONFIG]):
        with suppress(OSError, ValueError):
            named = re.search(r"^backlog_directory:(.*)", decode_text(config.read_bytes()), re.MULTILINE)
            if named and (home := project / named[1].strip().strip("'\"")).resolve().is_relative_to(project.resolve()):
                return [home]
    return []


def _task_files(home: Path, areas: Iterable[str]) -> list[Path]:
    found: list[tuple[int, Path, str]] = []
    for number, folder in enumerate(home / area for area in areas):
        with suppress(OSError), os.scandir(folder) as entries:  # a glob would list millions before giving one
            names = (entry.name for entry in entries if entry.name.endswith(".md"))
            found += ((number, folder, name) for name in islice(names, _MOST_FILES + 1))
        if len(found) > _MOST_FILES:
            message = f"A plan holds at most {_MOST_FILES:,} tasks and subtasks, and {home} has more. Split it."
            raise ApmError(Code.LIMIT_EXCEEDED, message, limit=_MOST_FILES)
    return [folder / name for _, folder, name in sorted(found)]


def _first(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / name for name in names if os.path.isfile(folder / name)][:1]  # noqa: PTH113 - it never raises


def _with_companions(file: Path) -> Found:
    """Add the files that say what this one means."""
    if file.name == "issues.jsonl":
        return Found(file, [file, *(table for name in _BEADS_TABLES for table in _first(file.parent, [name]))])
    if file.suffix == ".md" and file.name != "tasks.md" and file.parent.name in _BACKLOG_AREAS:
        home = file.parent.parent
        return Found(file, [file, *(_about_backlog(home, home.parent) if home.name in _BACKLOG else ())])
    return _with_state(file)


def _with_state(file: Path) -> Found:
    """Task Master keeps the active tag in a file of its own."""
    homes = [folder for folder in file.parents[:2] if folder.name == ".taskmaster"]
    homes += [file.parent.parent / ".taskmaster"] if file.parts[-2:] == ("tasks", "tasks.json") else []
    states = [state for home in homes for state in _first(home, ["state.json"]) if state != file]
    return Found(file, [file, *states[:1]] if file.suffix == ".json" else [file])
