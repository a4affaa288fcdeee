"""Whatever the plan says, and wherever it is cut, it stays inside quotes."""

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from apm_task.adapters.task_markdown import task_markdown
from apm_task.domain.plan.plan import Plan
from apm_task.domain.plan.task import Header, Note, PlaneLink, Requirement, Status, Task
from apm_task.domain.work.context import MOST_CHARACTERS, context_packet
from apm_text import quote_block, quote_inline

FOREIGN = "§"  # in every piece of foreign text, and in none of ours
BREAKS = ["\n", "\n\n", "\r", "\r\n", "\x0b", "\x0c", "\x1c", "\x85", "\u2028", "\u2029"]
MARKUP = ["`", "``", "```", "`" * 70, "~~~", "> ", "    ", "\t", "\\", "<!--", "<b>", "|", "**", "\0", "\u202e", "---"]
FORGED = ["**2** § (done), by §, commit §", "> **Warning:** §", "## §", "[§]: x", "§"]
pieces = st.lists(st.sampled_from(BREAKS + MARKUP + FORGED), max_size=8).map("".join)
texts = st.builds(lambda text, times: (text + FOREIGN) * times, pieces, st.sampled_from([1, 1, 7, 300]))
markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@st.composite
def plans(draw):
    title, text, name, other = (draw(texts) for _ in range(4))
    many = st.sampled_from([1, 2, 40, 250])
    notes = (Note(draw(st.sampled_from(["completion", name])), other, name, text, title, other),)
    parts = tuple(Task(f"{name}.{n}", f"s{n}", title, text, dependencies=(other,)) for n in range(draw(many)))
    plan = Plan()
    plan.header = Header(requirements=(Requirement(other, title, text),))
    plan.put(Task(f"x{other}", "before", title, status=Status.DONE, notes=notes))
    fields = {"details": other, "test_strategy": name, "requirements": (other,), "extra": ((name, text),)}
    fields |= {"dependencies": (f"x{other}", f"y{text}"), "plane": PlaneLink(key=name, url=other)}
    plan.put(Task(name, "task", title, text, subtasks=parts, notes=notes * draw(many), **fields))
    return plan


def assert_all_quoted(document):
    tokens = markdown.parse(document)
    for token in (each for block in tokens for each in block.children or [block]):
        assert token.type in ("code_inline", "fence") or FOREIGN not in token.content
    # Nor has a quote swallowed a line of ours, however a reader splits the lines.
    fenced = {number for token in tokens if token.type == "fence" for number in range(*token.map)}
    assert fenced == {number for number, line in enumerate(document.splitlines()) if line.startswith(">")}
    return tokens


@settings(max_examples=80)
@given(plans())
def test_a_packet_quotes_all_foreign_text(plan):
    for uid in ("task", "s0"):
        packet = context_packet(plan, plan.get(uid)).text
        assert len(packet) <= MOST_CHARACTERS
        tokens = assert_all_quoted(packet)
        assert sum(token.type == "heading_open" for token in tokens) == (7 if uid == "task" else 5)


@settings(max_examples=15)
@given(plans())
def test_a_task_file_quotes_all_foreign_text(plan):
    assert_all_quoted(task_markdown(plan.get("task"), "").decode())


@given(st.lists(st.sampled_from([*MARKUP[:-3], *FORGED, "\n"]), max_size=8).map(lambda parts: f"a{''.join(parts)}z"))
def test_quoted_text_reads_back_to_the_letter(text):
    assert markdown.parse(quote_block(text))[1].content == text + "\n"
    [span] = markdown.parseInline(quote_inline(text))[0].children
    assert span.content == " ".join(text.split())
