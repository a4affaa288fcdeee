"""`agentpm sync`."""

import asyncio

import typer

from apm_errors import YOURS, ApmError, Code
from apm_gateway.cli.runtime.running import EXIT_REFUSED
from apm_gateway.cli.runtime.verbs import AS_JSON, command
from apm_gateway.cli.runtime.wording import option_names, placeholder
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.tool import Params
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import DRY_RUN
from apm_gateway.tools.plane.bridge import SLUG
from apm_gateway.tools.plane.sync import FIELD, FULL, IDS, KEEP, PROJECT

WATCH = params.flag("watch", "Keep syncing until Ctrl-C")
EVERY = params.integer("every", "Seconds between the syncs of a watch. By default, 30", most=86_400)
IMPORT = params.identifier("import", "Make tasks of an item, its children and blockers").cli("KEY")
LINK = params.identifier("link", "Link the task --id to this item").cli("KEY")
UNLINK = params.flag("unlink", "Unlink the task --id from its item")

_OPTIONS = (PROJECT, IDS, DRY_RUN, WATCH, EVERY, FULL, IMPORT, LINK, UNLINK, KEEP, FIELD)
# The option that chooses each way of running, its action, and what else it takes.
_WAYS: list[tuple[params.Param[object] | None, str, Params]] = [
    (IMPORT, "import", ()),
    (LINK, "link", (IDS, KEEP)),
    (UNLINK, "unlink", (IDS,)),
    (KEEP, "resolve", (IDS, FIELD)),
    (WATCH, "apply", (PROJECT, IDS, FULL, EVERY)),
    (DRY_RUN, "preview", (PROJECT, IDS, FULL)),
    (None, "apply", (PROJECT, IDS, FULL)),
]


@command(
    Verb(
        "sync project",
        Section.MEND,
        "sync.show_sync",
        lambda reply: EXIT_REFUSED if reply["data"]["conflicts"] and reply["data"]["applied"] else 0,
        covers={
            "sync apply": lambda given: given,
            "sync resolve": lambda given: {"id": YOURS, **given},
            "sync preview": lambda given: {**given, "dryRun": True},
            "sync unlink": lambda given: {"id": YOURS, **given, "unlink": True},
            "sync link": lambda given: {**given, "link": given["key"]},
            "sync import": lambda given: {"import": given["key"]},
        },
    ),
    optional=[*_OPTIONS, SLUG.cli(help="The workspace, if not PLANE_WORKSPACE.")],
)
async def sync(call: Call) -> Reply:
    """Sync the plan with Plane, both ways. Exits with 4 while a conflict is left.

    Example: agentpm sync ACME --dry-run
    """
    way, action, takes = next(each for each in _WAYS if each[0] is None or each[0] in call)
    if stray := [param for param in _OPTIONS if param in call and param not in (way, *takes)]:
        names = sorted(placeholder(param) if param is PROJECT else option_names(param)[0] for param in stray)
        message = f"{' and '.join(names)} can't go with {option_names(way)[0] if way else 'a single sync'}."
        raise ApmError(Code.INVALID_ARGUMENT, f"{message} See agentpm sync --help.")
    if way is WATCH:
        from apm_gateway.cli.commands.sync_watch import keep_syncing

        try:
            await keep_syncing(call, call.get(EVERY, 0), as_json=call[AS_JSON])
        except asyncio.CancelledError:  # Ctrl-C is how a watch is meant to end
            raise typer.Exit from None
    arguments = {**call.values, "id": ",".join(call.get(IDS, [])), "key": call.get(IMPORT) or call.get(LINK)}
    return await call.run(f"sync {action}", **arguments)
