"""What a person asks of a run."""

import math

from msgspec import Struct

from apm_errors import ApmError, Code, invalid

MOST_AGENTS = 64


class Options(Struct, frozen=True):
    agents: int = 1
    clients: tuple[str, ...] = ()
    command: str = ""
    check: str = ""
    setup: str = ""
    into: str = ""
    attempts: int = 3
    timeout_seconds: float = 1800
    max_tasks: int = 0
    budget: float | None = None
    review: bool = False
    reviewer: str = ""
    reviewer_command: str = ""
    labels: tuple[str, ...] = ()
    watch: bool = False

    def validate(self) -> None:
        if not self.clients and not self.command.strip():
            raise ApmError(Code.INVALID_ARGUMENT, "No agent is chosen. Name a client, or give a command.")
        if self.clients and self.command:
            raise invalid("command", "takes the place of a client. Give only one of them.")
        if self.reviewer and self.reviewer_command:
            raise invalid("reviewerCommand", "takes the place of a reviewer. Give only one of them.")
        if not 1 <= self.agents <= MOST_AGENTS:
            raise invalid("agents", f"must be from 1 to {MOST_AGENTS}.")
        amounts = {"attempts": self.attempts, "timeout": self.timeout_seconds, "budget": self.budget}
        for name, amount in {**amounts, "maxTasks": self.max_tasks or None}.items():
            if amount is not None and not 0 < amount < math.inf:
                raise invalid(name, "must be a number above 0.")
