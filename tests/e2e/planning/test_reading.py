"""Word and PDF files."""

import re

import pytest

from tests.e2e.planning.steps import CREATE, generate_from, titles, warned
from tests.support.commands import agentpm
from tests.support.documents import save_pdf, save_word
from tests.support.paths import ROOT


def test_a_word_file(agent):
    save_word(
        agent.root / "prd.docx",
        *[("Title", "Café"), ("Heading 1", "Features"), ("List Bullet", "Order_ahead"), ("List Bullet 2", "Pay")],
        *[("List Bullet", "Loyalty card"), ("Heading 1", "Out of scope"), ("List Bullet", "Delivery")],
    )
    result = generate_from(agent, "prd.docx")
    assert {task["title"]: titles(agent.get(task["id"])["subtasks"]) for task in result["tasks"]} == {
        "Order_ahead": ["Pay"],
        "Loyalty card": [],
    }
    assert agent.data("apm_plan", "revise", input="prd.docx")["added"] == []


def test_a_word_file_is_planned_with_no_stray_message(project):
    done = agentpm("plan", ROOT / "tests/unit/brief/cases/word-document.docx", cwd=project)
    assert ("Members book a court" in done.stdout, done.stderr) == (True, "")


@pytest.mark.parametrize(
    "text",
    [
        "Café\n\nFeatures\n• Order ahead\n    • Pay\n• Loyalty card",
        "#Café\n#Features\n    *Order ahead\n        *Pay\n    *Loyalty card",
    ],
    ids=["typed", "typeset"],
)
def test_a_pdf(agent, text):
    save_pdf(
        agent.root / "prd.pdf", text, "#Risks\n• Rain keeps the customers at home" if "#" in text else "Risks\n• Rain"
    )
    result = generate_from(agent, "prd.pdf")
    assert (titles(result["tasks"]), titles(agent.get("1")["subtasks"])) == (["Order ahead", "Loyalty card"], ["Pay"])


def test_page_headers_and_footers_are_no_part_of_a_task(agent):
    def page(number, text):
        return f"Café, draft 3\n\n\n{text}" + "\n" * (37 - text.count("\n")) + f"Page {number} of 2"

    save_pdf(agent.root / "prd.pdf", page(1, "#Features\n• Order ahead"), page(2, "• Loyalty card\n• Gift card"))
    assert titles(generate_from(agent, "prd.pdf")["tasks"]) == ["Order ahead", "Loyalty card", "Gift card"]
    assert not re.search("draft 3|Page", agent.plan_file.read_text())


def test_numbered_headings_at_the_top_of_each_page_are_kept(agent):
    pages = (f"#Phase {n}\n\n\n• {title}" for n, title in enumerate(["Order ahead", "Loyalty card"], 1))
    save_pdf(agent.root / "prd.pdf", *pages)
    assert [task["dependencies"] for task in generate_from(agent, "prd.pdf")["tasks"]] == [[], ["1"]]


@pytest.mark.parametrize(
    "save",
    [
        lambda path, title: save_pdf(path, f"Features\n• {title}"),
        lambda path, title: save_word(path, ("Heading 1", "Features"), ("List Bullet", title)),
    ],
    ids=["pdf", "word"],
)
def test_an_edit_of_such_a_file_is_pointed_out_until_it_is_followed(agent, save):
    def is_pointed_out():
        return bool(warned(agent.call("apm_plan", "coverage"), "DOCUMENT_CHANGED"))

    save(agent.root / "prd", "Order ahead")
    generate_from(agent, "prd")
    assert not is_pointed_out()
    save(agent.root / "prd", "Order by phone")
    assert is_pointed_out()
    agent.call("apm_plan", "revise", input="prd")
    assert not is_pointed_out()


def test_pages_with_no_text_are_named(agent):
    save_pdf(agent.root / "prd.pdf", "Features\n• Order ahead", "")
    assert "pages have none: 2" in warned(agent.call(CREATE, input="prd.pdf", generate=True), "PICTURES_NOT_READ")


@pytest.mark.parametrize(
    ("save", "said"),
    [
        (lambda path: save_pdf(path, ""), "OCR"),
        (lambda path: path.write_bytes(b"%PDF-1.7\ncut short"), "damaged"),
        (lambda path: path.write_bytes(b"PK\3\4cut short"), "damaged"),
        (lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(500)), "Save it as .docx"),
        (lambda path: save_word(path, ("Normal", "x" * (3 << 20))), "2 MB"),
    ],
    ids=["scan", "cut pdf", "cut docx", "old word", "too long"],
)
def test_a_file_that_gives_no_text_is_refused_in_one_message(project, save, said):
    save(project / "prd")
    [message] = agentpm("plan", "prd", cwd=project, expect=2, env={"COLUMNS": "400"}).stderr.strip().splitlines()
    assert said in message
    assert [path.name for path in project.iterdir()] == ["prd"]
