"""Makes a command of an action that has a verb."""

import gc
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from apm_errors import ApmError, Code, invalid
from apm_gateway.cli.runtime.encoding import check_decoded
from apm_gateway.cli.runtime.event_loop import new_event_loop
from apm_gateway.cli.runtime.options import FileOption, JsonOption, PlannerOption, ProjectOption, one_of
from apm_gateway.cli.runtime.own_claim import adopt_own_claim, this_terminal
from apm_gateway.cli.runtime.running import Connect, fail, print_reply, project_root, run_async
from apm_gateway.cli.runtime.wording import Commands, offered, option_names, placeholder
from apm_gateway.dispatch import unexpected_as_internal
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call, Gateway
from apm_gateway.toolkit.catalog import action_named
from apm_gateway.toolkit.params import Param
from apm_gateway.toolkit.project import FILE, PROJECT_ROOT
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.tool import Action, Handler, Params, Tool
from apm_gateway.toolkit.verb import Arguments, Verb
from apm_gateway.toolkit.wording import wording
from apm_text import decode_text, storable

AS_JSON = params.flag("json").not_in_cli()  # every verb has the option

_TERMINAL = Tool("", "", (PROJECT_ROOT, FILE, AS_JSON))
_TASK_PLACEHOLDERS = ("ID", "ON", "PARENT")
_NUMBERS = ("integer", "number")
_MOST_OFFERED = 200


def command(verb: Verb, *, required: Params = (), optional: Params = ()) -> Callable[[Handler], Handler]:
    """Register a verb that no one action of a tool stands for. `Call.run` runs the actions that it is made of."""
    return _TERMINAL.action(verb.name, required=required, optional=optional, verb=verb)


def add_verb(app: typer.Typer, action: Action, verb: Verb) -> None:
    own = {f"{param.name.lower()}_": param for param in offered(action)}  # a name may be a keyword

    def run(context: typer.Context, project: Path | None, file: str | None, as_json: bool, **typed: Any) -> None:
        planner = typed.pop("planner", None)
        given = {own[name].name: value for name, value in typed.items() if value not in (None, False, [])}
        given = {name: ",".join(value) if isinstance(value, list) else value for name, value in given.items()}
        given = dict(verb.reread(given))
        as_json = as_json and not verb.owns_stdout(given)
        if verb.names_commands or not as_json:
            wording.set(Commands(project, file, action, given, planner))
        gc.set_threshold(200_000)  # a verb makes many objects and little garbage
        try:
            if planner:
                from apm_gateway.setup.planner import use_planner

                use_planner(planner)
            where = {PROJECT_ROOT.name: str(project_root(project)), FILE.name: file, AS_JSON.name: as_json}
            values = _bound(action, {name: default() for name, default in verb.defaults.items()} | given | where)
        except ApmError as error:
            fail(error, as_json=as_json)
        reply = run_async(_perform(context.obj, action, values), as_json=as_json, new_loop=new_event_loop)
        print_reply(reply, _view(verb.view or "output.show_message"), as_json=as_json)
        gc.freeze()  # so that none is searched for at exit
        raise typer.Exit(0 if "exitcode_" in own and "exitCode" not in given else verb.exit_code(reply))

    every = inspect.signature(_shared_options).parameters.values()
    shared = [each for each in every if verb.asks_a_model or each.name != "planner"]
    parameters = [*(_parameter(name, param, action, verb) for name, param in own.items()), *shared]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(verb.name, help=inspect.getdoc(action.handler), rich_help_panel=verb.section)(run)


