"""opencode. It has no sandbox, so its shell runs only the check and a few commands for files."""

import json
import os
import re
import time
from pathlib import Path
from typing import Any

from apm_errors import ApmError, Code
from apm_runner.adapters.clients.reading import LIMIT, Event, EventReader, dollars
from apm_runner.adapters.clients.starting import (
    MODEL_KEY,
    READING_GIT,
    SECONDS_TO_START,
    SERVER,
    ask,
    own_settings,
    program,
    server_command,
    server_files,
    settings_in,
)
from apm_runner.application.agents import Job, Launch

_CONFIG = "OPENCODE_CONFIG_CONTENT"
_FOR_FILES = ("ls", "mkdir", "cp", "mv", "rm", "chmod", "head", "tail")
_MOST_REFUSALS = 4  # in a row. It would retry for ever


class Opencode:
    name = "opencode"
    reports_cost = True

    def __init__(self) -> None:
        self._is_signed_in = False

    def launch(self, job: Job) -> Launch:
        found, config = program("opencode", "opencode-ai"), _own_config(job)
        if os.environ.get(MODEL_KEY) and not self._is_signed_in:
            _require_sign_in(found, config)
            self._is_signed_in = True
        argv = [found, "run", "--pure", "--format", "json", "--agent", "build", "--title", "agentpm run"]
        argv += ["--print-logs", "--log-level", "ERROR"]  # only its log tells of a limit
        server = {"type": "local", "command": server_command(job), "timeout": SECONDS_TO_START * 1000}
        config["mcp"] = {SERVER: server | {"enabled": job.role == "work"}}
        config.setdefault("agent", {}).setdefault("build", {})["permission"] = _permission(job)
        guides = [name for name in ("AGENTS.md", "CLAUDE.md") if (job.worktree / name).exists()][:1]
        named = [*guides, *config.get("instructions", ())]
        config["instructions"] = [name if re.match("https?:|~", name) else str(job.worktree / name) for name in named]
        return Launch(argv, _given(config) | {"PWD": str(job.worktree)}, server_files(job))  # PWD sets its folder

    def reader(self) -> EventReader:
        return _Reader()


def _own_config(job: Job) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for name in ("opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"):
        config |= settings_in(Path(job.server.env["PROJECT_ROOT"], name))
    return config | own_settings(os.environ.get(_CONFIG, ""), _CONFIG)


def _given(config: dict[str, Any]) -> dict[str, str]:
    """If it read the project's settings itself it would add a `$schema` line to them, which would be committed."""
    return {_CONFIG: json.dumps(config), "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}


def _permission(job: Job) -> dict[str, object]:
    """The last rule that matches counts."""
    is_work = job.role == "work"
    commands = [*READING_GIT, *((*_FOR_FILES, *re.split(r"&&|[|;\n]", job.check)) if is_work else ())]
    return {
        **dict.fromkeys(("*_*", "external_directory", "webfetch", "websearch", "task", "question"), "deny"),
        **({f"{SERVER}_*": "allow"} if is_work else {"edit": "deny"}),
        "bash": {"*": "deny"} | {f"{each.strip()} *": "allow" for each in commands if each.strip()},
    }


def _require_sign_in(opencode: str, config: dict[str, Any]) -> None:
    """Without the key that it was meant to use, it would quietly send the code to a free hosted model."""
    models = ask([opencode, "models", "--pure"], _given(config)).stdout.split()
    if any(not model.startswith("opencode/") for model in models):
        return
    if re.search(r"\b0 credentials", ask([opencode, "auth", "list", "--pure"], _given(config)).stdout):
        message = (
            f"opencode is not given {MODEL_KEY}, as it has no sandbox to keep that from the agent, "
            "and it has no other sign-in. Run `opencode auth login` first."
        )
        raise ApmError(Code.NOT_CONFIGURED, message)


class _Reader(EventReader):
    title = "opencode"
    sign_in = "Check it with `opencode auth list`, or sign in with `opencode auth login`."

    def __init__(self) -> None:
        super().__init__()
        self._refusals = 0
        self._cause_logged = ""

    def take(self, event: Event) -> None:
        part = event.get("part", {})
        match event["type"]:
            case "text":
                self.said(part["text"])
            case "tool_use":
                self.called(part["tool"], part["state"]["input"])
                self.got(part["state"].get("output") or part["state"].get("error", ""))
            case "step_finish":
                self._refusals = 0
                self.cost = (self.cost or 0) + dollars(part["cost"])
            case "error":
                self._take_error(event["error"]["name"], event["error"].get("data", {}))

    def _take_error(self, name: str, error: Event) -> None:
        message = (self._cause_logged if name == "UnknownError" else "") or error.get("message", name)
        self.failed(f"{error.get('statusCode', '')} {message}")
        if LIMIT.search(self.error):
            wait = str(error.get("responseHeaders", {}).get("retry-after", ""))
            self.limited_until = time.time() + float(wait) if wait.isdecimal() else 0

    def take_plain(self, line: str) -> None:
        if not (found := re.match(r'timestamp=.*?[ .]error="((?:[^"\\]|\\.)*)"', line)):
            super().take_plain(line)
            return
        self._cause_logged = found[1]
        super().take_plain(found[1])
        if 'message="stream error"' in line and LIMIT.search(found[1]):
            self.limited_until, self._refusals = 0, self._refusals + 1
            self.gives_up = self._refusals >= _MOST_REFUSALS or bool(re.search("usage limit|quota", found[1], re.I))
