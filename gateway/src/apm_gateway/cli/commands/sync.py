"""`agentpm sync`."""

import asyncio
from contextlib import suppress
from typing import Any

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
from apm_gateway.tools.plane.sync import CONFIRM, FIELD, FULL, IDS, KEEP, PROJECT, TERMS
from apm_text import counted

WATCH = params.flag("watch", "Keep syncing until Ctrl-C")
EVERY = params.integer("every", "Seconds between the syncs of a watch. By default, 30", most=86_400)
IMPORT = params.identifier("import", "Make tasks of an item, its children and blockers").cli("KEY")
LINK = params.identifier("link", "Link the task --id to this item").cli("KEY")
UNLINK = params.flag("unlink", "Unlink the task --id from its item")
FOLLOW = params.flag("follow", "Have every sync bring in the project's open items that match; by default, yours")
RULES = params.flag("rules", "List what is followed")
UNFOLLOW = params.identifier("unfollow", "Remove a rule").cli("RULE")

_OPTIONS: tuple[params.Param[Any], ...] = (PROJECT, IDS, DRY_RUN, WATCH, EVERY, FULL, IMPORT, LINK, UNLINK, KEEP, FIELD)
_OPTIONS += (FOLLOW, *TERMS, CONFIRM, RULES, UNFOLLOW)
# The option that chooses each way of running, its action, and what else it takes.
_WAYS: list[tuple[params.Param[object] | None, str, Params]] = [
    (FOLLOW, "follow", (PROJECT, *TERMS, CONFIRM, DRY_RUN)),
    (RULES, "rules", ()),
    (UNFOLLOW, "unfollow", ()),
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
        lambda reply: EXIT_REFUSED if reply["data"].get("conflicts") and reply["data"]["applied"] else 0,
        covers={
            "sync apply": lambda given: given,
            "sync resolve": lambda given: {"id": YOURS, **given},
            "sync preview": lambda given: {**given, "dryRun": True},
            "sync unlink": lambda given: {"id": YOURS, **given, "unlink": True},
            "sync link": lambda given: {**given, "link": given["key"]},
            "sync follow": lambda given: {**given, "follow": True},
            "sync rules": lambda _given: {"rules": True},
            "sync unfollow": lambda given: {"unfollow": given["id"]},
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
    if way is FOLLOW:
        return await _follow(call)
    ids = call.get(UNFOLLOW) or ",".join(call.get(IDS, []))
    return await call.run(f"sync {action}", **{**call.values, "id": ids, "key": call.get(IMPORT) or call.get(LINK)})


async def _follow(call: Call) -> Reply:
    """In a terminal, show what the rule would take and ask. Elsewhere, only --yes stores it."""
    from apm_gateway.cli.views.asking import can_ask
    from apm_gateway.cli.views.output import progress_bar
    from apm_gateway.cli.views.sync import show_sync

    is_dry = call.get(DRY_RUN, False)
    reply = await call.run("sync follow", **{**call.values, CONFIRM.name: call.get(CONFIRM, False) and not is_dry})
    data = reply["data"]
    if data["applied"] or not (is_dry or can_ask(as_json=call[AS_JSON])):
        return reply
    tasks = data["totals"]["fromPlane"] - sum(change["action"] != "create" for change in data["fromPlane"])
    reply["message"] = f"Following {data['rule']['text']} would bring {counted(tasks, 'task')} now."
    if is_dry:
        return reply
    progress_bar.close()  # which would draw over the question
    show_sync(reply)
    with suppress(typer.Abort):
        if typer.confirm("Store the rule, and let agents have these?", default=True, err=True):
            return await call.run("sync follow", **{**call.values, CONFIRM.name: True})
    raise typer.Exit
