"""Run the servers of docker-compose.yml as plain processes on loopback, until Ctrl-C. One that dies is started again.

PostgreSQL is started from the machine's own programs, unless APM_DATABASE_URL names one.
"""

import argparse
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parent.parent
AGENTPM = [sys.executable, "-m", "apm_launcher"]
SERVERS = yaml.safe_load((ROOT / "docker-compose.yml").read_text(encoding="utf-8"))["services"]
SERVICES = ("task", "dependency", "brief", "plane-bridge")
SETTING_PREFIXES = ("ANTHROPIC_", "APM_MODEL", "PERPLEXITY_", "PLANE_", "PGPASSWORD", "APM_DATABASE_", "APM_SERVER_")
LONGEST_PAUSE_SECONDS = 30


class Server:
    """A process that can be started again, as compose's `restart` would."""

    def __init__(self, name, command, stop_with, options):
        self.name, self._command, self._stop_with, self._options = name, command, stop_with, options
        self._pause, self._due = 0, None
        self._start()

    def _start(self):
        self.process = subprocess.Popen(
            self._command, stdin=subprocess.DEVNULL, start_new_session=True, **self._options
        )
        self._started, self._due = time.monotonic(), None

    def revive(self):
        """One that keeps dying waits twice as long each time."""
        now = time.monotonic()
        if self._due is None and self.process.poll() is not None:
            is_again = now - self._started < LONGEST_PAUSE_SECONDS
            self._pause = min(self._pause * 2 or 1, LONGEST_PAUSE_SECONDS) if is_again else 1
            self._due = now + self._pause
            print(f"up: {self.ending()} Starting it again in {self._pause} s.", file=sys.stderr)
        elif self._due is not None and now >= self._due:
            self._start()

    def ending(self):
        return f"{self.name} stopped with exit code {self.process.returncode}."

    def stop(self):
        self.process.send_signal(self._stop_with)
        self.process.wait()


class Processes(ExitStack):
    """They stop in reverse order, so that each drains while what it calls is still there."""

    def __init__(self):
        super().__init__()
        self._servers = []

    def start(self, name, command, stop_with=signal.SIGTERM, **options):
        self._servers.append(Server(name, command, stop_with, options))
        self.callback(self._servers[-1].stop)

    def wait_until(self, is_so):
        """A server that can't even start has a wrong setting, which another try would not mend."""
        while not is_so():
            for server in self._servers:
                if server.process.poll() is not None:
                    sys.exit(f"up: {server.ending()} Its log is above.")
            time.sleep(0.2)

    def keep_running(self):
        while True:
            for server in self._servers:
                server.revive()
            time.sleep(0.2)


def free_port(wanted=0):
    try:
        with socket.create_server(("127.0.0.1", wanted)) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError):
        sys.exit(f"up: can't listen on port {wanted}. Stop what has it, or give another --port or --grpc-port.")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_postgres(processes, folder):
    """Give the URL of a server whose data stays in the folder."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    if not initdb:
        sys.exit("up: install PostgreSQL and put initdb on PATH, or set APM_DATABASE_URL.")
    programs = Path(initdb).resolve().parent
    password, data = folder / "password", folder / "data"
    owner = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
    if not (data / "PG_VERSION").exists():
        folder.mkdir(mode=0o700, exist_ok=True)
        password.write_text(secrets.token_hex(24))
        for path in (folder, password) if owner else ():
            shutil.chown(path, "nobody")
        options = ["--username=agentpm", f"--pwfile={password}", "--auth=scram-sha-256", "--encoding=UTF8"]
        if subprocess.run([programs / "initdb", *options, data], stdout=subprocess.DEVNULL, **owner).returncode:
            sys.exit(f"up: can't make a database in {data}. Give another folder with --data.")
    port = str(free_port())
    command = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""]
    processes.start("postgres", command, signal.SIGINT, **owner)
    is_ready = [programs / "pg_isready", "--quiet", "-h", "127.0.0.1", "-p", port, "-U", "agentpm", "-d", "postgres"]
    processes.wait_until(lambda: subprocess.run(is_ready).returncode == 0)
    return f"postgresql://agentpm:{password.read_text()}@127.0.0.1:{port}/postgres"


def environment_of(name, ports, tokens, database_url):
    """Give a server the settings that the compose file gives it, and no other's secrets."""
    settings = SERVERS[name]["environment"]
    kept = {key: value for key, value in os.environ.items() if key in settings or not key.startswith(SETTING_PREFIXES)}
    addresses = {
        key: f"127.0.0.1:{ports[value.partition(':')[0]]}" for key, value in settings.items() if key.endswith("_ADDR")
    }
    database = {"APM_DATABASE_URL": database_url} if "APM_DATABASE_URL" in settings else {}
    return kept | addresses | database | {"APM_TOKENS_FILE": str(tokens)}


def first_token(folder):
    """Give the file of tokens, and a file that has the secret of one for everything."""
    tokens, secret = folder / "tokens.json", folder / "admin-token"
    if not tokens.exists():
        command = [*AGENTPM, "token", "create", "admin", "--project=*", "--write", "--plane", f"--tokens={tokens}"]
        secret.touch(mode=0o600)
        secret.write_bytes(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return tokens, secret


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT / "deploy/local", help="for the database and the tokens")
    parser.add_argument("--port", type=int, default=8080, help="the gateway's; 0 picks a free one")
    parser.add_argument("--grpc-port", type=int, default=50051, help="the first of five; 0 picks free ones")
    given = parser.parse_args()
    folder = given.data.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    grpc_ports = (free_port(given.grpc_port and given.grpc_port + place) for place in range(5))
    relay, *others, task = grpc_ports
    ports = dict(zip(SERVICES, (task, *others), strict=True)) | {"gateway": free_port(given.port)}
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(0))
    tokens, secret = first_token(folder)
    with Processes() as processes:
        database_url = os.environ.get("APM_DATABASE_URL") or start_postgres(processes, folder / "postgres")
        for name, port in ports.items():
            words = [f"127.0.0.1:{relay}" if word.startswith("0.0.0.0:") else word for word in SERVERS[name]["command"]]
            command = [*AGENTPM, *words[:-1], f"127.0.0.1:{port}"]
            processes.start(name, command, env=environment_of(name, ports, tokens, database_url))
        processes.wait_until(lambda: all(map(is_listening, [relay, *ports.values()])))
        print(f"token: {secret}")
        print(*(f"{name}: 127.0.0.1:{ports[name]}" for name in SERVICES), sep="\n")
        print(f"MCP: http://127.0.0.1:{ports['gateway']}/mcp/PROJECT")
        print(f"board: http://127.0.0.1:{ports['gateway']}/board/PROJECT")
        print(f"APM_SERVER_ADDR: 127.0.0.1:{relay}", flush=True)
        processes.keep_running()


if __name__ == "__main__":
    main()
