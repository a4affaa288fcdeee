"""How long planning takes through `agentpm serve`, against a loopback model that thinks for one second.

python -m benchmarks.planning
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.plans import generated_tasks, write_plan
from benchmarks.stdio_client import StdioClient
from tests.support.model_server import model_server, sensible

EXAMPLE = Path(__file__).parent.parent / "examples/prd.md"
ROUNDS = 5


@contextmanager
def project(tasks: list[dict] | None = None) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        if tasks:
            write_plan(Path(folder), tasks)
        yield folder


def plain_tasks(count: int) -> list[dict]:
    return [{"id": str(n), "title": f"Task {n}", "status": "pending", "dependencies": []} for n in range(1, count + 1)]


def outline(client: StdioClient) -> float:
    with project() as root:
        return client.call("apm_project_brief_create", projectRoot=root, input=str(EXAMPLE), generate=True).milliseconds


def expand_all(client: StdioClient) -> float:
    with project(plain_tasks(20)) as root:
        timed = client.call("apm_task_modify", projectRoot=root, action="expand_all")
        assert len(timed.reply["data"]["expandedTasks"]) == 20
        return timed.milliseconds


def expand_in_a_large_plan(client: StdioClient, size: int) -> float:
    with project(generated_tasks(size)) as root:
        made = client.call("apm_task_modify", projectRoot=root, action="create", title="New").reply["data"]["task"]
        return client.call("apm_task_modify", projectRoot=root, action="expand", id=made["id"]).milliseconds


def reads_during_expand_all(client: StdioClient) -> list[float]:
    with project(plain_tasks(20)) as root:
        operation = client.call("apm_task_modify", projectRoot=root, action="expand_all").reply["operationId"]
        samples = []
        while client.call("apm_project_brief_status", projectRoot=root, operationId=operation).reply["progress"] < 100:
            samples.append(client.call("apm_task", projectRoot=root, action="get_single", id=1).milliseconds)
            time.sleep(0.02)
        return samples


def largest_document() -> dict[str, float]:
    """Plan 2 MB of requirements, and meanwhile read a task of another project."""
    text = "It keeps record {} up to date, and shows it to each member who has the right to see it."
    features = (f"### Feature {n}\n\n{text.format(n)}\n\n" for n in range(18_000))
    document = "# Large\n\n## Features\n\n" + "".join(features)
    with StdioClient(env={"APM_WAIT_SECONDS": "0"}) as client, project() as root, project(plain_tasks(20)) as other:
        client.call("apm_project_brief_create", projectRoot=other)
        client.call("apm_task", projectRoot=other, action="get_single", id=1)
        began, samples = time.perf_counter(), []
        first = client.call("apm_project_brief_create", projectRoot=root, content=document, generate=True)
        asking = {"projectRoot": root, "operationId": first.reply["operationId"]}
        while (status := client.call("apm_project_brief_status", **asking).reply["status"]) == "running":
            samples.append(client.call("apm_task", projectRoot=other, action="get_single", id=1).milliseconds)
            time.sleep(0.02)
        assert status == "completed"
        return {
            "2 MB document: first reply": first.milliseconds,
            "2 MB document: planned": (time.perf_counter() - began) * 1000,
            "get meanwhile: median": statistics.median(samples),
            "get meanwhile: 95th percentile": statistics.quantiles(samples, n=20)[-1],
            "get meanwhile: slowest": max(samples),
        }


def main() -> None:
    figures = largest_document()
    with StdioClient() as client:
        figures["outline plan of examples/prd.md"] = statistics.median(outline(client) for _ in range(ROUNDS))
    with model_server() as model:
        model.usual = lambda asked: (time.sleep(1), sensible(asked))[1]
        with StdioClient(env=model.env) as client:
            figures["expand_all of 20, first use of the model"] = expand_all(client)
            figures["expand_all of 20"] = statistics.median(expand_all(client) for _ in range(3))
            for size in (10_000, 50_000):
                figures[f"expand of one task among {size:,}"] = expand_in_a_large_plan(client, size)
        with StdioClient(env=model.env | {"APM_WAIT_SECONDS": "0"}) as client:
            for when in ("first use", "later"):
                samples = reads_during_expand_all(client)
                figures[f"get during expand_all, {when}: median"] = statistics.median(samples)
                figures[f"get during expand_all, {when}: slowest"] = max(samples)
    for name, milliseconds in figures.items():
        print(f"{name:<50}{milliseconds:>10,.1f} ms")


if __name__ == "__main__":
    main()
