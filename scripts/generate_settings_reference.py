"""Write the table in docs/configuration.md from the gateway's SETTINGS, which must agree with the code."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

from pydantic_settings import BaseSettings

from apm_gateway.setup.variables import ALL, SETTINGS, Setting
from apm_plane.domain.errors import PlaneCode
from scripts.generated import ROOT, write_or_check

MANUAL = ROOT / "docs/configuration.md"
START, END = "<!-- `just generate` writes this table from the code. -->", "<!-- The table ends here. -->"
OURS = re.compile(r"(APM|ANTHROPIC|PERPLEXITY|PLANE)_[A-Z_]*[A-Z]|agentpm\.[A-Za-z]+")
READERS = ("os.environ.get", "os.environ", "os.getenv")
NO_SETTINGS = {
    *PlaneCode,
    *("PLANE_NOT_READ", "PLANE_NOT_UPDATED", "PLANE_PROJECT"),  # two warnings, and a placeholder in help
    *("APM_CLAIM_ID", "APM_TASK_ID"),  # given to agents
    *("agentpm.call", "agentpm.code", "agentpm.kind"),  # attributes in telemetry
    # Other programs' own, read only to work with those programs.
    *("ANTHROPIC_AUTH_TOKEN", "CLAUDE_PROJECT_DIR", "CONDA_PREFIX", "GEMINI_CLI_HOME"),
    *("GIT_CONFIG_COUNT", "GIT_SSH_COMMAND", "LOCALAPPDATA"),
}
DEFAULTS = {
    "agentpm.checkTimeout": "apm_workspace.checks:USUAL_SECONDS",
    "APM_WAIT_SECONDS": "apm_gateway.tools.common.operations:DEFAULT_WAIT_SECONDS",
    "APM_REFRESH_SECONDS": "apm_gateway.tools.work.refreshing:_DEFAULT_SECONDS",
}


def names_in(source: str) -> Iterator[str]:
    """Give each text that is spelt like a setting of ours, and each that is looked up in the environment."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Constant(str(name)) if OURS.fullmatch(name):
                yield name
            case ast.keyword("envvar", ast.Constant(str(name))):
                yield name
            case ast.Call(reader, [ast.Constant(str(name)), *_]) | ast.Subscript(reader, ast.Constant(str(name))):
                if ast.unparse(reader) in READERS:
                    yield name


def fields_of(kind: type[BaseSettings]) -> Iterator[tuple[str, object]]:
    for name, field in kind.model_fields.items():
        yield f"{kind.model_config['env_prefix']}{name}".upper(), None if field.is_required() else field.default
    for subclass in kind.__subclasses__():
        yield from fields_of(subclass)


def read_by_the_code() -> dict[str, object]:
    """Give each setting, with its default where the code names one."""
    found: dict[str, object] = {}
    for pattern in ("gateway/src/**/*.py", "libs/*/src/**/*.py", "services/*/src/**/*.py"):
        for path in ROOT.glob(pattern):
            source = path.read_text("utf-8")
            found |= dict.fromkeys(names_in(source))
            if re.search(r"^class \w+\(\w*Settings\b", source, re.MULTILINE):
                import_module(path.with_suffix("").as_posix().rpartition("/src/")[2].replace("/", "."))
    found |= re.findall(r"\$\{(\w+)(?::-([^}]*))?", (ROOT / "docker-compose.yml").read_text("utf-8"))
    found |= fields_of(BaseSettings)
    found |= {name: resolve_name(constant) for name, constant in DEFAULTS.items()}
    return {name: default for name, default in found.items() if name not in NO_SETTINGS}


def disagreements(declared: Iterable[Setting], read: dict[str, object]) -> Iterator[str]:
    rows = {setting.name.lower(): setting for setting in declared}  # git ignores the case of keys
    for name, default in read.items():
        shown = f"{default:,g}" if isinstance(default, int | float) else default
        if not (row := rows.get(name.lower())):
            yield f"The code reads {name}, which has no row."
        elif shown and shown not in re.split(r"[ `;]", row.default):
            yield f"The default of {name} is {shown}, which its row does not say."
    for name in sorted(rows.keys() - {name.lower() for name in read}):
        if not name.startswith("otel_"):  # its library reads them
            yield f"Nothing reads {rows[name].name}."


def table() -> str:
    lines = ["| Setting | Meaning | Default |", "|---|---|---|"]
    for group, settings in SETTINGS.items():
        lines.append(f"| **{group}** | | |")
        for each in settings:
            name = f"git config {each.name}" if "." in each.name else each.name
            lines.append(f"| `{name}` | {each.meaning} | {each.default} |")
    return "\n".join(lines)


def generate() -> dict[Path, str]:
    if faults := list(disagreements(ALL, read_by_the_code())):
        sys.exit("\n".join([*faults, "Mend SETTINGS in the gateway's setup/variables.py, or NO_SETTINGS here."]))
    page = MANUAL.read_text("utf-8")
    return {MANUAL: f"{page[: page.index(START)]}{START}\n\n{table()}\n\n{page[page.index(END) :]}"}


if __name__ == "__main__":
    write_or_check(__doc__, generate)
