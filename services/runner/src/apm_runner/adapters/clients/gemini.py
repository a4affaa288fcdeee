"""Gemini CLI.

No flag gives it a server or turns on its sandbox for tools. So that no settings file goes into the worktree, each agent
gets a home of its own: the person's settings with ours added, and links to the rest, such as their sign-in.
"""

import json
import os
import re
import time
from pathlib import Path
from typing import Any

from apm_runner.adapters.clients.reading import LIMIT, Event, EventReader
from apm_runner.adapters.clients.starting import (
    READING_GIT,
    SERVER,
    program,
    require_sandbox,
    server_command,
    server_files,
    settings_in,
)
from apm_runner.application.agents import Job, Launch, Outcome

STAND_INS = (".geminiignore", ".gitignore")
_NOT_SHARED = ("settings.json", "trustedFolders.json", "projects.json", "history", "tmp")
_NO_SIGN_IN, _TOO_MANY_REQUESTS = 41, 429 % 256  # exit codes
_WAIT = re.compile(r"(?:retry|reset) (?:after|in) (?=\d)(?:(\d+)h)?(?:(\d+)m(?!s))?(?:(\d+(?:\.\d+)?)s)?", re.I)
# What we allow has the lowest priority, so that the person's own rules still forbid.
_POLICY = {
    "work": """
[[rule]]
toolName = "run_shell_command"
decision = "allow"
priority = 0
allowRedirection = true
allowCommandSubstitution = true

[[rule]]
toolName = ["web_fetch", "google_web_search", "enter_plan_mode"]
decision = "deny"
priority = 999
""",
    "review": f"""
[[rule]]
toolName = "run_shell_command"
commandPrefix = {json.dumps(READING_GIT)}
decision = "allow"
priority = 0

[[rule]]
toolName = ["write_file", "replace", "web_fetch", "google_web_search", "enter_plan_mode"]
decision = "deny"
priority = 999
""",
}


class GeminiCli:
    name = "gemini"
    reports_cost = False

    def launch(self, job: Job) -> Launch:
        argv = [program("gemini", "@google/gemini-cli"), "--output-format", "stream-json"]
        require_sandbox("Gemini CLI")
        # With --skip-trust and no trust, it reads GEMINI.md, but not the project's settings, which could undo ours.
        argv += ["--skip-trust", "--allowed-mcp-server-names", SERVER]
        argv += ["--approval-mode", "auto_edit" if job.role == "work" else "default"]
        theirs, ours = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini"), job.scratch / ".gemini"
        policy = job.scratch / "policy.toml"
        files = {ours / "settings.json": json.dumps(_settings(job, theirs, policy)), policy: _POLICY[job.role]}
        links = {ours / each.name: each for each in theirs.glob("*") if each.name not in _NOT_SHARED}
        env = {"GEMINI_CLI_HOME": str(job.scratch), "GEMINI_CLI_TRUST_WORKSPACE": ""}
        return Launch(argv, env, files | server_files(job), links)

    def reader(self) -> EventReader:
        return _Reader()


def _settings(job: Job, theirs: Path, policy: Path) -> dict[str, Any]:
    settings = settings_in(theirs / "settings.json")
    command, *arguments = server_command(job)
    security = settings.get("security", {}) | {"toolSandboxing": True, "folderTrust": {"enabled": True}}
    security.setdefault("environmentVariableRedaction", {})["enabled"] = True  # commands get no key, secret or token
    return settings | {
        "security": security,
        "mcpServers": {SERVER: {"command": command, "args": arguments, "trust": True}} if job.role == "work" else {},
        "policyPaths": [*(settings.get("policyPaths") or [str(theirs / "policies")]), str(policy)],
    }


class _Reader(EventReader):
    title = "Gemini CLI"
    sign_in = "Start `gemini` and sign in, or set GEMINI_API_KEY."

    def __init__(self) -> None:
        super().__init__()
        self._words = ""  # a message comes in pieces

    def take(self, event: Event) -> None:
        if event["type"] == "message":
            self._words += event["content"] if event["role"] == "assistant" else ""
            return
        self._end_message()
        match event["type"]:
            case "tool_use":
                self.called(event["tool_name"], event["parameters"])
            case "tool_result":
                self.got(event.get("output") or event.get("error", {}).get("message", ""))
            case "error" if "loop detected" in event["message"].lower():  # it then stops, and calls that a success
                self.failed(event["message"])
            case "error":
                self.logged(event["message"])
            case "result" if event["status"] != "success":
                self.failed(event.get("error", {}).get("message", ""))
                if LIMIT.search(self.error):
                    self.limited_until = reset_time(self.error, time.time())

    def take_plain(self, line: str) -> None:
        if re.match(r"Attempt \d+ failed", line) and LIMIT.search(line):
            self.limited_until = 0
        if not line.startswith(("Warning: 256-color", "Ripgrep is not", "missing background pid", "    at ")):
            super().take_plain(line)

    def finish(self, exit_code: int | None) -> Outcome:
        self._end_message()
        if exit_code == _TOO_MANY_REQUESTS:
            self.limited_until = self.limited_until or 0
        elif exit_code == _NO_SIGN_IN:
            self.fatal = f"{self.title} is not signed in. {self.sign_in}"
        return super().finish(exit_code)

    def _end_message(self) -> None:
        if self._words:
            self.said(self._words)
        self._words = ""


def reset_time(message: str, now: float) -> float:
    if not (found := _WAIT.search(message)):
        return 0
    hours, minutes, seconds = map(float, found.groups("0"))
    return now + hours * 3600 + minutes * 60 + seconds
