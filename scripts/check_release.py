"""Install the wheel outside the checkout, and run the main job and the board from it.

With --from-git, install a git+file:// URL of the last commit instead.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("ANTHROPIC_", "PERPLEXITY_", "PLANE_", "APM_", "PROJECT_ROOT", "VIRTUAL_ENV", "PYTHON"))
}


def run(*command: object, cwd: Path) -> str:
    arguments = list(map(str, command))
    return subprocess.run(arguments, cwd=cwd, env=ENVIRONMENT, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_wheel(folder: Path) -> Path:
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=ROOT)
    [wheel] = folder.glob("*.whl")
    # A package that pyproject.toml does not list is left out in silence.
    sources = {path.partition("/src/")[2] for path in run("git", "ls-files", "*/src/*", cwd=ROOT).splitlines()}
    if missing := sources - set(zipfile.ZipFile(wheel).namelist()):
        sys.exit(f"The wheel lacks {', '.join(sorted(missing))}")
    return wheel


def check_main_job(agentpm: Path, project: Path) -> None:
    run(agentpm, "plan", ROOT / "examples/prd.md", cwd=project)
    if not json.loads(run(agentpm, "claim", "--json", cwd=project))["data"]["context"]:
        sys.exit("The installed agentpm made a plan with nothing to claim")


def check_board(agentpm: Path, project: Path) -> None:
    command = [str(agentpm), "board", "--no-open", "--port", "0"]
    with subprocess.Popen(command, cwd=project, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as board:
        try:
            assert board.stdout
            address = board.stdout.readline().partition("#")[0]
            page = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=30).read()
        finally:
            board.terminate()
    if b"<script" not in page:
        sys.exit("The installed board served no page")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--from-git", action="store_true")
    from_git = parser.parse_args().from_git
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = f"git+{ROOT.as_uri()}" if from_git else build_wheel(folder)
        uv = (sys.executable, "-m", "uv", "--quiet")
        run(*uv, "venv", "--python", sys.executable, cwd=folder)
        run(
            *uv,
            "pip",
            "install",
            "--python",
            folder / ".venv",
            "--constraint",
            ROOT / "requirements.lock",
            source,
            cwd=folder,
        )
        agentpm = folder / ".venv" / ("Scripts" if os.name == "nt" else "bin") / "agentpm"
        check_main_job(agentpm, folder)
        check_board(agentpm, folder)
    print(f"{source} installs, plans and serves the board")


if __name__ == "__main__":
    main()
