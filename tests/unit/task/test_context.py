from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Note, Task
from apm_task.domain.work.context import MOST_CHARACTERS, context_packet
from tests.support.mcp_client import task

REQUIREMENTS = {
    "apm": {
        "requirements": [{"id": "R1", "title": "Sign in", "text": "With a passkey"}, {"id": "R2", "title": "Other"}]
    }
}


def test_one_claim_gives_all_that_is_needed_most_useful_first(agent):
    own = {"description": "The purpose", "details": "The way", "testStrategy": "The check"}
    second = task("2", "1", **own, subtasks=[task(1, title="The part")], apm={"requirements": ["R1"]})
    agent.write_plan(task("1"), second, metadata=REQUIREMENTS)
    agent.call("apm_work", "complete", id="1", force=True, text="The table is users", evidence="9 passed")
    agent.call("apm_work", "note", id="2.1", text="An earlier note")
    context = agent.data("apm_work", "claim", agent="ana")["context"]
    wanted = [*own.values(), "The part", "With a passkey", "The table is users", "9 passed", "An earlier note"]
    assert sorted(wanted, key=context.index) == wanted
    assert "Other" not in context
    assert agent.data("apm_work", "context", id="2")["context"] == context
    assert "With a passkey" in agent.data("apm_work", "context", id="2.1")["context"]


def test_a_huge_section_crowds_no_other_out(agent):
    prerequisites = [task(str(n), status="done") for n in range(2, 300)]
    agent.write_plan(task("1", *(each["id"] for each in prerequisites), details="long " * 30_000), *prerequisites)
    agent.call("apm_work", "note", id="1", text="Mind the cache")
    context = agent.data("apm_work", "context", id="1")["context"]
    assert 7_000 < len(context) <= 8_000
    assert all(part in context for part in ("Mind the cache", "…cut", " more"))


texts = st.builds(str.__mul__, st.sampled_from(["word ", "<", "```\n", "*"]), st.sampled_from([0, 1, 90, 9_000]))


@settings(max_examples=40)
@given(texts, texts, texts, st.sampled_from([0, 3, 300]), st.sampled_from([0, 3, 300]))
def test_it_never_passes_its_limit(title, details, said, subtasks, notes):
    parts = tuple(Task(f"1.{n}", f"s{n}", title, details=said) for n in range(subtasks))
    written = (Note(author=title, text=said),) * notes
    whole = Task("1", "u", title, said, details=details, subtasks=parts, notes=written, dependencies=(title + "x",))
    plan = Plan()
    plan.put(whole)
    assert len(context_packet(plan, whole).text) <= MOST_CHARACTERS


def test_text_that_an_agent_will_copy_is_kept_to_the_letter(agent):
    title, details = "Fix src/__init__.py", r"Match \d+\.json in List<T>" + "\n# not a heading"
    agent.create(title, details=details)
    context = agent.data("apm_work", "context", id="1")["context"]
    assert f"`{title}`" in context
    assert details + "\n" in [token.content for token in MarkdownIt().parse(context)]


def test_a_prerequisites_last_note_is_shown_under_its_own_author():
    plan = Plan()
    plan.put(Task("1", "a", "First", notes=(Note("note", author="bo", text="Looks fine"),)))
    plan.put(second := Task("2", "b", "Second", dependencies=("1",)))
    assert "**1** `First` (pending): note by `bo`\n> ```\n> Looks fine\n> ```" in context_packet(plan, second).text
