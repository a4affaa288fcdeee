"""Options that most verbs take."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer


def one_of(*choices: str) -> Callable[[str], list[str]]:
    def complete(incomplete: str) -> list[str]:
        return [choice for choice in choices if choice.startswith(incomplete)]

    return complete


ProjectOption = Annotated[
    Path | None,
    typer.Option("--project", "-C", metavar="DIR", help="The project's folder. By default, the one you are in."),
]
FileOption = Annotated[
    str | None, typer.Option("--file", metavar="PATH", help="A plan other than apm-artifacts/artifacts.json.")
]
PlannerOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The model to plan with: claude-code, codex, claude, openai, or outline for none."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]
