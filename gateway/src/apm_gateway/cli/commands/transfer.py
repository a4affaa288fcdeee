"""`agentpm import`, `export` and `merge-driver`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from apm_errors import ApmError, Code, listing
from apm_gateway.cli.options import DryRunOption, FileOption, JsonOption, ProjectOption
from apm_gateway.cli.running import EXIT_REFUSED, Reply, Tools, fail, project_root, run_verb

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
    from apm_gateway.cli.output import console, plain

    console.print(plain(reply["message"]), soft_wrap=True)
    if changes := _id_changes(reply):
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


@commands.command("merge-driver", rich_help_panel=_PANEL)
def merge_driver(
    context: typer.Context,
    base: Annotated[Path | None, typer.Argument(help="The common ancestor (git's %O).")] = None,
    ours: Annotated[Path | None, typer.Argument(help="Our version, which gets the result (%A).")] = None,
    theirs: Annotated[Path | None, typer.Argument(help="Their version (%B).")] = None,
    install: Annotated[bool, typer.Option("--install", help="Make git use this for the project's plan.")] = False,
    project: ProjectOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Merge two versions of a plan by task and field, for git.

    Example: agentpm merge-driver --install
    """
    if install and not base:
        _install(project, file, as_json)
        return
    if install or not (base and ours and theirs):
        fail(
            ApmError(Code.INVALID_ARGUMENT, "Give either three files (base, ours, theirs) or --install."),
            as_json=as_json,
        )

    async def work(tools: Tools) -> Reply:
        from apm_gateway.cli.transfers import merged

        return await merged(tools, base, ours, theirs)

    if not run_verb(context, work, _show_merge, project=project, file=file, as_json=as_json)["success"]:
        raise typer.Exit(EXIT_REFUSED)


def _install(project: Path | None, file: str | None, as_json: bool) -> None:
    from apm_gateway.cli.merge_driver import install_merge_driver
    from apm_gateway.cli.output import console, plain, print_json

    try:
        attributes = install_merge_driver(project_root(project), file)
    except ApmError as error:
        fail(error, as_json=as_json)
    message = f"Git now merges the plan by task and field. Commit {attributes}, and run this once in every other clone."
    if as_json:
        print_json({"success": True, "data": {"attributesPath": str(attributes)}, "message": message})
    else:
        console.print(plain(message), soft_wrap=True)


def _show_merge(reply: Reply) -> None:
    from apm_gateway.cli.output import errors, plain

    lines = [f"conflict: {each['message']}" for each in reply["data"]["conflicts"]]
    if lines:
        lines.append("All else is merged. Keep one side between each pair of markers, then run agentpm validate.")
    if changes := _id_changes(reply):
        lines.insert(0, f"renumbered theirs: {listing(changes, _MOST_IDS_SHOWN)}")
    for line in lines:
        errors.print(plain(f"agentpm: {line}"))


def _id_changes(reply: Reply) -> list[str]:
    return [f"{old} → {new}" for old, new in reply["data"]["idMap"].items()]
