"""A question and a review, from a terminal and over MCP, on files."""

import json

from tests.support.commands import agentpm
from tests.support.mcp_client import task


def test_a_person_settles_an_agents_question_and_review_in_a_terminal(agent):
    def run(*arguments):
        return agentpm(*arguments, cwd=agent.root).stdout

    def claim(name, **arguments):
        return agent.data("apm_work", "claim", agent=name, **arguments)

    agent.write_plan(task("1"), task("2", "1"))
    agent.call("apm_work", "ask", id="1", claimId=claim("ana")["claim"]["claimId"], text="Euros \x1b[2Jor cents?")
    for shown in (run("inbox"), run("status"), run("why", "2")):
        assert "or cents?" in shown
        assert "\x1b" not in shown
    assert "agentpm answer 1 TEXT" in run("inbox")
    run("answer", "1", "In cents")

    got = claim("ana")
    assert "In cents" in got["context"]
    agent.call("apm_work", "complete", id="1", claimId=got["claim"]["claimId"], text="Priced", review=True)
    assert "agentpm reopen 1" in run("claim", "--role", "review", "--agent", "bo")
    run("reopen", "1", "It rounds")

    got = claim("ana")
    assert got["context"].index("It rounds") < got["context"].index("Priced")
    agent.call("apm_work", "complete", id="1", claimId=got["claim"]["claimId"], text="Exact now", review=True)
    review = claim("bo", role="review")["claim"]["claimId"]
    assert "unblocks 2" in agent.call("apm_work", "approve", id="1", claimId=review, text="Checked")["message"]
    assert json.loads(run("inbox", "--json"))["data"]["items"] == []


def test_a_rewind_waits_in_the_inbox_until_it_is_settled(agent):
    agent.write_plan(task("1"))
    first = agent.plan_file.read_bytes()
    agent.call("apm_work", "ask", id="1", text="Which port?")
    agent.plan_file.write_bytes(first)
    [item] = agent.data("apm_work", "inbox")["items"]
    assert item["kind"] == "rewind"
    agent.call("apm_plan", "undo", changeId=int(item["id"]))
    assert [each["text"] for each in agent.data("apm_work", "inbox")["items"]] == ["Which port?"]
