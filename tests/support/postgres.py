"""A throwaway PostgreSQL on loopback, from the machine's own programs."""

import atexit
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import psycopg

from tests.support.programs import lacking


class Postgres:
    def __init__(self, folder, *, durable):
        self.password = secrets.token_hex(12)
        self.port = _free_port()
        self._folder = folder
        self._durable = durable
        self._process = None
        self._as_user = _unprivileged_user()
        (folder / "password").write_text(self.password)
        if self._as_user:
            for path in (folder, folder / "password"):
                os.chown(path, self._as_user["user"], self._as_user["group"])
        options = ["--username=agentpm", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale"]
        done = subprocess.run(
            [postgres_program("initdb"), "--pgdata=data", "--no-sync", *options],
            cwd=folder,
            capture_output=True,
            text=True,
            **self._as_user,
        )
        assert done.returncode == 0, done.stdout + done.stderr

    @property
    def is_running(self):
        return self._process is not None and self._process.poll() is None

    def url(self, database="postgres"):
        return f"postgresql://agentpm:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """Give the URL of an empty database."""
        name = f"test_{secrets.token_hex(6)}"
        query(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        settings = ["listen_addresses=127.0.0.1", f"port={self.port}", "unix_socket_directories="]
        if not self._durable:  # commits still outlive the server's crash, though not the machine's
            settings.append("fsync=off")
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [postgres_program("postgres"), "-D", "data", *(f"--{setting}" for setting in settings)],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self._as_user,
            )
        deadline = time.monotonic() + 120
        while not self._answers():
            assert self.is_running, (self._folder / "log").read_text()
            assert time.monotonic() < deadline, (self._folder / "log").read_text()
            time.sleep(0.05)

    def stop(self, *, crash=False):
        """A crash ends every process at once, with no checkpoint, so the next start has to replay the log."""
        if self.is_running:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait(120)

    def restart(self, *, crash=False):
        self.stop(crash=crash)
        self.start()

    def _answers(self):
        try:
            return bool(query(self.url(), "SELECT 1"))
        except psycopg.OperationalError:
            return False


@contextmanager
def running_postgres(*, durable=False):
    """A server of one's own, which may be stopped."""
    # Not under pytest's folder, which only the user who runs the tests may enter.
    with tempfile.TemporaryDirectory(prefix="agentpm-postgres-") as folder:
        server = Postgres(Path(folder), durable=durable)
        try:
            server.start()
            yield server
        finally:
            server.stop(crash=True)


@cache
def shared_postgres():
    """The server of all the tests in this process that leave it running."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(running_postgres())


def query(url, statement, *values):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


def postgres_program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    if not initdb:
        lacking("These tests need PostgreSQL. Run .ci/postgres, or put the folder that has initdb on PATH.")
    return Path(initdb).resolve().with_name(name)


def _unprivileged_user():
    """PostgreSQL refuses to run as root."""
    if os.name != "posix" or os.geteuid():
        return {}
    import pwd

    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _free_port():
    # Below the range that outgoing connections draw from, so that none takes it while the server restarts.
    while True:
        port = 20_000 + secrets.randbelow(10_000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
