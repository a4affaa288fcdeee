"""Write the Python stubs of proto/ into libs/contracts. With --check, only say whether they are current."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROTOS = ROOT / "proto"
PACKAGE_ROOT = ROOT / "libs/contracts/src"


def generate() -> dict[Path, bytes]:
    sources = sorted(path.relative_to(PROTOS).as_posix() for path in PROTOS.rglob("*.proto"))
    services = [source for source in sources if "\nservice " in (PROTOS / source).read_text(encoding="utf-8")]
    with tempfile.TemporaryDirectory() as out:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTOS}"]
        subprocess.run([*protoc, f"--python_out={out}", f"--mypy_out=quiet:{out}", *sources], check=True)
        subprocess.run([*protoc, f"--grpc_python_out={out}", f"--mypy_grpc_out=quiet:{out}", *services], check=True)
        files = {path.relative_to(out): path.read_bytes() for path in Path(out).rglob("*") if path.is_file()}
    packages = {folder for path in files for folder in path.parents if len(folder.parts) > 1}
    return files | {folder / "__init__.py": b"" for folder in packages}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    wanted = {PACKAGE_ROOT / path: content for path, content in generate().items()}
    outdated = [path for path, content in wanted.items() if not path.exists() or path.read_bytes() != content]
    orphans = [path for path in PACKAGE_ROOT.rglob("*_pb2*.py*") if path.suffix != ".pyc" and path not in wanted]
    if check and (outdated or orphans):
        sys.exit("Run `just generate`. Out of date: " + ", ".join(path.name for path in outdated + orphans))
    for path in outdated:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(wanted[path])
    for path in orphans:
        path.unlink()


if __name__ == "__main__":
    main()
