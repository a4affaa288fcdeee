"""What every packet carries, and what a packet gives up first."""

from apm_task.domain.history.entries import _guidance_phrases
from apm_task.domain.merge.three_way import merge_header
from apm_task.domain.plan.guidance import Guidance, in_force, with_stated
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Header, Note, Task
from apm_task.domain.work.context import MOST_CHARACTERS, context_packet
from tests.support.mcp_client import task


def packet(agent):
    return agent.data("apm_work", "context", id="1")["context"]


def test_a_rule_is_added_once_listed_removed_and_brought_back(agent):
    agent.write_plan(task("1"))
    [name] = {agent.data("apm_work", "note", scope="project", text="Use UTC\n# Task 9")["rule"]["id"] for _ in "12"}
    assert [(each["id"], each["kind"]) for each in agent.data("apm_plan", "rules")["rules"]] == [(name, "rule")]
    assert "> - Use UTC\n>   # Task 9" in packet(agent)
    agent.call("apm_plan", "rules", remove=name)
    assert "Use UTC" not in packet(agent)
    agent.call("apm_plan", "undo")
    assert "Use UTC" in packet(agent)


def test_bad_rules_are_refused(agent):
    agent.write_plan(task("1"))
    assert "no id" in agent.error("apm_work", "note", scope="project", id="1", text="x")["message"]
    assert agent.error("apm_work", "note", text="x")["details"]["missing"] == ["id"]
    assert agent.error("apm_work", "note", scope="project", text="x" * 2_001)["code"] == "LIMIT_EXCEEDED"
    assert "no rule" in agent.error("apm_plan", "rules", remove="G-000000")["message"]
    assert agent.data("apm_plan", "rules")["rules"] == []


def test_an_open_question_is_answered_in_the_inbox(agent):
    agent.write_plan(task("1"), metadata={"apm": {"guidance": [{"kind": "question", "text": "Which currency?"}]}})
    [item] = agent.data("apm_work", "inbox")["items"]
    assert (item["kind"], item["text"]) == ("open-question", "Which currency?")
    for answer in ("Dollars", "Euros"):
        agent.call("apm_work", "answer", id=item["id"], text=answer)
    assert agent.data("apm_work", "inbox")["items"] == []
    assert "Which currency?\n>   Answer: Euros" in packet(agent)
    assert not any(words in packet(agent) for words in ("Dollars", "Undecided"))


def test_two_clones_rules_merge_without_conflict():
    old, mine, theirs = (Guidance("rule", text) for text in ("old", "mine", "theirs"))
    sides = [(old,), (old, mine), (theirs, Guidance("rule", "mine", author="bo"))]
    clashes = []
    merged = merge_header(*(Header(guidance=each) for each in sides), clashes)
    assert (sorted(each.text for each in in_force(merged.guidance)), clashes) == (["mine", "theirs"], [])


def test_a_brief_replaces_only_what_it_stated():
    rule, other, old, new = (
        Guidance("stack", text, key) for text, key in zip("abcd", ["", "x", "y", "y"], strict=True)
    )
    assert with_stated([rule, other, old], "y", [new], only_adds=False) == (rule, other, new)
    assert with_stated([old], "y", [new], only_adds=True) == (old, new)


def test_rules_answers_and_peoples_notes_outlast_progress():
    lasting = [Note("answer", "1", text="In cents. " * 40), Note("note", "2", text="No ORM. " * 40, writer="person")]
    progress = [Note("note", f"3{n:03}", text=f"Step {n}. " * 30, writer="holder") for n in range(150)]
    rules = tuple(Guidance("rule", f"Rule {n} is to be kept, whatever else has to go.") for n in range(40))
    plan = Plan()
    plan.header = Header(guidance=(*rules, Guidance("non-goal", "No mobile app")))
    plan.put(whole := Task("1", "u", "Long", details="long " * 9_000, notes=(*lasting, *progress)))
    text = context_packet(plan, whole).text
    assert len(text) <= MOST_CHARACTERS
    assert all(each.text.strip() in text for each in (*lasting, *plan.header.guidance))
    assert ("Step 149." in text, "Step 0." in text) == (True, False)

    plan.header = Header(guidance=tuple(Guidance("rule", f"Rule {n} " * 20) for n in range(200)))
    text = context_packet(plan, whole).text
    assert (len(text) <= MOST_CHARACTERS, "Step" in text, "In cents" in text) == (True, False, True)


def test_why_a_task_was_parked_is_not_among_peoples_notes():
    plan = Plan()
    notes = (Note("parked", "1", "run-1", "The check failed"), Note("answer", "2", "ana", "Try again"))
    plan.put(parked := Task("1", "u", "Parked", notes=notes))
    people, others = context_packet(plan, parked).text.split("\n## ")[1:]
    assert ("Try again" in people, "The check failed" in people, "The check failed" in others) == (True, False, True)


def test_the_history_speaks_of_packets_only_if_they_changed():
    def summary(kind):
        return list(_guidance_phrases(Header(), Header(guidance=(Guidance(kind, "Text", origin="shop"),))))

    assert summary("constraint") == ["changed what every packet carries"]
    assert summary("digest") == ["changed the record of a document"]
