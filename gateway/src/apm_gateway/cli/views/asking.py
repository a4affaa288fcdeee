"""Questions to the person at the terminal."""

import shutil
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import typer
from rich.text import Text

from apm_gateway.cli.runtime.running import EXIT_INTERRUPTED
from apm_gateway.cli.views.output import Shown, errors, plain, print_warnings, progress_bar, say


def can_ask(*, as_json: bool) -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty() and not as_json


@contextmanager
def _interruptible() -> Iterator[None]:
    """The event loop's handler would not notice Ctrl-C until a line had been entered."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def confirm(question: str) -> bool:
    """Ask for a yes, which Enter alone is not."""
    try:
        with _interruptible():
            return typer.confirm(question, default=False, err=True)
    except typer.Abort:
        raise typer.Exit(EXIT_INTERRUPTED) from None


def ask_in_interview(turn: Shown) -> str | None:
    """Put an interview's question, and give the answer, or None if the person leaves."""
    progress_bar.close()
    print_warnings(turn.get("warnings", ()))
    stage = turn["stage"].replace("_", " ").capitalize()
    errors.print(Text.assemble("\n", (stage, "bold cyan"), (f"  {len(turn['openStages'])} to go", "dim")))
    errors.print(plain(turn["question"]))
    errors.print(Text("An empty line ends your answer. Ctrl-D leaves, and keeps what you have said.", "dim"))
    lines: list[str] = []
    try:
        with _interruptible(), suppress(EOFError):
            while (line := input()).strip() or not lines:
                lines += [line] if line.strip() else []
    except KeyboardInterrupt:
        return None
    return "\n".join(lines) or None


def ask_for_client(names: Sequence[str]) -> str:
    found = [name for name in names if shutil.which(name)]
    say(plain(f"The agents will spend your subscription or credit. Installed: {', '.join(found) or 'none'}."), errors)
    try:
        with _interruptible():
            return str(typer.prompt(f"Which client ({', '.join(names)})?", prompt_suffix=" ", err=True))
    except typer.Abort:
        print(file=sys.stderr)
        raise KeyboardInterrupt from None
