"""The person's choice of planner: taking it from an option, offering a coding client once, and saving the answer."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from apm_contracts.brief.v1.brief_service_pb2 import GetPlannerResponse
from apm_errors import ApmError, Code
from apm_gateway.toolkit.call import Call
from apm_rpc.addresses import address_from
from apm_text import shorten
from apm_workspace.settings import is_in_a_repository, own_settings, save_setting

KEY = "agentpm.planner"
_DECLINED = "agentpm.plannerOffered"


class Setting(NamedTuple):
    key: str
    value: str

    def save(self, root: Path) -> None:
        save_setting(root, self.key, self.value)


def use_planner(name: str) -> None:
    """Tell the brief service in this process. It takes no planner from a request, which an agent could make."""
    _check_is_ours()
    os.environ["APM_PLANNER"] = name


async def named(call: Call, name: str) -> Setting:
    _check_is_ours()
    choices = (await call.ask(GetPlannerResponse)).choices
    if (name := name.strip().lower()) not in choices:
        message = f"There is no planner {shorten(name, 60)!r}. Choose from {', '.join(choices)}."
        raise ApmError(Code.INVALID_ARGUMENT, message)
    return Setting(KEY, name)


async def clients_to_offer(call: Call) -> list[str]:
    """Give the coding clients that are installed, unless a planner is chosen or they were turned down. None is run."""
    if (
        address_from("APM_BRIEF_ADDR")
        or not shutil.which("git")
        or _DECLINED.lower() in own_settings(call.project.root)
    ):
        return []
    planner = await call.ask(GetPlannerResponse)
    return [] if planner.chosen_by else list(planner.installed_clients)


def offer(clients: list[str], root: Path, confirm: Callable[[str], bool]) -> Setting:
    where = "this project" if is_in_a_repository(root) else "all your projects"
    for name in clients:
        if confirm(f"Plan {where} with your own {name}? It needs no key, and uses your subscription."):
            return Setting(KEY, name)
    return Setting(_DECLINED, "true")


def _check_is_ours() -> None:
    if address := address_from("APM_BRIEF_ADDR"):
        message = f"The brief service at {address} has a planner of its own. Leave --planner out, or set it there."
        raise ApmError(Code.INVALID_ARGUMENT, message)
