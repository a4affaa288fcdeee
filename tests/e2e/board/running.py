"""A real `agentpm board`, and a real browser to open it in."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import httpx
from playwright.sync_api import sync_playwright

from tests.support.mcp_client import AGENTPM

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # the board must work offline
]


class Board:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().strip()
        assert "/#key=" in self.url, process.stderr.read()
        self.origin, self.key = self.url.split("/#key=")
        self.port = int(self.origin.rpartition(":")[2])
        self.http = httpx.Client(base_url=self.origin, trust_env=False, timeout=30)

    def post(self, name, body=None, headers=None):
        headers = {"Authorization": f"Bearer {self.key}"} | (headers or {})
        return self.http.post(f"/api/{name}", json=body or {}, headers=headers)


@contextmanager
def running_board(project, *options, env=None):
    command = [*AGENTPM, "board", *map(str, options or ("--no-open", "--port", 0))]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=project, env=os.environ | (env or {}), encoding="utf-8", **pipes) as process:
        try:
            board = Board(process)
            with board.http:
                yield board
        finally:
            process.terminate()
            process.wait(30)
        complaints = process.stderr.read().splitlines()[1:]
    assert (process.returncode, complaints) == (0, [])


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()
