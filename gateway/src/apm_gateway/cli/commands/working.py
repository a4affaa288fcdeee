"""Verbs for working a plan beside other agents."""

from typing import Annotated

import typer

from apm_gateway.cli.options import (
    ClaimIdOption,
    ForceOption,
    IdArgument,
    PriorityOption,
    SearchOption,
    id_argument,
)
from apm_gateway.cli.verbs import Job, calling, verb

commands = typer.Typer()
WORK = "apm_work"


@verb(commands)
def claim(
    task_id: Annotated[str | None, id_argument("By default, the best ready task.", "[ID]")] = None,
    agent: Annotated[
        str,
        typer.Option(
            envvar=["APM_ACTOR", "USER", "USERNAME"],
            show_envvar=False,
            show_default=False,
            help="Your name. By default, APM_ACTOR or your login.",
        ),
    ] = "someone",
    priority: PriorityOption = None,
    search: SearchOption = None,
    lease: Annotated[
        int | None, typer.Option(help="Seconds until others may take it over. An hour by default.")
    ] = None,
    claim_id: Annotated[str | None, typer.Option(help="Renew this claim.")] = None,
) -> Job:
    """Take a ready task, and print what you need to start on it.

    Example: agentpm claim --agent backend --lease 1800
    """
    from apm_gateway.cli.views.tasks import show_claim

    wanted = {"id": task_id, "priority": priority, "containsText": search}
    return calling(WORK, "claim", show_claim, agent=agent, leaseSeconds=lease, claimId=claim_id, **wanted)


@verb(commands)
def context(task_id: IdArgument) -> Job:
    """Print what an agent needs to start on a task.

    Example: agentpm context 4
    """
    from apm_gateway.cli.views.tasks import show_context

    return calling(WORK, "context", show_context, id=task_id)


@verb(commands)
def note(
    task_id: IdArgument, text: Annotated[str, typer.Argument(help="The note.")], claim_id: ClaimIdOption = None
) -> Job:
    """Leave a note on a task.

    Example: agentpm note 4 "The API returns dates in UTC"
    """
    return calling(WORK, "note", id=task_id, text=text, claimId=claim_id)


@verb(commands)
def release(
    task_id: IdArgument,
    text: Annotated[str | None, typer.Argument(help="A note for whoever takes it next.")] = None,
    claim_id: ClaimIdOption = None,
    force: ForceOption = False,
) -> Job:
    """Give a claimed task back.

    Example: agentpm release 4 --force
    """
    return calling(WORK, "release", id=task_id, text=text, claimId=claim_id, force=force)


@verb(commands)
def complete(
    task_id: IdArgument,
    text: Annotated[str, typer.Argument(help="What was done.")],
    claim_id: ClaimIdOption = None,
    force: ForceOption = False,
    commit: Annotated[str | None, typer.Option(help="The commit that holds the work.")] = None,
    evidence: Annotated[str | None, typer.Option(help="How it was checked.")] = None,
    review: Annotated[bool, typer.Option("--review", help="Set review (not yet merged) instead of done.")] = False,
) -> Job:
    """Report a claimed task as finished.

    Example: agentpm complete 4 "Added the login form" --claim-id claim-1f0c --commit 9d2e41b
    """
    report = {"text": text, "commit": commit, "evidence": evidence, "review": review}
    return calling(WORK, "complete", id=task_id, claimId=claim_id, force=force, **report)
