"""`apm_plan` `lint`."""

from apm_contracts.brief.v1.brief_service_pb2 import LintPlanResponse
from apm_errors import again
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.paging import page_of
from apm_gateway.toolkit.replies import Reply, size_of, those_that_fit
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.toolkit.wording import worded
from apm_gateway.tools.common.arguments import APM_PLAN, CURSOR, DOCUMENT
from apm_gateway.tools.common.brief_service import surroundings
from apm_gateway.tools.common.edited_documents import warn_of_edited_documents
from apm_gateway.tools.common.planning_json import finding_json, work_order_json
from apm_gateway.tools.common.saved_brief import adopt_saved_brief
from apm_text import counted

WORK_ORDER = params.flag("workOrder").cli(help="Print the work order with which a coding agent can mend the plan.")
EXIT_CODE = params.flag("exitCode").cli(help="Exit with 1 if there are findings.")


@APM_PLAN.action(
    "lint",
    "find gaps, duplicates and clashes",
    optional=[DOCUMENT, WORK_ORDER, CURSOR],
    for_people=[EXIT_CODE],
    verb=Verb("lint", Section.SEE, "planning.show_lint", lambda reply: int(bool(reply["data"]["total"]))),
)
async def lint(call: Call) -> Reply:
    """Find what is missing, doubled or unfit for parallel work in the plan. It needs no model.

    Example: agentpm lint --document docs/prd.md
    """
    await adopt_saved_brief(call)
    found = await call.ask(LintPlanResponse, surroundings=await surroundings(call), whole=call.gateway.waits_to_the_end)
    call.tasks_path = found.account.plan_location
    call.heed(found.account.warnings)
    await warn_of_edited_documents(call)
    rows = list(map(finding_json, found.findings))
    data: Reply = {"findings": rows, "total": len(rows)}
    message = f"The plan has {counted(len(rows), 'finding')}." if rows else "No findings."
    if found.HasField("work_order"):
        data["workOrder"] = work_order_json(found.work_order)
        data["findings"] = those_that_fit(rows, call.room - size_of(data["workOrder"]))
        return call.answer(data, message)
    page = page_of([rows], call.get(CURSOR), call.room - 500)
    data |= {"findings": page.lists[0]} | ({"nextCursor": page.next_cursor} if page.next_cursor else {})
    mend = again("get a work order to mend them", workOrder=True, exitCode=None)
    return call.answer(data, worded(message, [mend] * bool(rows)))
