"""Options that most verbs take."""

from pathlib import Path
from typing import Annotated

import typer

ProjectOption = Annotated[
    Path | None, typer.Option("--project", "-C", help="The project's folder. By default, the one you are in.")
]
FileOption = Annotated[str | None, typer.Option("--file", help="A plan other than apm-artifacts/artifacts.json.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]
IdArgument = Annotated[str, typer.Argument(metavar="ID", help='A task\'s id: "4", or "4.2" for a subtask.')]
PriorityOption = Annotated[str | None, typer.Option("--priority", "-p", help="high, medium or low.")]
SearchOption = Annotated[
    str | None, typer.Option("--search", help="Only tasks with this in their title or description.")
]
ClaimIdOption = Annotated[str | None, typer.Option("--claim-id", help="The id that `agentpm claim` printed.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Go ahead without the task's claim.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")]
