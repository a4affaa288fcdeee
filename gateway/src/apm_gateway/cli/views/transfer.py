"""Imports, exports and merges as the terminal shows them."""

from apm_errors import listing
from apm_gateway.cli.runtime.running import Reply
from apm_gateway.cli.views.output import errors, plain, say

_MOST_IDS_SHOWN = 20


def show_import(reply: Reply) -> None:
    say(plain(reply["message"]))
    if any(reply["data"]["imported"].values()) and (changes := _id_changes(reply)):
        more = " (--json gives them all)" if len(changes) > _MOST_IDS_SHOWN else ""
        say(plain(f"New ids: {listing(changes, _MOST_IDS_SHOWN)}{more}"))


def show_export(reply: Reply) -> None:
    if "path" in reply["data"]:
        say(plain(reply["message"]))


def show_merge(reply: Reply) -> None:
    if "attributesPath" in reply["data"]:
        say(plain(reply["message"]))
        return
    lines = [f"conflict: {each['message']}" for each in reply["data"]["conflicts"]]
    if lines:
        lines.append("All else is merged. Keep one side between each pair of markers, then run agentpm validate.")
    if changes := _id_changes(reply):
        lines.insert(0, f"renumbered theirs: {listing(changes, _MOST_IDS_SHOWN)}")
    for line in lines:
        errors.print(plain(f"agentpm: {line}"))


def show_exchange(reply: Reply) -> None:
    say(plain(reply["message"]))
    if changes := _id_changes(reply):
        say(plain(f"Renumbered here, since another clone pushed the id first: {listing(changes, _MOST_IDS_SHOWN)}"))
    for conflict in reply["data"]["conflicts"]:
        say(plain(f"conflict: {conflict['message']}", "yellow"))
    if any(conflict["kind"] != "brief" for conflict in reply["data"]["conflicts"]):
        say(plain("A note on the task keeps their side of each conflict."))


def _id_changes(reply: Reply) -> list[str]:
    return [f"{old} → {new}" for old, new in reply["data"]["idMap"].items() if old != new]
