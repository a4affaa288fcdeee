"""The last release, which pyproject.toml names, as git's history has it."""

import io
import subprocess
import tarfile
import tomllib
from pathlib import Path


def unpack(root: Path, into: Path, *paths: str) -> None:
    commit = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["agentpm"]["last-release"]
    if subprocess.run(["git", "cat-file", "-e", commit], cwd=root, capture_output=True).returncode:
        raise LookupError(f"This clone lacks the last release, {commit}, to compare with. Fetch all its history.")
    archive = subprocess.run(["git", "archive", commit, *paths], cwd=root, stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(into, filter="data")
