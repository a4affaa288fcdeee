"""What the work loop costs: the bytes that an agent reads, and the server's processor time. Linux only.

python -m benchmarks.economy --against PATH_OF_ANOTHER_CHECKOUT
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from benchmarks.plans import generated_tasks, write_plan
from benchmarks.stdio_client import AGENTPM_SERVE, StdioClient, Timed

_WARM_UP = 5
_NOTE = "The API gives its dates in UTC, so they are converted once, at the edge, and never in the views."
_REPORT = "Added the endpoint, with tests of the empty and the full case."


def _server(root: Path, size: int, checkout: Path | None = None, *, git: bool = False) -> StdioClient:
    write_plan(root, generated_tasks(size))
    if git:
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
        author = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
        subprocess.run(["git", *author, "commit", "--quiet", "--allow-empty", "-m", "Start"], cwd=root, check=True)
    sources = [*checkout.glob("*/src"), *checkout.glob("*/*/src")] if checkout else []
    return StdioClient(cwd=root, env={"PROJECT_ROOT": str(root), "PYTHONPATH": os.pathsep.join(map(str, sources))})


def _held(claimed: Timed) -> dict[str, str]:
    data = claimed.reply["data"]
    return {"id": data["task"]["id"], "claimId": data["claim"]["claimId"]}


def _bytes(timed: Timed) -> int:
    return len(timed.result["content"][0]["text"].encode())


def _listed_bytes(client: StdioClient) -> int:
    return len(json.dumps(client.request("tools/list").result["tools"], separators=(",", ":")))


def sizes(checkout: Path | None) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as folder, _server(Path(folder), 100, checkout) as client:
        claimed = client.call("apm_work", action="claim", agent="benchmark")
        notes = [client.call("apm_work", action="note", text=_NOTE, **_held(claimed)) for _ in range(100)]
        done = client.call("apm_work", action="complete", text=_REPORT, **_held(claimed))
        found = {
            "`claim`": _bytes(claimed),
            "of which its context": len(json.dumps(claimed.reply["data"]["context"], ensure_ascii=False).encode()),
            "the first `note`": _bytes(notes[0]),
            "the hundredth `note`": _bytes(notes[-1]),
            "`complete`, after those": _bytes(done),
            "`tools/list`": _listed_bytes(client),
        }
    if not checkout:
        for name, options, env in (
            ("with Plane", [], {"PLANE_API_KEY": "unused"}),
            ("with `--tools worker`", ["--tools", "worker"], {}),
        ):
            with StdioClient([*AGENTPM_SERVE, *options], env=env) as client:
                found[f"`tools/list` {name}"] = _listed_bytes(client)
    return found


def _processor_ms(client: StdioClient) -> float:
    """The process's own time, without its children's. The clock's id is what clock_getcpuclockid(3) gives."""
    return time.clock_gettime(~client.process.pid << 3 | 2) * 1000


def costs(size: int, rounds: int, other: Path, *, git: bool) -> dict[str, list[float]]:
    """Give each action's median here and in the other checkout. The two servers take turns."""
    samples: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    with ExitStack() as stack:
        roots = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2)]
        clients = [
            stack.enter_context(_server(root, size, checkout, git=git))
            for root, checkout in zip(roots, (None, other), strict=True)
        ]
        for _ in range(_WARM_UP + rounds):
            for side, client in enumerate(clients):
                began = _processor_ms(client)
                claimed = client.call("apm_work", action="claim", agent="benchmark")
                between = _processor_ms(client)
                client.call("apm_work", action="complete", text=_REPORT, **_held(claimed))
                samples["claim"][side].append(between - began)
                samples["complete"][side].append(_processor_ms(client) - between)
    return {action: [statistics.median(each[_WARM_UP:]) for each in sides] for action, sides in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, required=True, help="a checkout of the version to compare with")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1_000, 10_000])
    parser.add_argument("--rounds", type=int, default=50)
    options = parser.parse_args()
    other = options.against.resolve()
    theirs = sizes(other)
    print("| Reply, bytes | This | Other |\n|---|--:|--:|")
    for name, size in sizes(None).items():
        print(f"| {name} | {size:,} | {f'{theirs[name]:,}' if name in theirs else ''} |")
    print("\n| Processor time, ms | This | Other | Ratio |\n|---|--:|--:|--:|")
    for size in options.sizes:
        for git in (False, True):
            for action, (ours, others) in costs(size, options.rounds, other, git=git).items():
                where = f"{size:,} tasks{', in git' if git else ''}"
                print(f"| {action}, {where} | {ours:.1f} | {others:.1f} | {ours / others:.2f} |", flush=True)


if __name__ == "__main__":
    main()
