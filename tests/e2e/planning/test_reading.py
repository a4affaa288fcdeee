"""Word and PDF files, and revising a document whose stories cite requirements."""

import zipfile

import pytest

from tests.e2e.planning.steps import CREATE, generate, result_of, titles, warned
from tests.support.commands import agentpm
from tests.support.paths import ROOT

SPEC = (ROOT / "tests/unit/brief/documents/spec_kit.md").read_text("utf-8")
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def save_word(path, *paragraphs):
    names = {
        style: f'<style type="paragraph" w:styleId="{style}"><name w:val="{style}"/></style>' for style, _ in paragraphs
    }
    body = "".join(f'<p><pPr><pStyle w:val="{style}"/></pPr><r><t>{text}</t></r></p>' for style, text in paragraphs)
    spaces = f'xmlns="{WORD}" xmlns:w="{WORD}"'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", f"<document {spaces}><body>{body}</body></document>")
        archive.writestr(
            "word/styles.xml", f"<styles {spaces}>{''.join(names.values())}</styles>".replace(" type", " w:type")
        )


def save_pdf(path, *pages):
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def named(**members):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in members.items()})

    writer = PdfWriter()
    font = named(
        **{
            k: NameObject(v)
            for k, v in {"Subtype": "/Type1", "BaseFont": "/Courier", "Encoding": "/WinAnsiEncoding"}.items()
        }
    )
    for text in pages:
        page, content = writer.add_blank_page(600, 800), StreamObject()
        lines = (f"BT /F 10 Tf 50 {750 - 12 * at} Td ({line}) Tj ET" for at, line in enumerate(text.split("\n")))
        content.set_data("\n".join(lines).encode("cp1252"))
        page[NameObject("/Resources")] = named(Font=named(F=font))
        page.replace_contents(content)
    writer.write(path)


def planned(agent, name):
    return result_of(agent, agent.call(CREATE, input=name, generate=True)["operationId"])


def test_a_word_file(agent):
    save_word(
        agent.root / "prd.docx",
        *[("Title", "Café"), ("Heading 1", "Features"), ("List Bullet", "Order_ahead"), ("List Bullet 2", "Pay")],
        *[("List Bullet", "Loyalty card"), ("Heading 1", "Out of scope"), ("List Bullet", "Delivery")],
    )
    result = planned(agent, "prd.docx")
    assert {task["title"]: titles(agent.get(task["id"])["subtasks"]) for task in result["tasks"]} == {
        "Order_ahead": ["Pay"],
        "Loyalty card": [],
    }
    assert agent.data("apm_plan", "revise", input="prd.docx")["added"] == []


def test_a_pdf_and_its_page_with_no_text(agent):
    save_pdf(agent.root / "prd.pdf", "Café\n\nFeatures\n• Order ahead\n    • Pay\n• Loyalty card", "", "Risks\n• Rain")
    result = planned(agent, "prd.pdf")
    assert (titles(result["tasks"]), titles(agent.get("1")["subtasks"])) == (["Order ahead", "Loyalty card"], ["Pay"])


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


def test_stories_follow_their_own_text_and_the_requirements_that_they_cite(agent):
    generate(agent, SPEC)
    assert agent.data("apm_plan", "coverage")["uncovered"] == []
    changed = SPEC.replace("can spare", "has left over").replace("without scripts", "without scripts or cookies")
    changed = changed.replace("### Key Entities", "- **FR-004**: System MUST hide addresses\n\n### Key Entities")
    assert agent.data("apm_plan", "revise", content=changed)["added"] == []
    assert agent.get("1")["description"] == "A grower lists a packet that she has left over."
    assert all("or cookies" in agent.get(name)["details"] and "R9" in agent.get(name)["requirements"] for name in "12")
    second = changed[changed.index("### User Story 2") : changed.index("### Edge Cases")]
    assert titles(agent.data("apm_plan", "revise", content=changed.replace(second, ""))["obsolete"]) == [
        "Ask for a packet"
    ]


def test_work_that_moves_to_where_it_gets_no_task_is_not_cancelled(agent):
    generate(agent, "# Shop\n## Features\n- Cart\n- Search")
    reply = agent.call("apm_plan", "revise", content="# Shop\n## Features\n- Cart\n## Deliverables\n- Search")
    assert (reply["data"]["obsolete"], "Deliverables" in warned(reply, "SECTIONS_NOT_PLANNED")) == ([], True)
