"""The tools whose actions are spread over several modules, and the parameters that those have in common."""

from apm_gateway.toolkit import params
from apm_gateway.toolkit.project import FILE, PROJECT_ROOT
from apm_gateway.toolkit.tool import Tool
from apm_gateway.tools.common.fields import FIELDS

IN_A_PLAN = (PROJECT_ROOT, FILE)

APM_TASK_MODIFY = Tool("apm_task_modify", "Change tasks.", IN_A_PLAN, destructive=True)
APM_PLAN = Tool("apm_plan", "Work on the plan as a whole.", IN_A_PLAN, destructive=True)

ID = params.identifier("id", 'Task id: "4", or "4.2" for a subtask').cli(
    "ID", 'A task\'s id: "4", or "4.2" for a subtask.'
)
STATUS = FIELDS["status"].param
PRIORITY = FIELDS["priority"].param
CONTAINS_TEXT = params.text("containsText", "In the title or description").cli(
    "--search", "Only tasks with this in their title or description."
)
WITH_LABELS = params.text_list("labels").cli("--labels --label -l", "Only tasks that have all of these labels.")
DOCUMENT = params.text("document", "A planned document, by name").cli(
    "--document NAME", "Only the tasks of this requirements document."
)
CURSOR = params.identifier("cursor", "The last reply's nextCursor").not_in_cli()
CLAIM_ID = params.identifier("claimId", "From apm_work claim").cli(help="The id that `agentpm claim` printed.")
FORCE = params.flag("force").cli(help="Go ahead without the task's claim.")
DRY_RUN = params.flag("dryRun", "Preview; write nothing").cli(help="Show what would change, and write nothing.")
INPUT = params.text("input", "Path of the file to read").on_disk("Send the document's text as content.").cli("FILE")
