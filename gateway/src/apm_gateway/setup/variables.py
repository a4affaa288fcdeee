"""Every setting, from which `just generate` writes docs/configuration.md. Files get their names, never their values."""

import os
import re
from typing import NamedTuple


class Setting(NamedTuple):
    name: str  # an environment variable, or a key of git's config
    meaning: str  # in Markdown
    default: str = ""
    secret: bool = False


_OF_A_PROJECT = {
    "The project": (
        Setting(
            "PROJECT_ROOT",
            "The project's absolute path, for calls that name none",
            "Found from the client's folder, or yours",
        ),
        Setting("APM_ACTOR", "Your name in claims and in the history", "Your login name"),
        Setting("agentpm.check", "The command that work must pass [to be done](done.md)"),
        Setting("agentpm.checkTimeout", "The seconds that the check may take, up to a day", "600"),
        Setting(
            "agentpm.target", "The branch where work lands", "The main checkout's; for a run, the one where it starts"
        ),
        Setting(
            "agentpm.plan",
            "Where [worktrees](many-agents.md) keep the plan: the `main` checkout, each `worktree`, or `git-dir`",
            "`main`; `git-dir` in a bare repository",
        ),
        Setting(
            "APM_WAIT_SECONDS", "How long an MCP call waits for long work, before it replies with an operation", "45"
        ),
        Setting(
            "XDG_STATE_HOME",
            "A [run](run.md) makes its worktrees in `agentpm/worktrees` under this",
            "`~/.local/state`",
        ),
    ),
    "[Models](models.md)": (
        Setting(
            "APM_PLANNER",
            "The planner: `claude-code`, `codex`, `claude`, `openai` or `outline`. Also `--planner`",
            "`agentpm.planner`",
        ),
        Setting(
            "agentpm.planner", "The same, kept for the project", "The one that a model's key implies, or else `outline`"
        ),
        Setting("agentpm.plannerOffered", "Set when you turn down the offer of a planner, so that you are asked once"),
        Setting(
            "APM_MODEL",
            "The model's name. `claude-code` and `codex` ignore it if `APM_MODEL_BASE_URL` is set",
            "`claude-sonnet-5-6` for `claude`; a client's own choice",
        ),
        Setting("APM_MODEL_API_KEY", "The key, for `claude` and `openai`", secret=True),
        Setting(
            "APM_MODEL_BASE_URL",
            "The server that this key goes to. `openai` needs it",
            "Anthropic's, for a key that starts with `sk-ant-`",
        ),
        Setting("APM_MODEL_CONCURRENCY", "Calls at a time in one operation, up to 64", "10; 3 for a client"),
        Setting(
            "APM_MODEL_MAX_TOKENS",
            "The most tokens in one answer, thinking included. Clients keep their own limit",
            "32,000 for `claude`; the server's own for `openai`",
        ),
        Setting("APM_MODEL_TIMEOUT_SECONDS", "The time for one answer, retries included", "900"),
        Setting(
            "ANTHROPIC_API_KEY",
            "The key for `claude`, if neither `APM_MODEL_API_KEY` nor `APM_MODEL_BASE_URL` is set",
            secret=True,
        ),
        Setting("ANTHROPIC_BASE_URL", "The server that this key goes to", "`https://api.anthropic.com`"),
        Setting("ANTHROPIC_CUSTOM_HEADERS", "Headers that go with this key, as `Name: value`, one a line", secret=True),
        Setting("ANTHROPIC_MODEL", "The model for `claude`, if `APM_MODEL` is not set"),
        Setting("PERPLEXITY_API_KEY", "The key for research on the web", secret=True),
        Setting("PERPLEXITY_BASE_URL", "The server that this key goes to", "`https://api.perplexity.ai`"),
    ),
    "[Plane](plane.md)": (
        Setting(
            "PLANE_API_KEY",
            "A personal access token, or `Bearer TOKEN` for a bot's. AgentPM acts as its owner",
            secret=True,
        ),
        Setting(
            "PLANE_BASE_URL",
            "Your Plane server, or `https://api.plane.so` for Plane Cloud. The key needs it, and goes nowhere else",
        ),
        Setting(
            "PLANE_WORKSPACE",
            "The workspace: `acme` in `https://plane.example.com/acme/`. A tool's `slug` overrides it",
        ),
        Setting("PLANE_WEB_URL", "The web app's address, for links to items", "The base URL, or Plane Cloud's app"),
        Setting(
            "PLANE_SYNC_STATES",
            "The states that [sync](sync.md) gives statuses, such as `review=QA,pending=Ready`",
            "In each group, the project's default state or else the first",
        ),
        Setting(
            "APM_REFRESH_SECONDS", "How long a call such as `claim` may spend on its task's item. 0 turns that off", "2"
        ),
    ),
    "[Sharing a plan with a team](deployment.md)": (
        Setting(
            "APM_DATABASE_URL",
            "Keeps plans in [PostgreSQL](postgresql.md), with or without a server",
            "Files",
            secret=True,
        ),
        Setting(
            "APM_SERVER_ADDR",
            "A gateway's `--grpc` address, for all four services: `HOST:PORT` or `tls://HOST:PORT`",
            "The services are embedded",
        ),
        Setting("APM_TASK_ADDR", "The task service's address. Put commas between replicas", "`APM_SERVER_ADDR`"),
        Setting("APM_DEPENDENCY_ADDR", "The same for the dependency service", "`APM_SERVER_ADDR`"),
        Setting(
            "APM_BRIEF_ADDR", "The same for the brief service, which then has the models' settings", "`APM_SERVER_ADDR`"
        ),
        Setting(
            "APM_PLANE_ADDR", "The same for the Plane bridge, which then has Plane's settings", "`APM_SERVER_ADDR`"
        ),
        Setting(
            "APM_TOKEN",
            "Your token for those servers. An HTTP gateway uses its own only for Plane's webhook",
            secret=True,
        ),
        Setting(
            "APM_TLS_CA",
            "A PEM file of the authorities to trust. With it, every address uses TLS",
            "The public authorities",
        ),
        Setting("APM_PROJECT", "The project's name on a server or in PostgreSQL", "`agentpm.project`"),
        Setting("agentpm.project", "The same, kept for the clone", "Found from the git remote"),
    ),
}
_OF_A_SERVER = {
    "[Running a server](deployment.md)": (
        Setting(
            "APM_DATA_DIR",
            "The folder of a server's projects, without PostgreSQL",
            "`agentpm/projects` under `XDG_DATA_HOME`",
        ),
        Setting("XDG_DATA_HOME", "Your folder for programs' data", "`LOCALAPPDATA`, or else `~/.local/share`"),
        Setting("APM_TOKENS_FILE", "The file of tokens that callers must have. Also `--tokens`"),
        Setting("APM_TLS_CERT", "A PEM certificate chain, to serve TLS with. Also `--tls-cert`"),
        Setting("APM_TLS_KEY", "The PEM file of its key. Also `--tls-key`"),
        Setting(
            "APM_ALLOWED_HOSTS", "The names that the HTTP gateway is reached by, with commas. Also `--allowed-hosts`"
        ),
        Setting("PLANE_WEBHOOK_SECRET", "Turns on Plane's webhook in the HTTP gateway", secret=True),
        Setting("APM_LOG_LEVEL", "`debug`, `info`, `warning` or `error`", "`info`"),
        Setting(
            "OTEL_EXPORTER_OTLP_ENDPOINT",
            "Where to send traces and metrics, with the `telemetry` extra. OpenTelemetry's other variables work too",
        ),
        Setting("OTEL_SERVICE_NAME", "The server's name there", "`agentpm-` and the service"),
    ),
    "[Docker Compose](deployment.md), in `.env`": (
        Setting("APM_DATABASE_PASSWORD", "The password of its PostgreSQL. Required", secret=True),
        Setting("APM_PUBLISH", "The address for MCP and the board", "`127.0.0.1:8080`"),
        Setting("APM_PUBLISH_GRPC", "The address for the command line and `agentpm run`", "`127.0.0.1:50051`"),
        Setting("APM_TOKENS_DIR", "The folder that holds `tokens.json`", "`./deploy/tokens`"),
        Setting("APM_WEBHOOK_TOKEN", "The gateway's `APM_TOKEN`, for Plane's webhook", secret=True),
    ),
}
SETTINGS = _OF_A_PROJECT | _OF_A_SERVER
ALL = [setting for group in SETTINGS.values() for setting in group]
SECRETS = [setting.name for setting in ALL if setting.secret]
# A client's file names them even while they are unset. Otherwise a key that is set later would go without its address,
# and an agent would work on a local plan while the team's is on a server.
FORWARDED = [
    setting.name
    for group in _OF_A_PROJECT.values()
    for setting in group
    if setting.name.startswith(("APM_", "ANTHROPIC_", "PERPLEXITY_", "PLANE_"))
]
_REFERENCE = re.compile(r"\$\{[^}]+\}|\$[A-Z_]+")
_SHORTEST_SECRET = 6  # to hide anything shorter would only garble the message


def value_of(name: str) -> str:
    return os.environ.get(name, "").strip()


def those_set() -> list[str]:
    return sorted(filter(value_of, FORWARDED))


def is_reference(value: str) -> bool:
    return bool(_REFERENCE.fullmatch(value.strip()))


def drop_unexpanded() -> None:
    """A client that has no value for `${env:NAME}` may pass that text on, which is no setting."""
    for name in (*those_set(), "PROJECT_ROOT"):
        if is_reference(value_of(name)):
            del os.environ[name]


def without_secrets(text: str) -> str:
    for name in SECRETS:
        if len(secret := value_of(name)) >= _SHORTEST_SECRET:
            text = text.replace(secret, f"<{name}>")
    return text


def is_on_a_server() -> bool:
    """Tell whether the plan is kept somewhere else than in the project."""
    return any(map(value_of, ("APM_DATABASE_URL", "APM_TASK_ADDR", "APM_SERVER_ADDR")))
