"""The check that `init` and `doctor` suggest. They only suggest: a clone's files must never choose what is run."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from apm_errors import ApmError
from apm_gateway.setup.checks import Finding
from apm_workspace.checks import check_seconds, configured_check
from apm_workspace.git import find_checkout

# A file, what it must hold, and the command. The first that fits is taken.
_SIGNS = (
    ("justfile", r"^test\b", "just test"),
    ("Makefile", r"^test\s*:", "make test"),
    ("pnpm-lock.yaml", "", "pnpm test"),
    ("yarn.lock", "", "yarn test"),
    ("package.json", r'"test"\s*:\s*"(?!echo )', "npm test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn -q test"),
    ("uv.lock", "", "uv run pytest -q"),
    ("pyproject.toml", "", "pytest -q"),
    ("pytest.ini", "", "pytest -q"),
)


def suggestion(root: Path) -> str | None:
    """Give the step that sets a check, unless there is one, or no git to keep it in."""
    with suppress(ApmError):  # a wrong time limit is for `complete` and `doctor` to report
        if (checkout := find_checkout(root)) and not configured_check(checkout):
            command = next((command for name, sign, command in _SIGNS if _holds(root / name, sign)), "")
            if command and root != checkout.top:
                command = f"cd {shlex.quote(root.relative_to(checkout.top).as_posix())} && {command}"
            return (
                "Have each task pass a check before it is done. It runs the agent's code as you, outside the agent's "
                f"sandbox: git config agentpm.check {shlex.quote(command or 'YOUR TEST COMMAND')}"
            )
    return None


def check_the_check(root: Path) -> Iterator[Finding]:
    """Say whether work is checked here, since a clone brings the plan but not the check."""
    if not (checkout := find_checkout(root)):
        return
    seconds = check_seconds(checkout)
    if check := configured_check(checkout):
        yield Finding("ok", f"Work must pass `{check.command}` within {seconds:,} s.")
    else:
        yield Finding("note", "No check is set here, so a task is done on its agent's word.", suggestion(root) or "")


def _holds(file: Path, sign: str) -> bool:
    with suppress(OSError):
        return file.is_file() and bool(re.search(sign.encode(), file.read_bytes(), re.MULTILINE))
    return False
