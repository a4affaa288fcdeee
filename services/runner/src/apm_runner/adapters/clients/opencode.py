"""opencode. It has no sandbox, so its shell runs only the check and a few commands for files."""

import json
import os
import re
import time
from functools import cached_property

from apm_errors import ApmError, Code
from apm_runner.adapters.clients.reading import LIMIT, Event, EventReader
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
)
from apm_runner.application.agents import Job, Launch

_CONFIG = "OPENCODE_CONFIG_CONTENT"
_FOR_FILES = ("ls", "mkdir", "cp", "mv", "rm", "chmod", "head", "tail")
_MOST_REFUSALS = 4  # in a row. It would retry for ever


class Opencode:
    name = "opencode"
    reports_cost = True

    @cached_property
    def _program(self) -> str:
        found = program("opencode", "opencode-ai")
        if os.environ.get(MODEL_KEY) and not _is_signed_in(found):  # it would quietly use a free hosted model instead
            raise ApmError(
                Code.NOT_CONFIGURED,
                f"opencode is not given {MODEL_KEY}, as it has no sandbox to keep that from the agent, "
                "and it has no other sign-in. Run `opencode auth login` first.",
            )
        return found

    def launch(self, job: Job) -> Launch:
        argv = [self._program, "run", "--pure", "--format", "json", "--agent", "build", "--title", "agentpm run"]
        argv += ["--print-logs", "--log-level", "ERROR"]  # only its log tells of a limit
        is_work = job.role == "work"
        commands = [*READING_GIT, *((*_FOR_FILES, *re.split(r"&&|[|;\n]", job.check)) if is_work else ())]
        permission = {  # the last rule that matches counts
            **dict.fromkeys(("*_*", "external_directory", "webfetch", "websearch", "task", "question"), "deny"),
            **({f"{SERVER}_*": "allow"} if is_work else {"edit": "deny"}),
            "bash": {"*": "deny"} | {f"{each.strip()} *": "allow" for each in commands if each.strip()},
        }
        server = {"type": "local", "command": server_command(job), "timeout": SECONDS_TO_START * 1000}
        ours = {"mcp": {SERVER: server | {"enabled": is_work}}, "agent": {"build": {"permission": permission}}}
        config = own_settings(os.environ.get(_CONFIG, ""), _CONFIG) | ours
        # It takes its folder from PWD.
        return Launch(argv, {_CONFIG: json.dumps(config), "PWD": str(job.worktree)}, server_files(job))

    def reader(self) -> EventReader:
        return _Reader()


def _is_signed_in(opencode: str) -> bool:
    if any(not model.startswith("opencode/") for model in ask([opencode, "models", "--pure"]).stdout.split()):
        return True
    return not re.search(r"\b0 credentials", ask([opencode, "auth", "list", "--pure"]).stdout)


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
                self.cost = (self.cost or 0) + float(part["cost"])
            case "error":
                self._take_error(event["error"]["name"], event["error"].get("data", {}))

    def _take_error(self, name: str, error: Event) -> None:
        message = (self._cause_logged if name == "UnknownError" else "") or error.get("message", name)
        self.failed(f"{error.get('statusCode', '')} {message}")
        if LIMIT.search(self.error):
            wait = str(error.get("responseHeaders", {}).get("retry-after", ""))
            self.limited_until = time.time() + int(wait) if wait.isdecimal() else 0

    def take_plain(self, line: str) -> None:
        if not (found := re.match(r'timestamp=.*?[ .]error="((?:[^"\\]|\\.)*)"', line)):
            super().take_plain(line)
            return
        self._cause_logged = found[1]
        super().take_plain(found[1])
        if 'message="stream error"' in line and LIMIT.search(found[1]):
            self.limited_until, self._refusals = 0, self._refusals + 1
            self.gives_up = self._refusals >= _MOST_REFUSALS or bool(re.search("usage limit|quota", found[1], re.I))
