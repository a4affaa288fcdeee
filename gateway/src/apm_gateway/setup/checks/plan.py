"""The plan, and how git treats it."""

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from apm_errors import ApmError, Code
from apm_gateway.setup import merge_driver, variables
from apm_gateway.setup.checks import Finding
from apm_gateway.setup.checks.state import check_state
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.project import FILE
from apm_gateway.tools.plan.import_files import sources_at
from apm_text import counted
from apm_workspace.git import find_checkout
from apm_workspace.layout import locate
from apm_workspace.live_plan import aside_file

_DAMAGE = ("REPEATED_IDS", "MISSING_DEPENDENCIES", "CIRCULAR_DEPENDENCIES")


async def check_plan(call: Call) -> list[Finding]:
    if not variables.is_on_a_server() and (
        damage := check_state(locate(call.project.root, call.get(FILE, "")).state_dir)
    ):
        return damage
    try:
        reply = await call.run("list", limit=1)
    except ApmError as error:
        if error.code not in (Code.PLAN_NOT_FOUND, Code.PLAN_EMPTY):
            raise
        if "PLAN_REWOUND" in error.message:
            return [Finding("error", "The plan was here, and has been removed.", "agentpm undo brings it back.")]
        if found := sources_at(call.project.root, is_own_project=True):
            return [Finding("note", "There is no plan yet.", f"agentpm import takes the tasks in {found[0].path}.")]
        return [Finding("note", "There is no plan yet.", "Make one with agentpm plan FILE or agentpm interview.")]
    stats, path = reply["data"]["stats"], reply["data"]["tasksPath"]
    findings = [Finding("ok", f"{counted(stats['totalTasks'], 'task')}, {stats['completedTasks']:,} done, in {path}")]
    for warning in reply.get("warnings", ()):
        findings.append(Finding("error" if warning["code"] in _DAMAGE else "warning", warning["message"]))
    if not variables.is_on_a_server():
        location = locate(call.project.root, call.get(FILE, ""))
        for folder in (location.plan_file.parent, location.state_dir):
            if folder.exists() and not os.access(folder, os.W_OK):
                findings.append(Finding("error", f"{folder} can't be written to.", "Give yourself that permission."))
    return findings


def check_git(root: Path, file: str | None) -> Iterator[Finding]:
    if variables.is_on_a_server():
        yield Finding("ok", "The plan is on a server, so git has no part in it.")
        return
    checkout = find_checkout(root.resolve())
    if checkout is None:
        yield Finding("note", "This is not a git repository. AgentPM works without one.")
        return
    if not shutil.which("git"):
        yield Finding("warning", "git is not on PATH, so agentpm.plan is not read.", "Install git.")
        return
    plan = (where := locate(root, file or "")).plan_file
    if plan.is_relative_to(checkout.common_dir):
        yield Finding("ok", "All worktrees share one plan, which is outside every checkout.")
        return
    if checkout.setting("agentpm.plan").lower() == "worktree":
        yield Finding("ok", "Each worktree has a plan of its own.")
    elif not plan.is_relative_to(checkout.top):
        yield Finding("ok", f"This worktree shares the plan of {checkout.main_top()}.")
    if not (where.repository and where.repository.is_tracked):
        branch = where.repository.branch if where.repository else "its own branch"
        yield Finding("ok", f"git does not track the plan. agentpm push and pull carry it, on {branch}.")
    elif not aside_file(where).exists():
        message = "git tracks the plan, so agents' work changes this checkout, and a stash or checkout can rewind it."
        yield Finding("warning", message, shlex.join(["agentpm", "untrack", *(["--file", file] if file else [])]))
        yield _merge_driver(root, file)


def _merge_driver(root: Path, file: str | None) -> Finding:
    remedy = "agentpm merge-driver --install"
    if not merge_driver.is_named(root, file):
        return Finding("note", "git merges the plan by lines, so branches that change it may conflict.", remedy)
    if not merge_driver.can_run(root):
        return Finding("warning", ".gitattributes asks for the merge driver, which this clone can't run.", remedy)
    return Finding("ok", "git merges the plan task by task.")
