"""Our own copies of the coding clients, cut off from this machine's settings and network."""

import atexit
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.paths import ROOT
from tests.support.programs import program
from tests.support.scripted_model import GenerateContent, Messages, Responses, scripted_model

PORT = 8400  # of the model, inside each namespace
URL, KEY = f"http://127.0.0.1:{PORT}", "dummy-key-for-loopback"
# It hides the machine's own settings for the clients, brings loopback up, and joins a port there to the model's socket.
_INSIDE = f"""
for folder in /etc/claude-code /etc/codex /etc/gemini-cli /etc/opencode; do
    [ ! -d $folder ] || mount -t tmpfs none $folder || exit
done
PATH=$PATH:/usr/sbin:/sbin ip link set lo up || exit
socat TCP-LISTEN:{PORT},bind=127.0.0.1,fork,reuseaddr "UNIX-CONNECT:$0" &
socat -u /dev/null TCP:127.0.0.1:{PORT},retry=100,interval=0.1 && exec "$@"
"""


@dataclass(frozen=True)
class CodingClient:
    name: str
    wire: object
    headless: list  # the arguments that take a prompt on stdin, and the servers from what `init` wrote
    env: dict
    home: dict = field(default_factory=dict)  # the person's own files, by path

    @property
    def path(self):
        return program(self.name, ROOT / ".tools" / self.name / "node_modules/.bin", ".ci/clients")

    def environment(self, home):
        """Fill a scratch HOME, and give all that the client may know."""
        for name, text in self.home.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        home.mkdir(parents=True, exist_ok=True)
        # Claude Code's sandbox puts sockets there, and a path under pytest's folder is too long for one.
        atexit.register(shutil.rmtree, temporary := tempfile.mkdtemp(), ignore_errors=True)
        path = os.pathsep.join([str(Path(program("node")).parent), "/usr/bin", "/bin"])
        return {"HOME": str(home), "TMPDIR": temporary, "PATH": path, "LANG": "C.UTF-8", **self.env}

    def run(self, script, *arguments, cwd, home):
        """Run it headless until the script ends, and give the results of the steps."""
        with scripted_model(self.wire, script) as model:
            command = [self.path, *self.headless, *arguments]
            done = isolated(command, model, cwd=cwd, env=self.environment(home), input="Work the next task.")
            assert done.returncode == 0, done.stdout + done.stderr
        return model.results


def isolated(command, model, *, env, **options):
    """Run a command where the only network is loopback, with the model at URL. Its children end with it."""
    for needed in ("bwrap", "socat"):
        program(needed, installer=".ci/clients")
    namespaces = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    wrapped = [program("unshare"), *namespaces, "sh", "-c", _INSIDE, model.server_address, *command]
    return subprocess.run(wrapped, env=env, capture_output=True, encoding="utf-8", timeout=240, **options)


CLAUDE = CodingClient(
    "claude",
    Messages(prefix="mcp__agentpm__", shell="Bash"),
    ["-p", "--mcp-config", ".mcp.json", "--allowedTools", "mcp__agentpm"],
    {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    },
)
CODEX = CodingClient(
    "codex",
    Responses(),
    ["exec", "--trust"],
    {"SCRIPTED_KEY": KEY},
    {
        ".codex/config.toml": f"""
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true  # where the tests' projects are
[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""
    },
)
GEMINI = CodingClient(
    "gemini",
    GenerateContent(),
    ["--model", "gemini-2.5-flash"],
    {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"},
    {
        ".gemini/settings.json": json.dumps(
            {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": False},
                "general": {"enableAutoUpdate": False},
            }
        )
    },
)
OPENCODE = CodingClient(
    "opencode",
    Messages(prefix="agentpm_", shell="bash"),
    ["run", "--pure", "--title", "A test"],
    {"OPENCODE_DISABLE_MODELS_FETCH": "1"},
    {
        ".config/opencode/opencode.json": json.dumps(
            {
                "provider": {"anthropic": {"options": {"baseURL": f"{URL}/v1", "apiKey": KEY}}},
                "model": "anthropic/claude-sonnet-4-5",
                "autoupdate": False,
                "share": "disabled",
            }
        )
    },
)
CLIENTS = (CLAUDE, CODEX, GEMINI, OPENCODE)
