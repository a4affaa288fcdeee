"""Options that most verbs take."""

from pathlib import Path
from typing import Annotated, Any

import typer

from apm_gateway.cli.completion import one_of, task_ids

STATUSES = ("pending", "in-progress", "review", "done", "deferred", "cancelled")


def id_argument(description: str, metavar: str = "ID") -> Any:
    return typer.Argument(metavar=metavar, help=description, autocompletion=task_ids)


ProjectOption = Annotated[
    Path | None,
    typer.Option("--project", "-C", metavar="DIR", help="The project's folder. By default, the one you are in."),
]
FileOption = Annotated[
    str | None, typer.Option("--file", metavar="PATH", help="A plan other than apm-artifacts/artifacts.json.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]
IdArgument = Annotated[str, id_argument('A task\'s id: "4", or "4.2" for a subtask.')]
PriorityOption = Annotated[
    str | None,
    typer.Option("--priority", "-p", help="high, medium or low.", autocompletion=one_of("high", "medium", "low")),
]
SearchOption = Annotated[
    str | None, typer.Option("--search", help="Only tasks with this in their title or description.")
]
ClaimIdOption = Annotated[str | None, typer.Option("--claim-id", help="The id that `agentpm claim` printed.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Go ahead without the task's claim.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")]
