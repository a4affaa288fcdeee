"""How long the import, export and merge commands take, from start to exit.

python -m benchmarks.transfer [TASKS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.plans import generated_tasks


def timed(label: str, folder: Path, *arguments: str, expect: int = 0) -> None:
    folder.mkdir(exist_ok=True)
    start, used = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, "-m", "apm_launcher", *arguments, "--project", str(folder)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != expect:
        raise SystemExit(done.stderr)
    print(
        f"{label:<36}{time.perf_counter() - start:6.1f} s{sum(os.times()[2:4]) - used:6.1f} s of processor", flush=True
    )


def branch(base: Path, name: str, changed: int) -> str:
    plan = json.loads(base.read_bytes())
    plan["tasks"][changed]["title"] = name
    plan["tasks"].append({"id": str(len(plan["tasks"]) + 1), "title": name, "dependencies": ["1"]})
    path = base.with_name(f"{name}.json")
    path.write_text(json.dumps(plan, indent=2), encoding="utf-8")
    return str(path)


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        source, base = root / "tasks.json", root / "base.json"
        source.write_text(json.dumps({"master": {"tasks": generated_tasks(count)}}), encoding="utf-8")
        timed("import from Task Master", root / "first", "import", str(source))
        timed("the same again", root / "first", "import", str(source))
        timed("export", root / "first", "export", str(base))
        timed("import of the export", root / "second", "import", str(base))
        timed("merge", root, "merge-driver", str(base), branch(base, "ours", 1), branch(base, "theirs", 2))
        sides = branch(base, "ours", 1), branch(base, "theirs", 1)
        timed("merge with a conflict", root, "merge-driver", str(base), *sides, expect=4)
        print(f"{count:,} tasks, {base.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
