"""The name by which servers know a local project, so that every clone of it reaches one plan."""

import os
import re
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from apm_rpc.client import ADDRESS_VARIABLES
from apm_rpc.projects import project_name
from apm_workspace.git import find_checkout, run_git

_SHARED_STORE_VARIABLES = ("APM_DATABASE_URL", *ADDRESS_VARIABLES.values())


def name_of(root: Path) -> str:
    """Give APM_PROJECT, else the git remote's address. It is empty if there is neither, or no server to tell."""
    if not any(os.environ.get(variable) for variable in _SHARED_STORE_VARIABLES):
        return ""
    if named := os.environ.get("APM_PROJECT", "").strip():
        return project_name(named)
    checkout = find_checkout(root)
    return _name_in(checkout.common_dir, checkout.config_stamp()) if checkout else ""


def name_of_remote(url: str) -> str:
    """Spell every way to reach a repository alike, without its user, password or port: github.com/acme/shop."""
    scheme, _, rest = url.strip().rpartition("://")
    rest = re.sub(r"^[^/]*@", "", rest)
    rest = re.sub(r"^([^/]*):\d*(?=/)", r"\1", rest) if scheme else rest.replace(":", "/", 1)
    path = re.sub(r"[?#].*", "", rest).lower().rstrip("/").removesuffix(".git")
    parts = [quote(part).replace("%", "_") for part in re.split(r"[/\\]", path) if part.strip(".")]
    return "/".join(parts).lower().lstrip("._~-/")[:200].rstrip("/.")


@lru_cache(maxsize=64)
def _name_in(git_dir: Path, _config_stamp: int) -> str:
    found = run_git(git_dir, f"--git-dir={git_dir}", "config", "--local", "--get-regexp", r"^remote\..*\.url$")
    urls = dict(line.partition(" ")[::2] for line in reversed((found or "").splitlines()))
    return name_of_remote(urls.get("remote.origin.url") or urls[min(urls)]) if urls else ""
