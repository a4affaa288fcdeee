"""What lies outside this process: models, Plane and remote services."""

import asyncio
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from apm_contracts.brief.v1.brief_service_pb2 import GetPlannerResponse
from apm_errors import ApmError, Code
from apm_gateway.setup.checks import Finding
from apm_gateway.setup.variables import is_reference, value_of
from apm_gateway.toolkit.call import Call
from apm_rpc.addresses import SERVER_VARIABLE, address_from
from apm_rpc.client import ADDRESS_VARIABLES
from apm_rpc.health import is_serving
from apm_text import counted

_PROVIDERS = {
    "APM_MODEL": ("", ""),
    "ANTHROPIC": ("sk-ant-", ""),
    "PERPLEXITY": ("pplx-", "Only --research needs it."),
}
_SHORTEST_KEY = 30
_SECONDS_FOR_PLANE = 30


async def check_planner(call: Call) -> list[Finding]:
    if address_from("APM_BRIEF_ADDR"):
        return [Finding("ok", "The remote brief service chooses the planner.")]
    planner = await call.ask(GetPlannerResponse, check=True)
    if planner.chosen_by:
        return [Finding("ok", f"The planner is {planner.name}, by {planner.chosen_by}. It was not tried.")]
    message = "No model is chosen. Plans are drafted from a document's outline, and refined by your agent."
    remedy = f"agentpm init --planner {next(iter(planner.installed_clients), 'NAME')}"
    return [Finding("note", message, remedy)]


def check_keys() -> Iterator[Finding]:
    """Only the brief service may use these keys, so they are judged by their form."""
    if address_from("APM_BRIEF_ADDR"):
        yield Finding("ok", "The remote brief service holds the model keys.")
        return
    for provider, (prefix, without) in _PROVIDERS.items():
        name, url_name = f"{provider}_API_KEY", f"{provider}_BASE_URL"
        key, url = value_of(name), value_of(url_name)
        if not key:
            yield from [Finding("note", f"{name} is not set. {without}")] if without else []
        elif url and not url.startswith(("http://", "https://")):
            yield Finding("error", f"{url_name} is not an address.", "Start it with https://, or unset it.")
        elif not re.fullmatch("[!-~]+", key) or key[0] in "'\"<" or is_reference(key):
            yield Finding("error", f"{name} has characters that no key has.", "Copy it again, without quotes.")
        elif not url and not (key.startswith(prefix) and len(key) >= _SHORTEST_KEY):
            remedy = f"Copy the whole key again. It starts with {prefix}."
            yield Finding("warning", f"{name} doesn't look like a key.", remedy)
        else:
            yield Finding("ok", f"{name} is set{f', for {url_name}' if url else ''}. It was not tried.")


async def check_plane(call: Call) -> list[Finding]:
    if not value_of("PLANE_API_KEY") and not address_from("APM_PLANE_ADDR"):
        status: Any = "warning" if value_of("PLANE_WORKSPACE") or value_of("PLANE_BASE_URL") else "note"
        return [
            Finding(status, "PLANE_API_KEY is not set.", "To use Plane, set it, PLANE_BASE_URL and PLANE_WORKSPACE.")
        ]
    try:
        async with asyncio.timeout(_SECONDS_FOR_PLANE):
            user = await call.run("plane whoami")
            signed_in = Finding("ok", f"Signed in to {urlsplit(user['base_url']).netloc} as {user['display_name']}.")
            if not user["workspace"]:
                remedy = "Set PLANE_WORKSPACE to the first part of the path in Plane's address bar."
                return [signed_in, Finding("warning", "There is no default workspace.", remedy)]
            projects = (await call.run("plane list_projects"))["items"]
    except TimeoutError:
        return [Finding("error", f"Plane gave no answer in {_SECONDS_FOR_PLANE} s.", "Check PLANE_BASE_URL.")]
    except ApmError as error:
        is_wanted = value_of("PLANE_API_KEY") or value_of("APM_PLANE_ADDR")  # a team's server need not have Plane
        if is_wanted or error.code not in (Code.NOT_CONFIGURED, Code.PERMISSION_DENIED):
            raise
        return [Finding("note", error.message)]
    return [signed_in, Finding("ok", f"The workspace {user['workspace']} shows {counted(len(projects), 'project')}.")]


async def check_services() -> list[Finding]:
    checks = [
        _health(name, variable, address)
        for name, variable in [("team's", SERVER_VARIABLE), *ADDRESS_VARIABLES.items()]
        for address in value_of(variable).replace(",", " ").split()
    ]
    findings = await asyncio.gather(*checks) or [Finding("ok", "All four run inside agentpm.")]
    if (
        checks
        and not address_from("APM_TASK_ADDR")
        and (address_from("APM_DEPENDENCY_ADDR") or address_from("APM_BRIEF_ADDR"))
    ):
        message = "A remote service reads plans through a task service, and this process has its own."
        findings.append(Finding("warning", message, "Set APM_TASK_ADDR to the one that it uses."))
    return findings


async def _health(service: str, variable: str, address: str) -> Finding:
    subject = f"The {service} service at {address}"
    try:
        is_ready = await is_serving(address)
    except ApmError as error:
        if error.code != Code.UNAVAILABLE:
            raise
        remedy = f"Start it, or correct {variable}. If it uses TLS, write tls:// first or set APM_TLS_CA."
        return Finding("error", f"{subject} can't be reached ({error.details['status']}).", remedy)
    if not is_ready:
        return Finding("error", f"{subject} is stopping, or can't reach its database.", "Read its log.")
    return Finding("ok", f"{subject} is serving.")
