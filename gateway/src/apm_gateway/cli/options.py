"""Options that most verbs take."""

from pathlib import Path
from typing import Annotated

import typer

ProjectOption = Annotated[
    Path | None, typer.Option("--project", "-C", help="The project's folder. By default, the one you are in.")
]
FileOption = Annotated[str | None, typer.Option("--file", help="A plan other than apm-artifacts/artifacts.json.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")]
