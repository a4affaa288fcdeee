"""An agent that is any command for the shell."""

from collections import deque

from apm_runner.application.agents import Job, Launch, Outcome, Progress
from apm_runner.domain.reports import end_of

_LONGEST_REPORT = 4000
_NOT_STARTED = (126, 127)  # as the shell says it
_NO_SCRIPT = 2  # as dash and Python say it


class CommandClient:
    reports_cost = False

    def __init__(self, name: str, command: str) -> None:
        self.name, self._command = name, command

    def launch(self, job: Job) -> Launch:
        """It gets the server's environment, so that `agentpm` finds the same plan from it."""
        return Launch(["/bin/sh", "-c", self._command], job.server.env)

    def reader(self) -> "_Reader":
        return _Reader()


class _Reader:
    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=200)

    def feed(self, line: str) -> Progress:
        self._lines.append(line[-_LONGEST_REPORT:])
        return Progress(step=line.strip())

    def finish(self, exit_code: int | None) -> Outcome:
        report = end_of("\n".join(self._lines), _LONGEST_REPORT)
        lacks_script = exit_code == _NO_SCRIPT and "No such file" in report
        # One that got going may have failed on its task alone.
        if (exit_code in _NOT_STARTED or lacks_script) and len(self._lines) <= 1:
            return Outcome(fatal=f"The command can't be run in a worktree, which has only committed files. {report}")
        return Outcome(report, error=f"It got signal {exit_code - 128}." if exit_code in (137, 143) else "")
