"""What `agentpm init` does. It works out every change before it makes the first."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apm_errors import ApmError, Code, Notice
from apm_gateway.setup import check_command, guide, launching, merge_driver, variables
from apm_gateway.setup.clients import Client
from apm_gateway.setup.configuration import Configuration
from apm_gateway.setup.planner import KEY, Setting
from apm_gateway.setup.text_files import Edit, TextFile, saving
from apm_gateway.toolkit.wording import warnings_json
from apm_gateway.tools.plan.import_files import sources_at
from apm_rpc.addresses import SERVER_VARIABLE
from apm_workspace.git import find_checkout
from apm_workspace.layout import PlanLocation, locate
from apm_workspace.locking import locked
from apm_workspace.settings import is_in_a_repository, own_settings
from apm_workspace.untracking import untrack

SERVER_FAILED = "SERVER_FAILED"


@dataclass(frozen=True)
class Wishes:
    clients: Sequence[Client]
    program: Sequence[str]  # empty, to let init choose
    guide: bool | None  # None if the person hasn't said
    untrack: bool | None
    merge_driver: bool | None
    dry_run: bool
    planner: Setting | None = None  # the choice, or that the offer was turned down
    planners_to_suggest: Sequence[str] = ()


class Initialisation:
    def __init__(self, root: Path, wishes: Wishes, ask: Callable[[str], bool | None]) -> None:
        self._root, self._wishes, self._ask = root, wishes, ask
        self._command = [*(wishes.program or launching.own_program()), "serve"]
        self._edits: dict[Path, Edit] = {}
        self._writes_command = False
        self._files: list[dict[str, str]] = []
        self._warnings: list[Notice] = []
        self._next_steps: list[str] = []

    def run(self) -> dict[str, Any]:
        for client in self._wishes.clients:
            self._add_server(Configuration(self._root, client))
        if self._writes_command:
            self._check_command()
        is_set = variables.value_of
        if is_set("PLANE_API_KEY") and not (
            is_set("PLANE_BASE_URL") or is_set("APM_PLANE_ADDR") or is_set(SERVER_VARIABLE)
        ):
            self._next_steps.append("Set PLANE_BASE_URL to your Plane's address. Until then, its key is sent nowhere.")
        self._offer_guide()
        where = locate(self._root)
        is_tracked = bool(where.repository and where.repository.is_tracked) and not variables.is_on_a_server()
        untracks = is_tracked and self._offer_to_untrack(where)
        installs_driver = self._offer_merge_driver(is_needed=is_tracked and not untracks)
        if step := check_command.suggestion(self._root):
            self._next_steps.append(step)
        saves_planner = self._record_planner()
        importable = self._suggest_a_plan()
        if not self._wishes.dry_run:
            with saving(self._edits.values()):
                if saves_planner and self._wishes.planner:
                    self._wishes.planner.save(self._root)
                if installs_driver:
                    merge_driver.install(self._root)
                if untracks:
                    with locked(where):
                        untrack(where)
        data = {
            "projectRoot": str(self._root),
            "command": self._command,
            "dryRun": self._wishes.dry_run,
            "files": self._files,
            "importable": importable,
            "nextSteps": self._next_steps,
        }
        message = "Nothing was written." if self._wishes.dry_run else "The project is set up."
        if not self._edits and not installs_driver and not untracks and not saves_planner:
            message = "There was nothing to change."
        warnings = warnings_json(self._warnings)
        return {"success": True, "data": data, "message": message, "warnings": warnings}

    def _add_server(self, found: Configuration) -> None:
        client = found.client
        if found.is_wide:
            self._warn("CONFIG_NOT_UTF8", f"{client.config} is in UTF-16. Save it as UTF-8 for {client.title}.")
        is_as_wished = not self._wishes.program or found.command == self._command
        if found.is_remote or (found.can_start() and is_as_wished):
            self._record(found.file, client.title, found.running(found.command) if found.lacking else None)
            return
        if found.command and not self._wishes.program:
            self._warn("COMMAND_REPLACED", f"{client.config} named {found.command[0]}, which isn't on this machine.")
        self._writes_command = True
        self._record(found.file, client.title, found.running(self._command))
        self._next_steps.append(f"{client.title}: {client.first_start}.")

    def _check_command(self) -> None:
        shown = shlex.join(self._command)
        if variables.without_secrets(shown) != shown:
            raise ApmError(Code.INVALID_ARGUMENT, "That command has a key in it. Leave keys to the environment.")
        if not self._wishes.dry_run and (trouble := launching.trouble_starting(self._command, self._root)):
            message = f"`{shown}` doesn't start: {variables.without_secrets(trouble)}. Give another with --command."
            raise ApmError(SERVER_FAILED, message)
        if Path(self._command[0]).is_absolute() and not self._wishes.program:
            self._warn(
                "COMMAND_NOT_PORTABLE",
                f"The server is named by its path on this machine, {self._command[0]}. For a configuration that a "
                "team can commit, install AgentPM with `uv tool install` or pipx, then add --command agentpm.",
            )

    def _offer_guide(self) -> None:
        if self._wishes.guide is False:
            return
        files = guide.files_read_by(self._wishes.clients, self._root)
        lacking = ", ".join(file.name for file in files if guide.MARK not in file.text)
        if lacking and not self._is_wanted(
            self._wishes.guide, f"Add a short guide for agents to {lacking}", "init --guide"
        ):
            files = [file for file in files if guide.MARK in file.text]
        for file in files:
            self._record(file, "agent guide", guide.brought_up_to_date(file))
            if guide.is_edited(file):
                self._warn(
                    "GUIDE_EDITED",
                    f"The agent guide in {file.name} has been edited, so it was left as it is. For this version's "
                    "guide, delete it with its two agentpm marks, and run `agentpm init --guide`.",
                )

    def _offer_to_untrack(self, where: PlanLocation) -> bool:
        offer = "Move the plan to its own git branch, with one commit, so that agents stop changing your checkout"
        if self._wishes.untrack is False or not self._is_wanted(self._wishes.untrack, offer, "untrack"):
            return False
        self._files.append(
            {"path": os.path.relpath(where.plan_file, self._root), "purpose": "the plan", "change": "untracked"}
        )
        self._next_steps.append("Before you push this branch, send the plan to other clones: agentpm push")
        return True

    def _offer_merge_driver(self, *, is_needed: bool) -> bool:
        wish = self._wishes.merge_driver
        if wish is False or not (wish or is_needed) or find_checkout(self._root) is None:
            if wish:
                self._warn("NOT_A_REPOSITORY", "The merge driver needs git. Run `git init`, then this again.")
            return False
        is_installed = merge_driver.is_named(self._root) and merge_driver.can_run(self._root)
        if not is_installed and not self._is_wanted(
            wish, "Add the driver that merges plans in git", "init --merge-driver"
        ):
            return False
        change = "unchanged" if is_installed else "updated" if (self._root / ".gitattributes").exists() else "created"
        self._files.append({"path": ".gitattributes", "purpose": "merge driver, with git config", "change": change})
        return not is_installed

    def _record_planner(self) -> bool:
        for name in self._wishes.planners_to_suggest[:1]:
            self._next_steps.append(f"Plan with your own subscription, and no key: agentpm init --planner {name}")
        if not (setting := self._wishes.planner):
            return False
        is_new = own_settings(self._root).get(setting.key.lower()) != setting.value
        if setting.key == KEY:
            path = "git config" if is_in_a_repository(self._root) else "git config --global"
            change = "updated" if is_new else "unchanged"
            self._files.append({"path": path, "purpose": f"the planner, {setting.value}", "change": change})
        return is_new

    def _suggest_a_plan(self) -> list[str]:
        sources = sources_at(self._root, is_own_project=True)
        importable = [found.path.relative_to(self._root).as_posix() for found in sources]
        if not locate(self._root).plan_file.exists():
            imports = [f"Bring in the tasks that are here: agentpm import {shlex.quote(path)}" for path in importable]
            self._next_steps += imports or ["Make a plan: agentpm plan REQUIREMENTS.md, or agentpm interview"]
        return importable

    def _is_wanted(self, wish: bool | None, offer: str, command: str) -> bool:
        answer = wish or self._ask(f"{offer}?")
        if answer is None:
            self._next_steps.append(f"{offer}: agentpm {command}")
        return bool(answer)

    def _record(self, file: TextFile, purpose: str, edit: Edit | None) -> None:
        change = "unchanged" if edit is None else "created" if file.content is None else "updated"
        row = {"path": file.name, "purpose": purpose, "change": change}
        if edit:
            if self._edits.setdefault(file.path, edit) is not edit:
                raise file.refusal(f"it is the same file as {self._edits[file.path].file.name}. Set up one at a time")
            if self._wishes.dry_run:
                row["added"] = edit.added
        self._files.append(row)

    def _warn(self, code: str, message: str) -> None:
        self._warnings.append(Notice(code, message))
