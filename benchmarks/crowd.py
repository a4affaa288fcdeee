"""A thousand agents at once on one plan, over HTTP, on PostgreSQL with two replicas. It fails on any error.

    ./run python -m benchmarks.crowd

Every agent has its own token and connection. They all claim at the same instant, hold that task until all have an
answer, and from then on complete each task as soon as they get it. One that gets none asks again after a second. The
servers have their default settings and the usual limit of 1,024 open files, and PostgreSQL syncs every commit. It runs
on Linux.
"""

import argparse
import asyncio
import os
import resource
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import grpc
import uvloop

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1.task_service_pb2 import ApplyChangesRequest
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_rpc.tokens import Token, digest, encode_tokens, new_secret
from benchmarks.http_client import CallError, HttpClient
from benchmarks.postgres import processor_seconds
from tests.support.postgres import query, running_postgres
from tests.support.services import running

USUAL_OPEN_FILES = 1024
PAUSE_SECONDS = 1
# How many layers the plan has, and how many tasks each has for one agent. A task needs two of the layer before.
CASES = {"plenty": (1, 2), "scarce": (4, 0.25)}
STORED = """
SELECT task->>'id', task->>'status', task->'apm'->'attempts'
FROM apm_task.tasks JOIN apm_task.plans ON plans.id = plan_id, CAST(convert_from(body, 'UTF8') AS json) AS task
WHERE project = %s
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=1_000)
    parser.add_argument("--gateways", type=int, default=2)
    parser.add_argument("--replicas", type=int, default=2, help="of the task service")
    parser.add_argument("--case", choices=CASES, action="append", help="two tasks for each agent, or one for four")
    parser.add_argument("--seconds", type=float, default=600, help="after which a case has failed")
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "PERPLEXITY_", "PLANE_", "APM_"))]:
        del os.environ[name]
    print(
        f"{options.agents:,} agents, {options.gateways} gateways, {options.replicas} replicas of the task service, "
        f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
    )
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        tokens = make_tokens(folder / "tokens.json", options.agents)
        url = stack.enter_context(running_postgres(durable=True)).new_database()
        replicas, gateways = start_servers(stack, folder, url, options)
        held = [run_case(case, url, replicas, gateways, tokens, options) for case in options.case or CASES]
    sys.exit(0 if all(held) else 1)


def make_tokens(path, count):
    secrets, now = [new_secret() for _ in range(count)], datetime.now(UTC)
    tokens = (Token(f"agent-{number}", digest(each), ["*"], "write", now) for number, each in enumerate(secrets))
    path.write_bytes(encode_tokens(tokens))
    return secrets


def start_servers(stack, folder, url, options):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (USUAL_OPEN_FILES, most))
    env = {"HOME": folder, "APM_TOKENS_FILE": folder / "tokens.json"}
    replicas = [stack.enter_context(running("task", env | {"APM_DATABASE_URL": url})) for _ in range(options.replicas)]
    env["APM_TASK_ADDR"] = ",".join(replica.address for replica in replicas)
    gateways = [stack.enter_context(running("gateway", env)) for _ in range(options.gateways)]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # for the agents' connections
    return replicas, gateways


def run_case(case, url, replicas, gateways, tokens, options):
    layers, share = CASES[case]
    width = max(round(options.agents * share), 2)
    fill(replicas[0].address, tokens[0], case, layers, width)
    print(f"\n{case}: {layers * width:,} tasks, of which {width:,} are ready")
    crowd = Crowd([f"{gateway.address}/mcp/{case}" for gateway in gateways], tokens)
    servers = {"gateways": gateways, "task service": replicas}
    before = {name: sum(map(processor_seconds, each)) for name, each in servers.items()}
    earlier = {server: len(server.logged()) for server in (*gateways, *replicas)}
    began, own = time.perf_counter(), time.process_time()
    uvloop.run(crowd.run(options.seconds))
    print(f"{time.perf_counter() - began:.0f} s; the agents used {time.process_time() - own:.0f} s of processor time")
    for name, each in servers.items():
        used = sum(map(processor_seconds, each)) - before[name]
        print(f"{name}: {used:.0f} s of processor time, at most {max(map(peak_megabytes, each)):.0f} MB each")
    for name, times in crowd.times.items():
        print(f"{name}: {len(times):,} times, median {statistics.median(times):.2f} s, longest {max(times):.2f} s")
    # A gateway repeats a call that a replica failed, so its agent might never know.
    logged = (line.get("code", line["level"]) for each, seen in earlier.items() for line in each.logged()[seen:])
    faults = crowd.errors + Counter(f"logged {code}" for code in logged if code not in ("OK", "info"))
    faults += wrong_grants(crowd, layers * width, query(url, STORED, case))
    print(f"FAILED: {dict(faults)}" if faults else "each task was granted once, and there was no error")
    return not faults


def fill(address, token, project, layers, width):
    request = ApplyChangesRequest(plan=PlanRef(project=project), create_plan=True)
    for index in range(layers * width):
        fields = request.changes.add().create_task.fields
        fields.title = f"Build part {index + 1}"
        fields.description = "What this part does, and for whom. " * 3
        fields.details = "How to go about it, step by step. " * 8
        fields.files.texts.extend([f"src/part_{index}/**", f"tests/test_part_{index}.py"])
        if layer := index // width:
            fields.dependencies.ids.extend(str((layer - 1) * width + (index + step) % width + 1) for step in (0, 1))
    with grpc.insecure_channel(address, options=[("grpc.enable_http_proxy", 0)]) as channel:
        TaskServiceStub(channel).ApplyChanges(request, metadata=[("authorization", f"Bearer {token}")])


class Crowd:
    def __init__(self, urls, tokens):
        self._urls, self._tokens = urls, tokens
        self.errors = Counter()
        self.times = defaultdict(list)
        self.grants = defaultdict(list)  # the agents that got each task

    async def run(self, seconds):
        together = asyncio.Barrier(len(self._tokens))
        agents = [asyncio.create_task(self._agent(number, together)) for number in range(len(self._tokens))]
        looking = asyncio.create_task(self._look_on(agents))
        done, late = await asyncio.wait(agents, timeout=seconds)
        self.errors.update("agents still at work" for _ in late)
        for task in late:
            task.cancel()
        await asyncio.gather(looking, *done)

    def _client(self, number):
        return closing(HttpClient(self._urls[number % len(self._urls)], self._tokens[number]))

    async def _agent(self, number, together):
        with self._client(number) as client:
            with suppress(CallError):
                await self._timed("connect", client.start())
            await together.wait()
            got = await self._claim(client, number)
            await together.wait()
            while got and await self._work(client, got):
                got = await self._claim(client, number)

    async def _claim(self, client, number):
        agent = f"agent-{number}"
        with suppress(CallError):
            got = await self._timed("claim", client.call("apm_work", action="claim", agent=agent))
            if got["task"]:
                self.grants[got["task"]["id"]].append(agent)
            return got

    async def _work(self, client, got):
        """Tell whether there is more to do."""
        if got["task"]:
            report = {"id": got["task"]["id"], "claimId": got["claim"]["claimId"], "text": "Done."}
            with suppress(CallError):
                await self._timed("complete", client.call("apm_work", action="complete", **report))
        elif got["waitingOn"]["reason"] == "ALL_DONE" or self.errors:  # after an error, a task may never be finished
            return False
        else:
            await asyncio.sleep(PAUSE_SECONDS)
        return True

    async def _look_on(self, agents):
        """A person reads a task now and then."""
        with self._client(0) as client:
            while not all(agent.done() for agent in agents):
                with suppress(CallError):
                    await self._timed("a person's read", client.call("apm_task", action="get_single", id="1"))
                await asyncio.sleep(PAUSE_SECONDS)

    async def _timed(self, name, call):
        began = time.perf_counter()
        try:
            return await call
        except CallError as error:
            self.errors[f"{name}: {error}"] += 1
            raise
        finally:
            self.times[name].append(time.perf_counter() - began)


def wrong_grants(crowd, count, stored):
    """Compare what the agents were told with what the database has."""
    wrong = Counter({"tasks lost": count - len(stored)})
    for task_id, status, attempts in stored:
        agents = crowd.grants[task_id]
        wrong["tasks never granted"] += not agents
        wrong["tasks granted twice"] += len(agents) > 1
        wrong["tasks not done"] += status != "done"
        wrong["grants that differ from those stored"] += agents != [each["agent"] for each in attempts or ()]
    return +wrong


def peak_megabytes(server):
    return int(Path(f"/proc/{server.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


if __name__ == "__main__":
    main()
