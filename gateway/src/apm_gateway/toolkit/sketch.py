"""A bounded sketch of a repository, for a model: its languages, manifests and layout.

It holds names only: of files that git does not ignore, and of the packages that manifests ask for. No file's text is in
it, so neither is a secret.
"""

import json
import re
import subprocess
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

from apm_errors import listing
from apm_text import decode_text, shorten, strip_controls
from apm_workspace.git import find_checkout

MOST_CHARACTERS = 6000
_MOST_FILES = 50_000
_MOST_MANIFEST_BYTES = 200_000
_NOT_THE_PROJECTS = ("apm-artifacts", "node_modules", ".venv", "venv", "__pycache__")
_SECRET = re.compile(
    r"(^|/)(\.env|\.(npmrc|netrc|pypirc|ssh|aws)\b|id_(rsa|dsa|ecdsa|ed25519))|secret|credential|"
    r"\.(pem|key|p12|pfx|jks|keystore|tfvars|tfstate|env)$",
    re.IGNORECASE,
)
_PACKAGE_NAME = re.compile(r"@?[A-Za-z0-9][\w./-]*(?![\w./+:@-])")
_LANGUAGES = {
    "Python": ".py", "TypeScript": ".ts .tsx", "JavaScript": ".js .jsx .mjs .cjs", "Go": ".go", "Rust": ".rs",
    "Java": ".java", "Kotlin": ".kt", "Swift": ".swift", "C": ".c .h", "C++": ".cc .cpp .hpp", "C#": ".cs",
    "Ruby": ".rb", "PHP": ".php", "Elixir": ".ex .exs", "Dart": ".dart", "Scala": ".scala", "Shell": ".sh",
    "SQL": ".sql", "HTML": ".html", "CSS": ".css .scss", "Vue": ".vue", "Svelte": ".svelte", "Protobuf": ".proto",
    "Terraform": ".tf",
}  # fmt: skip
_LANGUAGE_OF = {suffix: name for name, suffixes in _LANGUAGES.items() for suffix in suffixes.split()}
_READ_MANIFESTS = ("package.json", "composer.json", "pyproject.toml", "Cargo.toml", "requirements.txt", "go.mod")
_NAMED_MANIFESTS = ("pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "CMakeLists.txt", "Dockerfile", "mix.exs")


def sketch(root: Path, seconds: float) -> str:
    """Raises TimeoutError if one run of git takes longer than `seconds`."""
    try:
        unignored = _unignored(root, seconds)
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    except (OSError, subprocess.CalledProcessError):
        return ""  # without git, there is no telling what may be shown
    names = (name for name in unignored if not _SECRET.search(name))
    files = sorted(map(PurePosixPath, names), key=lambda path: (len(path.parts), path))
    if not files:
        return ""
    languages = Counter(_LANGUAGE_OF[path.suffix] for path in files if path.suffix in _LANGUAGE_OF)
    manifests = [path for path in files if path.name in (*_READ_MANIFESTS, *_NAMED_MANIFESTS)][:8]
    lines = [
        f"Languages: {', '.join(f'{name} ({count:,})' for name, count in languages.most_common(8)) or 'none yet'}",
        *(shorten(f"Manifest {path}: {listing(_packages(root / path), 40)}".rstrip(": "), 400) for path in manifests),
        "Layout:",
        *_layout(files),
    ]
    return shorten(strip_controls("\n".join(lines)), MOST_CHARACTERS)


def _unignored(root: Path, seconds: float) -> list[str]:
    wanted = ["--cached", "--others", *(f"--exclude={name}" for name in _NOT_THE_PROJECTS)]
    if find_checkout(root):
        ignored = set(_list_files(root, [], ["--cached", "--ignored"], seconds))
        names = [name for name in _list_files(root, [], wanted, seconds) if name not in ignored]
        return [name for name in names if "apm-artifacts/" not in name][:_MOST_FILES]
    # A folder that is no checkout yet may have a .gitignore, which git reads given any empty repository.
    with tempfile.TemporaryDirectory() as empty:
        for folder in ("objects", "refs"):
            Path(empty, folder).mkdir()
        Path(empty, "HEAD").write_text("ref: refs/heads/main\n")
        return _list_files(root, [f"--git-dir={empty}", "--work-tree=."], wanted, seconds)[:_MOST_FILES]


def _list_files(root: Path, git_options: list[str], options: list[str], seconds: float) -> list[str]:
    command = ["git", "-c", "core.fsmonitor=false", *git_options, "ls-files", "-z", "--exclude-standard", *options]
    done = subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=True)
    return [name for name in done.stdout.decode(errors="replace").split("\0") if name]


def _layout(files: list[PurePosixPath]) -> list[str]:
    """Give a line for each folder, the shallow ones first if there are too many."""
    folders: dict[PurePosixPath, list[str]] = {}
    for path in files:
        folders.setdefault(path.parent, []).append(path.name)
    shown = sorted(list(folders)[:60])
    lines = [shorten(f"{folder}/: {listing(folders[folder], 20 if not folder.parts else 6)}", 400) for folder in shown]
    return lines + ([f"({len(folders) - len(shown):,} deeper folders)"] if len(folders) > len(shown) else [])


def _packages(manifest: Path) -> list[str]:
    try:
        if manifest.name not in _READ_MANIFESTS or manifest.resolve() != manifest or not manifest.is_file():
            return []
        with manifest.open("rb") as file:
            text = decode_text(file.read(_MOST_MANIFEST_BYTES))
        found = [_PACKAGE_NAME.match(entry.strip()) for entry in _entries(manifest.name, text)]
    except (OSError, ValueError, AttributeError, TypeError, RecursionError):
        return []
    return list(dict.fromkeys(name[0] for name in found if name))


def _entries(name: str, text: str) -> Iterable[str]:
    if name == "requirements.txt":
        return text.splitlines()
    if name == "go.mod":
        return re.findall(r"(\S+) v\d\S*\s*$", text, re.MULTILINE)
    data: dict[str, Any] = json.loads(text) if name.endswith(".json") else tomllib.loads(text)
    holders = (data, data.get("project", {}), data.get("tool", {}).get("poetry", {}), data.get("workspace", {}))
    keys = ("dependencies", "devDependencies", "dev-dependencies", "require")
    return [entry for holder in holders for key in keys for entry in holder.get(key, ())]
