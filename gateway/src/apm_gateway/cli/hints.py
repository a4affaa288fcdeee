"""Messages name the tool to call next. A person at a terminal needs the command instead.

These tables follow the services' wording, and tests/e2e/contract/test_hints.py fails when the two part.
"""

import re

from apm_errors import ApmError, Code
from apm_gateway.toolkit.wording import error_text, worded

COMMANDS = {
    "apm_task get_all": "agentpm list",
    "apm_task get_single": "agentpm show",
    "apm_task get_next": "agentpm next",
    "apm_task_modify create": "agentpm add",
    "apm_task_modify expand": "agentpm expand",
    "apm_task_generate": "agentpm generate",
    "apm_project_brief_create": "agentpm plan",
    "apm_complexity_node": "agentpm complexity",
    "apm_dependencies add": "agentpm depend",
    "apm_dependencies remove": "agentpm undepend",
    **{f"apm_dependencies {verb}": f"agentpm {verb}" for verb in ("validate", "fix", "why", "schedule", "graph")},
    **{f"apm_plan {verb}": f"agentpm {verb}" for verb in ("import", "history", "undo", "coverage", "revise")},
    **{f"apm_work {verb}": f"agentpm {verb}" for verb in ("claim", "note", "release", "complete", "context")},
    "apm_task_modify update_status": "agentpm status",
    "update_status": "agentpm status",
}
PHRASES = {
    "apm_project_brief_create, or run agentpm plan": "`agentpm plan`",
    "force: true": "--force",
    "its claimId": "its --claim-id",
    "pass claimId": "pass --claim-id",
    "Import again with tag": "Import again with --tag",
    "without priority and containsText": "without --priority and --search",
}
ARGUMENTS = {
    "leaseSeconds": "--lease",
    "exportFormat": "--export",
    "changeId": "CHANGE",
    "dependencies": "--after",
    "dependsOn": "ON",
    "cursor": "--from",
}
_WORDS = {tool: f"`{command}`" for tool, command in COMMANDS.items()} | PHRASES
_HINT = re.compile(r"\b(" + "|".join(map(re.escape, sorted(_WORDS, key=len, reverse=True))) + r")\b")
WITH_VALUES = [
    (re.compile(r"\bapm_plan undo with changeId (\d+)"), r"`agentpm undo \1`"),
]


def for_terminal(message: str) -> str:
    for pattern, command in WITH_VALUES:
        message = pattern.sub(command, message)
    return _HINT.sub(lambda found: _WORDS[found[0]], message)


def error_for_terminal(error: ApmError) -> str:
    missing, argument = error.details.get("missing"), str(error.details.get("argument"))
    if error.code == Code.INVALID_ARGUMENT and isinstance(missing, list):
        return f"Give the {' and the '.join(ARGUMENTS.get(name, str(name)) for name in missing)}. See --help."
    if argument in ARGUMENTS and error.message.startswith(f"{argument} "):
        return for_terminal(worded(ARGUMENTS[argument] + error.message.removeprefix(argument), error.remedies))
    return for_terminal(error_text(error))
