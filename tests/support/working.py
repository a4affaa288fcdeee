"""Claiming a task, with the part of the reply that a test needs, and the inbox in brief."""


def claim(agent, name="ana", **arguments):
    return agent.data("apm_work", "claim", agent=name, **arguments)


def own(claimed):
    """Give the arguments by which a claim's holder reports."""
    return {"id": claimed["task"]["id"], "claimId": claimed["claim"]["claimId"]}


def held(agent, name="ana", **arguments):
    return own(claim(agent, name, **arguments))


def claimed(agent, name="ana", **arguments):
    """Give the task's id, or None."""
    return (claim(agent, name, **arguments)["task"] or {}).get("id")


def new_claim(agent, name="ana", **arguments):
    """Give the claim's id."""
    return claim(agent, name, **arguments)["claim"]["claimId"]


def inbox(agent):
    return [(item["kind"], item["id"]) for item in agent.data("apm_work", "inbox")["items"]]
