"""`agentpm import`, `export` and `merge-driver`."""

import sys
from dataclasses import replace
from pathlib import Path

from apm_errors import ApmError, Code, again
from apm_gateway.cli.commands.whole_plans import exported, merged
from apm_gateway.cli.runtime.running import EXIT_REFUSED
from apm_gateway.cli.runtime.verbs import command
from apm_gateway.cli.views.output import with_controls_escaped
from apm_gateway.setup import merge_driver
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.project import FILE, PROJECT_ROOT
from apm_gateway.toolkit.replies import Reply, success
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.tools.common.arguments import DRY_RUN, FORCE, INPUT
from apm_gateway.tools.common.brief_service import CONTENT
from apm_gateway.tools.plan.import_files import package_with_sources
from apm_gateway.tools.plan.importing import REPLACE, TAG
from apm_workspace.files import write_atomically

OUTPUT = params.text("output", "The file to write. By default, standard output")
SIDES = (
    params.text("base", "The common ancestor (git's %O)"),
    params.text("ours", "Our version, which gets the result (%A)"),
    params.text("theirs", "Their version (%B)"),
)
PATH = params.text("path", "The plan's path in the repository (%P)")
INSTALL = params.flag("install", "Make git use this for the project's plan")


@command(
    Verb("import input", Section.START, "transfer.show_import"),
    optional=[
        INPUT.cli("SOURCE", "A file or a project's folder. By default, this project."),
        CONTENT,
        TAG,
        REPLACE.cli(help="Make the plan an exact copy of this export."),
        DRY_RUN,
    ],
)
async def import_(call: Call) -> Reply:
    """Add tasks from Task Master, Beads, Backlog.md, spec-kit or an export.

    Example: agentpm import --dry-run
    """
    package = None if INPUT in call or CONTENT in call else package_with_sources(call.project.root)
    return await call.run("import", **{"input": package and str(package), **call.values})


@command(
    Verb(
        "export output", Section.MEND, "transfer.show_export", owns_stdout=lambda given: given.get("output", "-") == "-"
    ),
    optional=[OUTPUT, FORCE.cli(help="Replace the file if it exists.")],
)
async def export(call: Call) -> Reply:
    """Write the whole plan as artifacts.json, from whichever store holds it.

    Example: agentpm export plan.json
    """
    target = None if call.get(OUTPUT, "-") == "-" else Path(call[OUTPUT])
    if target and target.exists() and not target.is_file():  # a pipe or a device would be replaced, not written to
        raise ApmError(Code.INVALID_ARGUMENT, f"{target} is not a file. Name one, or redirect standard output.")
    if target and target.exists() and FORCE not in call:
        raise ApmError(Code.CONFIRMATION_REQUIRED, f"{target} exists.", again("replace it", force=True))
    content, reply = await exported(call)
    if target is None:
        sys.stdout.buffer.write(with_controls_escaped(content) if sys.stdout.isatty() else content)
        return reply
    write_atomically(target.resolve(), content)
    reply["data"]["path"] = str(target.absolute())
    return reply | {"message": f"{reply['message']} to {target}"}


@command(
    Verb(
        "merge-driver base ours theirs path",
        Section.MEND,
        "transfer.show_merge",
        lambda reply: 0 if reply["success"] else EXIT_REFUSED,
    ),
    optional=[*SIDES, PATH, INSTALL],
)
async def merge(call: Call) -> Reply:
    """Merge two versions of a plan by task and field, for git.

    Example: agentpm merge-driver --install
    """
    sides = [Path(call[side]) for side in SIDES if side in call]
    if len(sides) != (0 if INSTALL in call else 3):
        raise ApmError(Code.INVALID_ARGUMENT, "Give either three files (base, ours, theirs) or --install.")
    if sides:
        # Git runs a driver at the top of the checkout, and the project may begin below it.
        where = {PROJECT_ROOT.name: str(Path.cwd()), FILE.name: call[PATH]} if PATH in call else call.values
        return await merged(replace(call, values=where), *sides)
    attributes = merge_driver.install(call.project.root, call.get(FILE))
    message = f"Git now merges the plan by task and field. Commit {attributes}, and run this once in every other clone."
    return success({"attributesPath": str(attributes)}, message)
