"""Messages name the tool to call next. A person at a terminal needs the command instead."""

import re

_COMMANDS = {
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
    "update_status": "agentpm status",
}
_OPTIONS = {"confirm: true": "--yes", "force: true": "--force", "claimId": "--claim-id", "with changeId": "with"}
_HINT = re.compile(r"\b(" + "|".join(map(re.escape, sorted(_COMMANDS | _OPTIONS, key=len, reverse=True))) + r")\b")


def for_terminal(message: str) -> str:
    return _HINT.sub(lambda found: _OPTIONS.get(found[0]) or f"`{_COMMANDS[found[0]]}`", message)
