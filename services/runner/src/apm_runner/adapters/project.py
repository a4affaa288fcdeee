"""Finding what a run works with, and refusing what it could not."""

import os
import platform
import sys
from collections.abc import Callable, Collection, Mapping

from msgspec.structs import replace

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_errors import ApmError, Code, invalid, listing
from apm_rpc.addresses import SERVER_VARIABLE
from apm_rpc.client import ADDRESS_VARIABLES, Connections
from apm_runner.adapters.command import CommandClient
from apm_runner.adapters.folders import records_folder, worktrees_folder
from apm_runner.adapters.git.commands import Repository
from apm_runner.adapters.git.trials import GitTrials
from apm_runner.adapters.git.worktrees import GitWorktrees
from apm_runner.adapters.grpc.plan import RemotePlan
from apm_runner.adapters.grpc.plane import PlaneItems
from apm_runner.adapters.programs import LocalPrograms
from apm_runner.adapters.work_store import FileWorkStore
from apm_runner.application.agents import Client, ToolServer
from apm_runner.application.context import Project
from apm_runner.domain.options import Options
from apm_runner.domain.work import digest
from apm_text import shorten
from apm_workspace.checks import check_seconds, configured_check
from apm_workspace.git import Checkout, find_checkout
from apm_workspace.layout import locate, real_path

KnownClients = Mapping[str, Callable[[], Client]]

# All that it takes to find the plan, and no key of a model's or Plane's.
_FOR_THE_TOOLS = (
    *ADDRESS_VARIABLES.values(),
    SERVER_VARIABLE,
    "APM_DATABASE_URL",
    "APM_PROJECT",
    "APM_TLS_CA",
    "APM_TOKEN",
)


def open_project(
    connections: Connections, known: KnownClients, stand_ins: Collection[str], ref: PlanRef, options: Options
) -> Project:
    options.validate()
    workers, reviewer = _clients(known, options)
    where = locate(ref.root, ref.plan)
    if (checkout := find_checkout(real_path(ref.root))) is None:
        message = f"{ref.root} is not in a git repository, and work lands as commits. Run `git init`, and commit."
        raise ApmError(Code.NOT_CONFIGURED, message)
    repository, configured = Repository(checkout), configured_check(checkout)
    check = options.check.strip() or (configured.command if configured else "")
    options = replace(options, check=check, into=_target(repository, checkout, options.into))
    folder, records = worktrees_folder(checkout, where), records_folder(where)
    worktrees = GitWorktrees(repository, folder, records, stand_ins)
    env = {name: os.environ[name] for name in _FOR_THE_TOOLS if os.environ.get(name)} | {"PROJECT_ROOT": ref.root}
    return Project(
        options,
        check_seconds(checkout),
        ref.plan,
        RemotePlan(
            connections.channel("task"),
            ref,
            digest(f"runner {platform.node()} {records}"),
            PlaneItems(connections, ref),
        ),
        worktrees,
        GitTrials(repository, folder / "landing"),
        LocalPrograms(worktrees.scratch_of),
        FileWorkStore(records),
        workers,
        reviewer,
        # -P, or a module in the worktree could stand in for ours, outside the agent's sandbox.
        ToolServer([sys.executable, "-P", "-m", "apm_launcher", "serve", "--tools", "worker"], env),
    )


def _clients(known: KnownClients, options: Options) -> tuple[dict[str, Client], Client | None]:
    def named(argument: str, name: str) -> Client:
        if name not in known:
            raise invalid(argument, f"must be one of {listing(known)}, not {shorten(name, 60)!r}.")
        return known[name]()

    workers = {name: named("client", name) for name in options.clients}
    workers = workers or {"command": CommandClient("command", options.command)}
    reviewer = named("reviewer", options.reviewer) if options.reviewer else None
    if options.reviewer_command:
        reviewer = CommandClient("reviewer", options.reviewer_command)
    silent = [client.name for client in (*workers.values(), reviewer) if client and not client.reports_cost]
    if options.budget is not None and silent:
        who = "a command" if silent[0] in ("command", "reviewer") else silent[0]
        raise invalid("budget", f"can't be kept, since {who} does not report its cost. Bound the tasks or the time.")
    return workers, reviewer


def _target(repository: Repository, checkout: Checkout, into: str) -> str:
    setting = (repository.git.maybe("config", "agentpm.target") or "").removeprefix("refs/heads/")
    usual = setting if setting and repository.tips(setting)[0] else checkout.head()[1]
    if not (target := into.removeprefix("refs/heads/") or usual):
        if not checkout.head()[0]:
            raise ApmError(Code.NOT_CONFIGURED, "The repository has no commit for the work to start from. Make one.")
        raise invalid("into", "must name the branch to land on, since none is checked out.")
    if not repository.tips(target)[0]:
        raise invalid("into", f"must be a branch of this clone, and {shorten(target, 100)!r} is none. Create it first.")
    if target.startswith("agentpm/"):
        raise invalid("into", f"must be a branch of yours, and {target} is AgentPM's.")
    return target
