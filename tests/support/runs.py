"""A repository with a plan, and `agentpm run` on it with agents that are lines for the shell."""

import json
import os
import shlex
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

from tests.support.commands import agentpm, git
from tests.support.mcp_client import AGENTPM
from tests.support.services import eventually

OWN_FILE = 'echo "work $APM_TASK_ID" > "t$APM_TASK_ID"; echo "Wrote t$APM_TASK_ID"'
# Every script can call these. $OUT is a folder outside the repository, and $N counts this task's agents.
_HELPERS = f"""
apm() {{ {shlex.join(AGENTPM)} "$@"; }}
pause() {{ touch "$OUT/$1"; until [ -e "$OUT/$1.go" ]; do sleep 0.05; done; }}
"""
_COUNTING = """
echo $$ >> "$OUT/agents-$APM_TASK_ID"; N=$(($(wc -l < "$OUT/agents-$APM_TASK_ID")))
cat > "$OUT/prompt-$APM_TASK_ID-$N"
"""
LANDING_ONLY = '[ "$(basename "$PWD")" = landing ]'


def script(text):
    return _HELPERS + text


class Ended:
    def __init__(self, output):
        self.events = [json.loads(line) for line in output.splitlines()]
        self.run = self.events[-1].get("run", {})
        self.summary = self.run.get("summary")

    def kinds(self, task_id):
        return [each["event"] for each in self.events if each.get("taskId") == task_id and each["event"] != "step"]

    def inbox(self):
        return {item["id"]: item["kind"] for item in self.summary["inbox"]}


class Running:
    def __init__(self, arguments, cwd, env, output):
        self._output = output
        with output.open("w") as file:
            self.process = subprocess.Popen(
                [*AGENTPM, *arguments],
                cwd=cwd,
                env=os.environ | env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def has_said(self, kind):
        return f'"event":"{kind}"' in self._output.read_text().replace(" ", "")

    def count_events(self):
        return self._output.read_text().count("\n")

    def end(self, expect=0):
        assert self.process.wait(120) == expect, self._output.read_text()
        return Ended(self._output.read_text())

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def kill(self):
        if self.process.poll() is None:
            self.signal(signal.SIGKILL)
            self.process.wait()


class Site(ExitStack):
    def __init__(self, root):
        super().__init__()
        self.root, self.out, self.state = root, root.with_name("out"), root.with_name("state")
        self.out.mkdir()
        self.env = {"OUT": str(self.out), "XDG_STATE_HOME": str(self.state)}
        self._started = 0
        self.git("init")
        self.git("config", "user.name", "Ana")
        self.git("config", "user.email", "ana@example.com")
        self.commit({"shared": "first\n", ".gitignore": "apm-artifacts/\nbuild/\n"})

    def git(self, *arguments, **options):
        return git(self.root, *arguments, **options).stdout.strip()

    def commit(self, files, message="A person's commit"):
        for name, text in files.items():
            (self.root / name).write_text(text)
        self.git("add", "--", *files)
        self.git("commit", "--message", message)

    def plan(self, *tasks):
        (self.root / "apm-artifacts").mkdir(exist_ok=True)
        (self.root / "apm-artifacts/artifacts.json").write_text(json.dumps({"tasks": tasks}))

    def apm(self, *arguments, **options):
        return agentpm(*arguments, cwd=self.root, env=self.env | options.pop("env", {}), **options).stdout

    def _arguments(self, agent, options):
        return ["run", "--json", *(["--command", script(_COUNTING + agent)] if agent else []), *map(str, options)]

    def run(self, agent=OWN_FILE, *options, **how):
        return Ended(self.apm(*self._arguments(agent, options), **how))

    def start(self, agent=OWN_FILE, *options):
        self._started += 1
        running = Running(self._arguments(agent, options), self.root, self.env, self.out / f"run-{self._started}")
        self.callback(running.kill)
        return running

    def reached(self, name):
        eventually((self.out / name).exists)

    def go(self, name):
        (self.out / f"{name}.go").touch()

    def tasks(self):
        stored = json.loads((self.root / "apm-artifacts/artifacts.json").read_text())["tasks"]
        return {each["id"]: each for top in stored for each in (top, *top.get("subtasks", []))}

    def statuses(self):
        return {name: each["status"] for name, each in self.tasks().items()}

    def agents(self, task_id):
        """Give the process ids of the task's agents so far."""
        file = self.out / f"agents-{task_id}"
        return [int(line) for line in file.read_text().split()] if file.exists() else []

    def prompt(self, task_id, number):
        return (self.out / f"prompt-{task_id}-{number}").read_text()

    def files(self, revision="main"):
        return set(self.git("ls-tree", "-r", "--name-only", revision).splitlines()) - {"shared", ".gitignore"}

    def subjects(self, revision="main"):
        return self.git("log", "--reverse", "--format=%s", revision).splitlines()[1:]

    def assert_tidy(self, *kept_branches):
        assert len(self.git("worktree", "list").splitlines()) == 1
        assert self.git("branch", "--format=%(refname:short)", "--list", "agentpm/*").split() == [*kept_branches]
        assert not list(self.state.glob("agentpm/worktrees/*/*"))


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
