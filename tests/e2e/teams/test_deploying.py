"""The compose file, what its images install, and `just up`. No container is built or run."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from tests.e2e.teams.deployment import held_port
from tests.support.http_client import remote_agent
from tests.support.paths import ROOT
from tests.support.programs import PATH, program
from tests.support.runs import OWN_FILE, Site
from tests.support.services import eventually, running
from tests.support.tokens import TokenFile

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text(encoding="utf-8"))["services"]
SERVERS = {name: service for name, service in COMPOSE.items() if "build" in service}
SECRETS = {
    "APM_DATABASE_PASSWORD": {"postgres", "task", "brief", "plane-bridge"},
    "ANTHROPIC_API_KEY": {"brief"},
    "APM_MODEL_API_KEY": {"brief"},
    "PERPLEXITY_API_KEY": {"brief"},
    "PLANE_API_KEY": {"plane-bridge"},
}


def compose_config(**settings):
    command = [program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=os.environ | settings, capture_output=True, text=True)


def test_the_compose_file_has_no_default_password():
    done = compose_config()
    assert done.returncode
    assert "Set APM_DATABASE_PASSWORD" in done.stderr


def test_the_compose_file_gives_each_secret_only_to_those_that_need_it():
    done = compose_config(**{name: f"the-{name}" for name in SECRETS})
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    assert set(services) == {"postgres", "task", "dependency", "brief", "plane-bridge", "gateway"}
    for secret, holders in SECRETS.items():
        assert {name for name, service in services.items() if f"the-{secret}" in json.dumps(service)} == holders
    assert all(service["healthcheck"]["test"] for service in services.values())
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())]
    assert published == [("gateway", "127.0.0.1")] * 2


def build_context(folder):
    """Copy what .dockerignore lets through."""
    folder.mkdir()
    for pattern in re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        for source in ROOT.glob(pattern):
            target = folder / source.relative_to(ROOT)
            target.parent.mkdir(exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(source, target)
    return folder


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """For each server, the virtual environment that the Dockerfile's install step makes."""
    folder = tmp_path_factory.mktemp("images")
    context = build_context(folder / "context")
    [step] = re.findall(r"^RUN (sh .*) /opt/agentpm$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)

    def install(name):
        env = os.environ | {"PATH": PATH, **SERVERS[name]["build"]["args"]}
        done = subprocess.run(["sh", "-c", f'{step} "$0"', folder / name], cwd=context, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return folder / name

    with ThreadPoolExecutor(2) as pool:
        yield dict(zip(SERVERS, pool.map(install, SERVERS), strict=True))
    shutil.rmtree(folder)


def test_an_image_holds_only_its_own_dependencies_at_their_pinned_versions(images):
    lock = (ROOT / "requirements.lock").read_text()
    pinned = {f"{name.replace('-', '_')}-{version}" for name, version in re.findall(r"^(\S+)==(\S+)", lock, re.M)}
    holders = {}
    for name, image in images.items():
        for found in image.glob("lib/*/site-packages/*.dist-info"):
            assert found.stem.lower() in pinned or found.stem.startswith("agentpm_mcp-")
            holders.setdefault(found.stem.partition("-")[0].lower(), set()).add(name)
    assert holders["anthropic"] == {"brief"}
    assert holders["mcp"] == {"gateway"}
    assert holders["psycopg"] == SECRETS["APM_DATABASE_PASSWORD"] - {"postgres"}
    assert "pytest" not in holders


PACKAGES = {"plane-bridge": "apm_plane"}
IMPORT_EVERYTHING = """
import importlib, pkgutil, sys
import apm_rpc.telemetry, apm_rpc.replicas, bs4
package = importlib.import_module(sys.argv[1])
for module in pkgutil.walk_packages(package.__path__, sys.argv[1] + "."):
    importlib.import_module(module.name)
"""


@pytest.mark.parametrize("name", SERVERS)
def test_an_image_has_all_that_its_server_imports_and_passes_its_health_check(images, name, tmp_path):
    programs = images[name] / "bin"
    subprocess.run([programs / "python", "-c", IMPORT_EVERYTHING, PACKAGES.get(name, f"apm_{name}")], check=True)
    entry_point = json.loads(re.search("^ENTRYPOINT (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1])
    assert SERVERS[name]["command"][:-1] == (
        ["serve", "--grpc", "0.0.0.0:50051", "--http"] if name == "gateway" else ["service", name, "--listen"]
    )
    settings = {"APM_TOKENS_FILE": TokenFile(tmp_path / "tokens.json").path}
    with running(name, settings, command=[programs / entry_point[0]], relays=True) as server:
        _, command, verb, address = SERVERS[name]["healthcheck"]["test"]
        assert address.rpartition(":")[2] == SERVERS[name]["command"][-1].rpartition(":")[2]
        assert subprocess.check_output([programs / command, verb, server.address], text=True) == "serving\n"


@pytest.fixture
def up_folder():
    # Not under pytest's folder, which PostgreSQL's user may be unable to enter.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def up_command(folder, port=0):
    return [sys.executable, ROOT / "scripts/up.py", "--data", folder, f"--port={port}", "--grpc-port=0"]


@contextmanager
def just_up(folder):
    """Give the process, and what it printed."""
    with subprocess.Popen(up_command(folder), stdout=subprocess.PIPE, text=True) as up:
        try:
            told = dict(up.stdout.readline().strip().split(": ") for _ in range(8))
            yield up, told | {"token": Path(told["token"]).read_text().strip()}
        finally:
            up.terminate()
    assert up.returncode == 0
    assert not (folder / "postgres/data/postmaster.pid").exists()


def test_just_up_serves_a_plan_that_outlasts_a_restart(up_folder):
    for expected_id in ("1", "2"):
        with (
            just_up(up_folder) as (_, told),
            remote_agent(told["MCP"].replace("PROJECT", "shop"), told["token"]) as agent,
        ):
            assert agent.create() == expected_id
            assert agent.call("apm_dependencies", "validate")["success"]


def child_of(parent, words):
    listed = subprocess.check_output(["ps", "-ww", "-o", "pid=,args=", "--ppid", str(parent.pid)], text=True)
    return next((int(line.split()[0]) for line in listed.splitlines() if words in line), None)


def test_a_run_against_just_up_outlasts_the_death_of_its_servers(up_folder, project):
    with just_up(up_folder) as (up, told), Site(project) as site:
        site.env |= {"APM_SERVER_ADDR": told["APM_SERVER_ADDR"], "APM_TOKEN": told["token"]}
        site.git("config", "agentpm.project", "shop")
        site.apm("add", "Cart")
        run = site.start(f"pause working; {OWN_FILE}", "--check", "true")
        site.reached("working")
        bystander = child_of(up, "service brief")
        for words in ("service task", "serve --grpc", "postgres -D"):
            os.kill(dead := child_of(up, words), signal.SIGKILL)
            eventually(lambda: child_of(up, words) not in (None, dead))  # noqa: B023
        site.go("working")
        assert run.end().summary["outcome"] == "done"
        assert site.files() == {"t1"}
        assert "1 of 1" in site.apm("status")
        assert child_of(up, "service brief") == bystander


def test_just_up_starts_nothing_if_a_port_is_taken(up_folder):
    with held_port() as taken:
        port = taken.getsockname()[1]
        done = subprocess.run(up_command(up_folder, port), capture_output=True, text=True)
    assert done.returncode == 1
    assert f"can't listen on port {port}" in done.stderr
    assert not list(up_folder.iterdir())
