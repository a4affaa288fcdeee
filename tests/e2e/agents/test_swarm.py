"""Eight server processes in eight worktrees drain one graph, while some of them are killed."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from benchmarks.plans import generated_tasks, write_plan
from benchmarks.stdio_client import StdioClient
from tests.support.commands import git


def test_every_task_is_completed_once_and_none_starts_early(agent, repository):
    tasks = generated_tasks(200, done_share=0)
    write_plan(repository, tasks)
    folders = [repository.parent / f"agent-{number}" for number in range(8)]
    for folder in folders:
        git(repository, "worktree", "add", folder)
    together, deadline = threading.Barrier(8), time.monotonic() + 240
    acknowledged, abandoned = [], []

    def work(number):
        with StdioClient(env={"PROJECT_ROOT": str(folders[number])}) as client, suppress(ConnectionError):
            together.wait(120)
            taken = 0
            while time.monotonic() < deadline:
                data = client.call("apm_work", action="claim", agent="worker", leaseSeconds=3).reply["data"]
                if data["task"] is None:
                    if data["waitingOn"]["reason"] == "ALL_DONE":
                        return
                    time.sleep(0.05)
                    continue
                stored = {each["id"]: each["status"] for each in agent.stored()["tasks"]}
                assert {stored[each] for each in tasks[int(data["task"]["id"]) - 1]["dependencies"]} <= {"done"}
                taken += 1
                if number < 2 and taken == 3:  # dies holding a claim
                    abandoned.append(data["task"]["id"])
                    return
                if number == 2 and taken == 3:  # dies at some point of its next calls
                    threading.Timer(0.01, client.process.kill).start()
                report = {"id": data["task"]["id"], "claimId": data["claim"]["claimId"], "text": f"By {number}"}
                done = client.request("tools/call", name="apm_work", arguments={"action": "complete", **report})
                if done.failed:
                    assert done.reply["error"]["code"] == "CLAIM_LOST"  # a stall outlasted the short lease
                else:
                    acknowledged.append((report["id"], report["text"]))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))

    stored = agent.stored()["tasks"]
    assert {each["status"] for each in stored} == {"done"}
    notes = [(each["id"], note) for each in stored for note in each["apm"]["notes"]]
    reports = [(task_id, note["text"]) for task_id, note in notes if note["kind"] == "completion"]  # not the late ones
    assert [task_id for task_id, _ in reports] == [each["id"] for each in tasks]
    assert len(set(acknowledged)) == len(acknowledged) >= 199
    assert set(acknowledged) <= set(reports)
    assert len(abandoned) == 2
    changes = agent.data("apm_plan", "history", id=abandoned[0])["changes"]
    assert [each["action"] for each in changes][-2:] == ["claim", "claim"]
