"""What a clone says about which repository it is of."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import quote

from apm_errors import ApmError
from apm_workspace.git import ask_git, find_checkout, run_git

_SSH_HOST = re.compile(r"(?:ssh://(?:[^/]*@)?|(?!\w+://)(?:[^/]*@)?(?=[^/]*:))(\w[\w.-]*)")


@dataclass
class Clone:
    git_dir: Path
    config: dict[str, str]
    project: str = ""  # as agreed with the server
    refusal: ApmError | None = None  # why there is no agreement
    is_settled: bool = False

    @property
    def setting(self) -> str:
        return self.config.get("agentpm.project", "").strip()

    @cached_property
    def spelt_name(self) -> str:
        """From the remote's address as it is written."""
        return name_of_remote(self._urls[self._origin]) if self._urls else ""

    @cached_property
    def real_name(self) -> str:
        """From the address that git and SSH make of it."""
        url = self._git("ls-remote", "--get-url", "--", self._origin)  # which calls nobody
        if host := _SSH_HOST.match(url):
            url = url[: host.start(1)] + self._behind_alias(host[1]) + url[host.end(1) :]
        return name_of_remote(url) or self.spelt_name

    @cached_property
    def remotes(self) -> dict[str, str]:
        return {remote: name_of_remote(url) for remote, url in self._urls.items()}

    def root_commits(self) -> list[str]:
        """Every fork has them, whatever it is called. A shallow clone can't tell."""
        if (self.git_dir / "shallow").exists():
            return []
        return self._git("rev-list", "--max-parents=0", "--branches", "--remotes").split()[-20:]

    @cached_property
    def _urls(self) -> dict[str, str]:
        remotes = ((re.fullmatch(r"remote\.(.*)\.url", key), url) for key, url in self.config.items())
        return {found[1]: url for found, url in remotes if found}

    @property
    def _origin(self) -> str:
        return "origin" if "origin" in self._urls else min(self._urls, key=lambda remote: f"{remote}.url")

    def _behind_alias(self, host: str) -> str:
        ssh = os.environ.get("GIT_SSH_COMMAND") or self._git("config", "core.sshCommand") or "ssh"
        try:  # -G prints the settings, and does not connect
            command = [*shlex.split(ssh), "-G", host]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, check=True)
        except (OSError, ValueError, subprocess.SubprocessError):
            return host
        # An IP address is a worse name than the alias, and ssh.github.com is only github.com on port 443.
        found = re.search(r"^hostname (?:(?:alt)?ssh\.)?([\w.-]*[a-z][\w.-]*)\s*$", os.fsdecode(done.stdout), re.M)
        return found[1] if found else host

    def _git(self, *arguments: str) -> str:
        return ask_git(self.git_dir, f"--git-dir={self.git_dir}", *arguments)


def clone_at(folder: Path) -> Clone | None:
    """Give the same object until the settings that name the repository change."""
    checkout = find_checkout(folder)
    return _clone(checkout.common_dir, _config(checkout.common_dir, checkout.config_stamp())) if checkout else None


@lru_cache(maxsize=64)
def _config(git_dir: Path, _stamp: int) -> str:
    wanted = r"^(remote\..*\.url|url\..*|agentpm\.project)$"
    return run_git(git_dir, f"--git-dir={git_dir}", "config", "--local", "--get-regexp", wanted) or ""


@lru_cache(maxsize=64)
def _clone(git_dir: Path, config: str) -> Clone:
    return Clone(git_dir, dict(line.partition(" ")[::2] for line in reversed(config.splitlines())))


def name_of_remote(url: str) -> str:
    """Spell every way to reach a repository alike, without its user, password or port: github.com/acme/shop."""
    scheme, _, rest = url.strip().rpartition("://")
    rest = re.sub(r"^[^/]*@", "", rest)
    rest = re.sub(r"^([^/]*):\d*(?=/)", r"\1", rest) if scheme else rest.replace(":", "/", 1)
    path = re.sub(r"[?#].*", "", rest).lower().rstrip("/").removesuffix(".git")
    parts = [quote(part).replace("%", "_") for part in re.split(r"[/\\]", path) if part.strip(".")]
    return "/".join(parts).lower().lstrip("._~-/")[:200].rstrip("/.")