def _shared_options(
    *,
    context: typer.Context,
    planner: PlannerOption = None,
    project: ProjectOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    pass


def _parameter(name: str, param: Param[Any], action: Action, verb: Verb) -> inspect.Parameter:
    """Every value is taken as text, so that it is checked in the same way as on the other surfaces."""
    choices = param.schema.get("enum", ())
    about = param.help or param.schema.get("description", "")
    about = f"{about.rstrip('.')}." if about else ""
    about += f" One of {', '.join(choices)}." if choices else ""
    word = placeholder(param)
    shown: dict[str, Any] = {
        "help": about.strip(),
        "autocompletion": _task_ids if word in _TASK_PLACEHOLDERS else one_of(*choices),
    }
    is_required = param in action.required and param.name not in verb.defaults
    if param.name in verb.positional:
        kind: Any = Annotated[str | None, typer.Argument(metavar=word, **shown)]
    elif param.schema["type"] == "boolean":
        kind = Annotated[bool, typer.Option(*option_names(param), help=about)]
    elif param.is_list:
        kind = Annotated[list[str] | None, typer.Option(*option_names(param), metavar=word, **shown)]
    else:
        kind = Annotated[str | None, typer.Option(*option_names(param), metavar=word, **shown)]
    default = inspect.Parameter.empty if is_required else False if param.schema["type"] == "boolean" else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)


def _bound(action: Action, arguments: Arguments) -> Arguments:
    for name, value in arguments.items():
        if isinstance(value, str):
            check_decoded(value, "Set LANG to your terminal's encoding, or convert the text.")
            if not value.strip() and name in action.params and action.params[name].schema["type"] in _NUMBERS:
                raise invalid(name, "must be a number.")  # an unset shell variable must not choose the default
    values = action.bind(arguments)
    document = _document(str(values.pop("input"))) if "input" in values else {}
    return values | document


def _document(path: str) -> dict[str, str]:
    """Its path is relative to where the command runs, and "-" is standard input."""
    if path != "-":
        return {"input": str(Path(path).absolute())}
    from apm_gateway.toolkit.conversion import is_word_or_pdf
    from apm_gateway.tools.common.brief_service import MOST_DOCUMENT_BYTES

    if len(content := sys.stdin.buffer.read(MOST_DOCUMENT_BYTES + 1)) > MOST_DOCUMENT_BYTES:
        raise ApmError(Code.LIMIT_EXCEEDED, "Standard input is over the limit of 2 MB. Split it.")
    if is_word_or_pdf(content):
        raise ApmError(Code.INVALID_ARGUMENT, "Standard input must be text. Give the path of a Word or PDF file.")
    return {"content": storable(decode_text(content)) or "-"}


async def _perform(connect: Connect, action: Action, values: Arguments) -> Reply:
    from apm_gateway.cli.views.output import progress_bar

    async with connect() as connections:
        gateway = Gateway(connections, waits_to_the_end=True, terminal=this_terminal())
        gateway.identify("cli")
        with closing(progress_bar), unexpected_as_internal(action.name, but=(OSError, typer.Exit)):
            call = Call(gateway, action.name, values, [], progress_bar.report)
            await adopt_own_claim(action, call)
            reply = await action.run(call)
    if "workOrder" in reply.get("data", ()) and not reply["success"]:
        message = (
            "This needs a model. Add --planner claude-code or --planner codex to use your own subscription, "
            "set APM_MODEL_API_KEY, or ask your coding agent: over MCP it needs no key. "
            "With --json, an agent in a terminal gets a work order for `agentpm submit`."
        )
        raise ApmError(reply["code"], message, workOrder=reply["data"]["workOrder"])
    return reply


def _view(name: str) -> Callable[[Reply], None]:
    module, _, function = name.rpartition(".")
    view: Callable[[Reply], None] = getattr(import_module(f"apm_gateway.cli.views.{module}"), function)
    return view


def _task_ids(context: typer.Context, incomplete: str) -> list[tuple[str, str]]:
    import asyncio

    try:
        where = {
            PROJECT_ROOT.name: str(project_root(context.params.get("project"))),
            "file": context.params.get("file"),
        }
        reply = asyncio.run(_perform(context.obj, action_named("list"), where | {"withSubtasks": True}))
    except ApmError:
        return []
    tasks = [each for task in reply["data"]["tasks"] for each in (task, *task["subtasks"])]
    # The shell evaluates what it is given, so only plain words go to it.
    return [
        (task["id"], " ".join(re.findall(r"[\w.,-]+", task["title"]))[:60])
        for task in tasks
        if task["id"].startswith(incomplete) and re.fullmatch(r"[\w.-]+", task["id"])
    ][:_MOST_OFFERED]
