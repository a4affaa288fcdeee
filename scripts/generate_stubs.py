"""Write the Python stubs of proto/ into libs/contracts."""

import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.generated import ROOT, write_or_check

PROTOS = ROOT / "proto"
PACKAGE_ROOT = ROOT / "libs/contracts/src"


def generate() -> dict[Path, str]:
    sources = sorted(path.relative_to(PROTOS).as_posix() for path in PROTOS.rglob("*.proto"))
    services = [source for source in sources if "\nservice " in (PROTOS / source).read_text(encoding="utf-8")]
    with tempfile.TemporaryDirectory() as out:
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTOS}"]
        subprocess.run([*protoc, f"--python_out={out}", f"--mypy_out=quiet:{out}", *sources], check=True)
        subprocess.run([*protoc, f"--grpc_python_out={out}", f"--mypy_grpc_out=quiet:{out}", *services], check=True)
        files = {path.relative_to(out): path.read_text("utf-8") for path in Path(out).rglob("*") if path.is_file()}
    packages = {folder for path in files for folder in path.parents if len(folder.parts) > 1}
    files |= {folder / "__init__.py": "" for folder in packages}
    return {PACKAGE_ROOT / path: text for path, text in files.items()}


if __name__ == "__main__":
    write_or_check(__doc__, generate, (path for path in PACKAGE_ROOT.rglob("*_pb2*.py*") if path.suffix != ".pyc"))
