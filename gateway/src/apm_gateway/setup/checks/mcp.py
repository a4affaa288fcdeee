"""The server, and the clients' configuration of it."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from apm_errors import ApmError, listing
from apm_gateway.setup import launching, variables
from apm_gateway.setup.checks import Finding
from apm_gateway.setup.clients import CLIENTS
from apm_gateway.setup.configuration import Configuration


def check_clients(root: Path) -> Iterator[Finding]:
    command = [*launching.own_program(), "serve"]
    if trouble := launching.trouble_starting(command, root):
        yield Finding("error", f"{shlex.join(command)} doesn't start: {trouble}", "Install agentpm-mcp again.")
    else:
        yield Finding("ok", f"{shlex.join(command)} starts and answers.")
    is_anywhere = False
    for client in CLIENTS:
        try:
            found = Configuration(root, client)
        except ApmError as error:
            yield Finding("error", error.message)
            continue
        if found.entry:
            is_anywhere = True
            well = Finding("ok", f"{client.title} has the server, in {found.file.name}.")
            yield from list(_faults(found)) or [well]
        elif client.is_used(root):
            message = f"{client.title} doesn't have the server in this project."
            yield Finding("note", message, f"agentpm init --client {client.name}")
    if not is_anywhere:
        yield Finding("warning", "No client's configuration in this project has the server.", "agentpm init")


def _faults(found: Configuration) -> Iterator[Finding]:
    client, entry = found.client, found.entry
    if found.is_wide:
        yield Finding("error", f"{client.config} is in UTF-16.", "Save it as UTF-8.")
    if not found.can_start():
        fault = f"names {found.command[0]}, which isn't on this machine" if found.command else "gives no command"
        yield Finding("error", f"{client.config} {fault}.", f"agentpm init --client {client.name}")
    if entry.get("enabled") is False or entry.get("disabled") is True:
        yield Finding("warning", f"{client.config} turns the server off.", "Remove that setting to use it.")
    if found.lacking:
        message = f"Without {listing(found.lacking)} in {client.config}, a headless {client.title} lacks the tools."
        yield Finding("warning", message, f"agentpm init --client {client.name}")
    settings = entry.get("env", entry.get("environment"))
    given = settings if isinstance(settings, dict) else {}
    if written := [name for name in variables.SECRETS if given.get(name) and not set("${") & set(str(given[name]))]:
        message = f"{client.config} holds the value of {listing(written)}, which a commit would publish."
        yield Finding("warning", message, "Move it to your environment. If it was ever committed, replace it.")
    passed = [*given, *(entry["env_vars"] if isinstance(entry.get("env_vars"), list) else ())]
    has_all = client.inherits_environment or found.is_remote or "envFile" in entry
    if not has_all and (lacking := [name for name in variables.those_set() if name not in passed]):
        name = lacking[0]
        how = f'"{name}": "{client.reference % name}" to env' if client.reference else f'"{name}" to env_vars'
        message = f"{client.title} may not pass {listing(lacking)} to the server."
        yield Finding("warning", message, f"In {client.config}, add {how}{', and so on' if lacking[1:] else ''}.")
