"""`agentpm sync`."""

from typing import Annotated

import typer

from apm_errors import ApmError, Code
from apm_gateway.cli.options import DryRunOption, FileOption, JsonOption, ProjectOption
from apm_gateway.cli.running import EXIT_REFUSED, Reply, Tools, fail, run_verb
from apm_gateway.cli.wording import Commands
from apm_gateway.toolkit.wording import wording

commands = typer.Typer()

# What each way of running takes, besides --slug.
_TAKES = {
    "--import": set[str](),
    "--link": {"--id", "--keep"},
    "--unlink": {"--id"},
    "--keep": {"--id", "--field"},
    "--watch": {"PLANE_PROJECT", "--id", "--full", "--every"},
    "a single sync": {"PLANE_PROJECT", "--id", "--full", "--dry-run"},
}
_ACTIONS = {"--import": "import", "--link": "link", "--unlink": "unlink", "--keep": "resolve"}


@commands.command()
def sync(
    context: typer.Context,
    plane_project: Annotated[
        str | None, typer.Argument(help="Where new items go, such as ACME. Needed the first time.")
    ] = None,
    ids: Annotated[str | None, typer.Option("--id", help="Only these tasks and their subtasks: 4,7.")] = None,
    dry_run: DryRunOption = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep syncing until Ctrl-C.")] = False,
    every: Annotated[
        int | None, typer.Option(min=1, max=86_400, help="Seconds between the syncs of a watch. By default, 30.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Read every item's blockers, at a request each.")] = False,
    import_key: Annotated[
        str | None, typer.Option("--import", metavar="KEY", help="Make tasks of an item, its children and blockers.")
    ] = None,
    link: Annotated[str | None, typer.Option(metavar="KEY", help="Link the task --id to this item.")] = None,
    unlink: Annotated[bool, typer.Option("--unlink", help="Unlink the task --id from its item.")] = False,
    keep: Annotated[
        str | None, typer.Option(metavar="local|plane", help="Settle the conflicts of the task --id for this side.")
    ] = None,
    field: Annotated[str | None, typer.Option(help="With --keep: settle only this field.")] = None,
    slug: Annotated[str | None, typer.Option(help="The workspace, if not PLANE_WORKSPACE.")] = None,
    project: ProjectOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sync the plan with Plane, both ways. Exits with 4 while a conflict is left.

    Example: agentpm sync ACME --dry-run
    """
    from apm_gateway.cli.views import sync as sync_views
    from apm_gateway.cli.views.planning import progress_bar

    if not as_json:
        wording.set(Commands(context))
    options = {"PLANE_PROJECT": plane_project, "--id": ids, "--dry-run": dry_run, "--watch": watch, "--every": every}
    options |= {"--full": full, "--import": import_key, "--link": link, "--unlink": unlink, "--keep": keep}
    given = {name for name, value in (options | {"--field": field}).items() if value not in (None, False)}
    way = next((name for name in _TAKES if name in given), "a single sync")
    if stray := sorted(given - _TAKES[way] - {way}):
        message = f"{' and '.join(stray)} can't go with {way}. See agentpm sync --help."
        fail(ApmError(Code.INVALID_ARGUMENT, message), as_json=as_json)
    action = _ACTIONS.get(way, "preview" if dry_run else "apply")
    arguments = {"action": action, "project": plane_project, "id": ids, "full": full, "slug": slug}
    arguments |= {"key": import_key or link, "keep": keep, "field": field}

    async def work(tools: Tools) -> Reply:
        if watch:
            from apm_gateway.cli.sync_watch import keep_syncing

            await keep_syncing(tools, arguments, every or 0, as_json=as_json)
        with progress_bar() as progress:
            return await tools.call("plane_sync", progress=progress, **arguments)

    try:
        reply = run_verb(context, work, sync_views.show_sync, project=project, as_json=as_json, file=file)
    except KeyboardInterrupt:
        raise typer.Exit(0 if watch else 130) from None
    if reply["data"]["conflicts"] and reply["data"]["applied"]:
        raise typer.Exit(EXIT_REFUSED)
