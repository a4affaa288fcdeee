"""In a terminal, the claim that was made there stands in for --claim-id."""

import os

from apm_gateway.toolkit.call import Call, login
from apm_gateway.toolkit.tool import Action


def this_terminal() -> dict[str, str]:
    return {"user": login(), "session": str(os.getsid(0) if hasattr(os, "getsid") else os.getppid())}


async def adopt_own_claim(action: Action, call: Call) -> None:
    is_holders = action.tool.name == "apm_work" and action.name != "claim" and "claimId" in action.params
    if not is_holders or "id" not in call.values or {"claimId", "force", "scope"} & call.values.keys():
        return
    from apm_contracts.task.v1.work_service_pb2 import FindClaimResponse
    from apm_gateway.tools.work.common import this_checkout

    # Only a report of finished work is surely meant for a claim that has been taken since.
    found = await call.ask(FindClaimResponse, checkout=this_checkout(call), or_taken=action.name == "complete")
    if found.claim_id:
        call.values = {**call.values, "claimId": found.claim_id}
