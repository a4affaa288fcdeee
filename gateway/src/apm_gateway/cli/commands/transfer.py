"""`agentpm import`, `export` and `merge-driver`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from apm_errors import ApmError, Code
from apm_gateway.cli.options import DryRunOption, FileOption, JsonOption, ProjectOption
from apm_gateway.cli.running import Reply, Tools, run_verb

commands = typer.Typer()

_PANEL = "Moving plans"
_MOST_IDS_SHOWN = 20


@commands.command("import", rich_help_panel=_PANEL)
def import_(
    context: typer.Context,
    source: Annotated[
        Path | None, typer.Argument(help="A file or a project's folder. By default, this project.")
    ] = None,
    tag: Annotated[str | None, typer.Option(help="The Task Master tag or spec-kit feature to take.")] = None,
    dry_run: DryRunOption = False,
    project: ProjectOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add tasks from Task Master, Beads, Backlog.md, spec-kit or an export.

    Example: agentpm import --dry-run
    """

    async def work(tools: Tools) -> Reply:
        path = str(source.absolute()) if source else None
        return await tools.call("apm_plan", action="import", input=path, tag=tag, dryRun=dry_run)

    run_verb(context, work, _show_import, project=project, file=file, as_json=as_json)


def _show_import(reply: Reply) -> None:
    from apm_errors import listing
    from apm_gateway.cli.output import console, plain

    console.print(plain(reply["message"]), soft_wrap=True)
    if changes := [f"{old} → {new}" for old, new in reply["data"]["idMap"].items()]:
        more = " (--json gives them all)" if len(changes) > _MOST_IDS_SHOWN else ""
        console.print(plain(f"New ids: {listing(changes, _MOST_IDS_SHOWN)}{more}"), soft_wrap=True)


@commands.command(rich_help_panel=_PANEL)
def export(
    context: typer.Context,
    output: Annotated[Path | None, typer.Argument(help="The file to write. By default, standard output.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    project: ProjectOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the whole plan as artifacts.json, from whichever store holds it.

    Example: agentpm export plan.json
    """
    target = None if output in (None, Path("-")) else output

    async def work(tools: Tools) -> Reply:
        from apm_gateway.cli.transfers import exported
        from apm_workspace.files import write_atomically

        if target and target.exists() and not force:
            raise ApmError(Code.CONFIRMATION_REQUIRED, f"{target} exists. Give another name, or --force to replace it.")
        content, reply = await exported(tools)
        if target is None:
            sys.stdout.buffer.write(content)
            return reply
        write_atomically(target.resolve(), content)
        reply["data"]["path"] = str(target.absolute())
        return reply | {"message": f"{reply['message']} to {target}"}

    def show(reply: Reply) -> None:
        from apm_gateway.cli.output import console, plain

        if target:
            console.print(plain(reply["message"]), soft_wrap=True)

    run_verb(context, work, show, project=project, file=file, as_json=as_json and target is not None)
