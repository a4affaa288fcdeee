"""`agentpm import`, `export` and `merge-driver`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from apm_errors import ApmError, Code
from apm_gateway.cli.options import DryRunOption
from apm_gateway.cli.running import EXIT_REFUSED, Reply, Tools
from apm_gateway.cli.verbs import Job, verb

commands = typer.Typer()


@verb(commands, "import")
def import_(
    source: Annotated[
        Path | None, typer.Argument(help="A file or a project's folder. By default, this project.")
    ] = None,
    tag: Annotated[str | None, typer.Option(help="The Task Master tag or spec-kit feature to take.")] = None,
    replacing: Annotated[bool, typer.Option("--replace", help="Make the plan an exact copy of this export.")] = False,
    dry_run: DryRunOption = False,
) -> Job:
    """Add tasks from Task Master, Beads, Backlog.md, spec-kit or an export.

    Example: agentpm import --dry-run
    """
    from apm_gateway.cli.views.transfer import show_import

    async def work(tools: Tools) -> Reply:
        from apm_gateway.tools.plan.import_files import package_with_sources

        path = source.absolute() if source else package_with_sources(tools.root)
        return await tools.call(
            "apm_plan", action="import", input=path and str(path), tag=tag, replace=replacing or None, dryRun=dry_run
        )

    return Job(work, show_import)


@verb(commands)
def export(
    output: Annotated[Path | None, typer.Argument(help="The file to write. By default, standard output.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> Job:
    """Write the whole plan as artifacts.json, from whichever store holds it.

    Example: agentpm export plan.json
    """
    from apm_gateway.cli.views.transfer import show_export

    target = None if output in (None, Path("-")) else output

    async def work(tools: Tools) -> Reply:
        from apm_gateway.cli.transfers import exported
        from apm_gateway.cli.views.output import with_controls_escaped
        from apm_workspace.files import write_atomically

        if target and target.exists() and not target.is_file():  # a pipe or a device would be replaced, not written to
            raise ApmError(Code.INVALID_ARGUMENT, f"{target} is not a file. Name one, or redirect standard output.")
        if target and target.exists() and not force:
            raise ApmError(Code.CONFIRMATION_REQUIRED, f"{target} exists. Give another name, or --force to replace it.")
        content, reply = await exported(tools)
        if target is None:
            sys.stdout.buffer.write(with_controls_escaped(content) if sys.stdout.isatty() else content)
            return reply
        write_atomically(target.resolve(), content)
        reply["data"]["path"] = str(target.absolute())
        return reply | {"message": f"{reply['message']} to {target}"}

    return Job(work, show_export, owns_stdout=target is None)


@verb(commands, "merge-driver")
def merge_driver(
    base: Annotated[Path | None, typer.Argument(help="The common ancestor (git's %O).")] = None,
    ours: Annotated[Path | None, typer.Argument(help="Our version, which gets the result (%A).")] = None,
    theirs: Annotated[Path | None, typer.Argument(help="Their version (%B).")] = None,
    path: Annotated[str | None, typer.Argument(help="The plan's path in the repository (%P).")] = None,
    install: Annotated[bool, typer.Option("--install", help="Make git use this for the project's plan.")] = False,
) -> Job:
    """Merge two versions of a plan by task and field, for git.

    Example: agentpm merge-driver --install
    """
    from apm_gateway.cli.views.transfer import show_merge

    if install and not base:
        return Job(_install)
    if install or not (base and ours and theirs):
        raise ApmError(Code.INVALID_ARGUMENT, "Give either three files (base, ours, theirs) or --install.")

    async def work(tools: Tools) -> Reply:
        from apm_gateway.cli.transfers import merged

        # Git runs a driver at the top of the checkout, and the project may begin below it.
        return await merged(replace(tools, root=Path.cwd(), file=path) if path else tools, base, ours, theirs)

    return Job(work, show_merge, lambda reply: 0 if reply["success"] else EXIT_REFUSED)


async def _install(tools: Tools) -> Reply:
    from apm_gateway.setup.merge_driver import install

    attributes = install(tools.root, tools.file)
    message = f"Git now merges the plan by task and field. Commit {attributes}, and run this once in every other clone."
    return {"success": True, "data": {"attributesPath": str(attributes)}, "message": message}
