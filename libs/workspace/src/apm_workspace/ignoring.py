"""Has git ignore a plan, and what AgentPM keeps beside it, without changing any file that git tracks."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

from apm_workspace.git import literal_pattern
from apm_workspace.layout import ARTIFACTS, PlanLocation

_HEADING = "# AgentPM's live plan. `agentpm push` shares it, on a branch of its own."


def own_files(plan: PurePosixPath | Path) -> list[str]:
    """Give git patterns, from the plan's folder. A person's own files there are not among them."""
    name = literal_pattern(plan.name)
    if plan.parent.name != ARTIFACTS:
        return [name, f".{name}.tmp", "task_[0-9]*.md"]
    return [name, ".*.tmp", "task_*.md", "project-brief.*", "resources/reports/**", ".gitignore"]


def keep_ignored(where: PlanLocation) -> None:
    """Leave alone a plan that someone chose to track."""
    repository, folder = where.repository, where.plan_file.parent
    if repository and (repository.checkout is None or repository.is_tracked):
        return
    if repository:  # unlike a .gitignore, this outlasts any checkout or clean
        home = PurePosixPath("/", repository.path).parent.as_posix().rstrip("/")
        patterns = [f"{literal_pattern(home)}/{name}" for name in own_files(where.plan_file)]
        with suppress(OSError):
            _add_lines(repository.common_dir / "info/exclude", [_HEADING, *patterns])
    elif folder.name == ARTIFACTS:  # for the day that the project runs `git init`
        with suppress(OSError):
            _add_lines(folder / ".gitignore", [_HEADING, *(f"/{name}" for name in own_files(where.plan_file))])


def _add_lines(path: Path, lines: list[str]) -> None:
    held = path.read_bytes() if path.exists() else b""
    if lacking := [line for line in map(os.fsencode, lines) if line not in held.splitlines()]:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write((b"\n" if held and not held.endswith(b"\n") else b"") + b"\n".join(lacking) + b"\n")
