"""Running the CLI and git as a person would."""

import os
import subprocess

from tests.support.forking import can_fork, run_forked
from tests.support.mcp_client import AGENTPM


def agentpm(*arguments, cwd, env=None, expect=0, stdin="", fresh=False):
    """`fresh` starts a new interpreter, to test how the program starts or ends. `expect=None` takes any code."""
    arguments, env = [*map(str, arguments)], env or {}
    options = {"cwd": cwd, "env": os.environ | {"COLUMNS": "120"} | env, "timeout": 120}
    if can_fork(env) and not fresh:
        done = run_forked(arguments, stdin=stdin, **options)
    else:
        done = subprocess.run([*AGENTPM, *arguments], input=stdin, capture_output=True, encoding="utf-8", **options)
    assert expect in (None, done.returncode), done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def git(folder, *arguments, check=True):
    settings = [
        "user.name=Test",
        "user.email=test@example.com",
        "init.defaultBranch=main",
        "protocol.file.allow=always",
    ]
    options = [part for setting in settings for part in ("-c", setting)]
    done = subprocess.run(["git", *options, *map(str, arguments)], cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def commit_with_the_plan(folder):
    """As a person does who chooses to track it."""
    git(folder, "add", "--all")
    plans = [path.relative_to(folder) for path in folder.rglob("apm-artifacts/artifacts.json")]
    if plans:
        git(folder, "add", "--force", "--", *plans)
    git(folder, "commit", "-m", "The plan")


def commit_file(folder, name="work.txt", text="text"):
    """Give the commit's hash."""
    (folder / name).write_text(text)
    git(folder, "add", name)
    git(folder, "commit", "-m", f"Write {name}")
    return git(folder, "rev-parse", "HEAD").stdout.strip()
