"""Runs every check, whichever of them fail."""

import asyncio
from collections.abc import Awaitable, Iterator

from apm_errors import ApmError
from apm_gateway.setup.check_command import check_the_check
from apm_gateway.setup.checks import Finding
from apm_gateway.setup.checks.mcp import check_clients
from apm_gateway.setup.checks.outside import check_keys, check_plane, check_planner, check_services
from apm_gateway.setup.checks.plan import check_git, check_plan
from apm_gateway.setup.variables import without_secrets
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.project import FILE
from apm_gateway.toolkit.replies import Reply, success
from apm_gateway.toolkit.wording import error_text
from apm_text import counted


async def diagnose(call: Call) -> Reply:
    root = call.project.root
    areas = {
        "plan": check_plan(call),
        "git": _in_a_thread(check_git(root, call.get(FILE))),
        "check": _in_a_thread(check_the_check(root)),
        "mcp": _in_a_thread(check_clients(root)),
        "planner": check_planner(call),
        "keys": _in_a_thread(check_keys()),
        "plane": check_plane(call),
        "services": check_services(),
    }
    results = await asyncio.gather(*map(_or_its_failure, areas.values()))
    checks = [
        {"area": area, "status": status, "message": without_secrets(message), "remedy": without_secrets(remedy) or None}
        for area, findings in zip(areas, results, strict=True)
        for status, message, remedy in findings
    ]
    errors, warnings = (sum(check["status"] == status for check in checks) for status in ("error", "warning"))
    faults = [counted(count, noun) for count, noun in ((errors, "error"), (warnings, "warning")) if count]
    message = f"{' and '.join(faults) or 'All is well'}."
    return success({"healthy": not errors, "checks": checks}, message)


def _in_a_thread(findings: Iterator[Finding]) -> Awaitable[list[Finding]]:
    return asyncio.to_thread(list, findings)


async def _or_its_failure(check: Awaitable[list[Finding]]) -> list[Finding]:
    try:
        return await check
    except ApmError as error:  # its message says what to do
        return [Finding("error", error_text(error))]
    except OSError as error:
        return [Finding("error", f"Can't look at {error.filename}: {error.strerror}.", "Check its permissions.")]
