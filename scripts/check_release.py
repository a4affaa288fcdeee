"""Install the wheel outside the checkout, and follow the tutorial with it.

With --from-git, install a git+file:// URL of the last commit instead.
"""

import argparse
import os
import subprocess
import sys
import tempfile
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


def follow_the_tutorial(agentpm: Path) -> None:
    command = [sys.executable, "-m", "pytest", "-n0", "-q", "tests/e2e/test_tutorial.py::test_the_tutorial"]
    if subprocess.run(command, cwd=ROOT, env=ENVIRONMENT | {"TUTORIAL_AGENTPM": str(agentpm)}).returncode:
        sys.exit("The tutorial does not work with the installed agentpm")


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
        follow_the_tutorial(folder / ".venv/bin/agentpm")
    print(f"{source} installs, and the tutorial works with it")


if __name__ == "__main__":
    main()
