import time

from tests.support.mcp_client import task


def claim(agent, name="ana", **arguments):
    data = agent.data("apm_work", "claim", agent=name, **arguments)
    return (data["task"]["id"], data["claim"]["claimId"]) if data["task"] else (None, data["waitingOn"]["reason"])


def let_lease_end():
    time.sleep(1.05)


def test_agents_of_the_same_name_never_share_a_task(agent):
    agent.write_plan(task("1"), task("2"))
    assert [claim(agent)[0], claim(agent)[0], claim(agent)] == ["1", "2", (None, "CLAIMED")]
    assert agent.data("apm_task", "get_next")["nextTask"] is None
    assert agent.error("apm_work", "claim", agent="ana", id="1")["code"] == "TASK_CLAIMED"
    assert set(agent.get("1")["claim"]) == {"agent", "expiresAt"}
    assert "claim-" not in agent.plan_file.read_text()


def test_a_claim_outlives_its_lease_until_someone_else_claims(agent):
    agent.write_plan(task("1"), task("2"))
    (_, slow), (_, renewed) = claim(agent, leaseSeconds=1), claim(agent, leaseSeconds=1)
    let_lease_end()
    stored = agent.plan_file.stat().st_mtime_ns
    assert claim(agent, claimId=renewed, leaseSeconds=600) == ("2", renewed)
    assert agent.plan_file.stat().st_mtime_ns == stored
    assert agent.data("apm_work", "complete", id="1", claimId=slow, text="Late")["task"]["status"] == "done"
    assert claim(agent) == (None, "CLAIMED")
