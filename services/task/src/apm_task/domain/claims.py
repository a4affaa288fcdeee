"""Who may change a task that an agent holds."""

from datetime import UTC, datetime

from apm_errors import ApmError, Code
from apm_task.domain.plan import Plan
from apm_task.domain.task import Claim, Status, Task
from apm_text import timestamp


def held_claim(plan: Plan, task: Task, claim_id: str) -> Claim:
    """Give the claim with this id, which must be the one on the task or its parent, expired or not."""
    top = plan.top(task)
    claim = plan.claim_on(top)
    if claim is None or claim.id != claim_id:
        now = f"{claim.agent} holds it now" if claim else f"it is {top.status}, and nobody holds it"
        message = f"That claimId does not hold task {top.id}: {now}. Leave a note if you have news, and claim another."
        raise ApmError(Code.CLAIM_LOST, message, id=top.id, status=str(top.status))
    return claim


def check_may_set_status(plan: Plan, task: Task, status: Status, claim_id: str, *, force: bool) -> None:
    if force:
        return
    if claim_id:
        held_claim(plan, task, claim_id)
    elif (claim := plan.claim_on(task)) and status is not task.status:
        raise claimed_error(task, claim)


def claimed_error(
    task: Task, claim: Claim, remedy: str = "Pass its claimId, or force: true to override it."
) -> ApmError:
    until = timestamp(datetime.fromtimestamp(claim.expires_at, UTC))
    message = f"Task {task.id} is claimed by {claim.agent}, with a lease until {until}. {remedy}"
    return ApmError(Code.TASK_CLAIMED, message, id=task.id, agent=claim.agent, expiresAt=until)
