"""Editing and merging descriptions that Plane's editor wrote."""

import random
import re

import pytest

from apm_plane.domain.html_editing import rewritten
from apm_plane.domain.html_formatting import lost
from apm_plane.domain.html_reading import read_html
from apm_plane.domain.sync.descriptions import changes_html, merged, version, would_lose
from tests.support.plane import editor
from tests.support.plane.editor import bullets, callout, heading, image, p, table, todo, todos

ANA = "92b32ed1-e382-451b-83dc-ef92be0378cb"
PEOPLE = {ANA: "ana"}
HTML = editor.description(ANA)
TEXT = read_html(HTML, PEOPLE).text


def text_of(html):
    return read_html(html, PEOPLE).text


@pytest.mark.parametrize("markdown", [True, False])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Goal", "Aim of this work"),
        ("Open", "First, open"),
        ("billing", "invoices"),
        (" ask", " then tell"),
        ("VAT", "tax"),
        ("May", "June"),
        ("Price", "Cost"),
        ("soon", "later"),
        ("tests", "checks"),
        ("the spec", "this page"),
        ("twice", "three times over"),
        ("Quoted", "Other"),
        ("pay()", "refund()"),
    ],
)
def test_an_edit_of_some_words_changes_nothing_else(old, new, markdown):
    assert rewritten(HTML, TEXT.replace(old, new), PEOPLE, markdown=markdown) == HTML.replace(old, new)
    assert would_lose(HTML, TEXT.replace(old, new), PEOPLE) == []


@pytest.mark.parametrize(
    ("old", "new", "shows"),
    [
        (
            "- [ ] Write",
            "- [x] Write",
            'data-checked="true" data-type="taskItem"><label><input type="checkbox" checked',
        ),
        ("- [x] Ship it", "- [x] Ship it\n- [ ] Tell @ana", '</li><li data-type="taskItem" data-checked="false">'),
        ("- [x] Ship it\n", "", "<u>tests</u></p></div></li></ul>"),
        ("1. First step\n2.", "1. Start\n2. First step\n3.", '"true"><li><p>Start</p></li><li class'),
        (
            "| Free | 0 |",
            "| Free | 0 |\n| Solo | 5 |",
            'colwidth="150" style="background-color: null; color: null;"><p>5',
        ),
        ("| Free | 0 |\n", "", "<em>soon</em>"),
        ("rules\n", "rules\nAll of them\n", "rules</p><p>All of them</p><p class"),
        ("@ana", "@ana today", "</mention-component> today</p>"),
        ("## Goal\n", "", "<strong>billing"),
        ("Plain last line", "## Plain last line", "<h2>Plain last line</h2>"),
        ("Plain last line", "```\nPlain last line\n```", "<pre><code>Plain last line</code></pre>"),
        ("## Goal", "Goal", "<p>Goal</p>"),
        ("## Goal", "### Goal", "Goal</h3>"),
        (
            "Plain last line",
            "## Next\n- see `x`\nEnd",
            "<h2>Next</h2><ul><li><p>see <code>x</code></p></li></ul><p>End",
        ),
        ("```python\nif a < b:\n\n    pay()\n```\n", "", "</blockquote><p"),
        ("\n---\n", "\n", "</ul><ol"),
    ],
)
def test_an_edit_that_can_be_undone_is_made(old, new, shows):
    assert old in TEXT
    text = TEXT.replace(old, new)
    html = rewritten(HTML, text, PEOPLE)
    assert (text_of(html), would_lose(HTML, text, PEOPLE)) == (text, [])
    assert shows in html
    undone = rewritten(html, TEXT, PEOPLE)
    assert (text_of(undone), lost(HTML, undone), lost(undone, HTML)) == (TEXT, [], [])


@pytest.mark.parametrize(
    ("old", "new", "losses"),
    [
        ("[image 1]\n", "", ["an image"]),
        (" @ana", "", ["a mention"]),
        ("billing ", "", ["emphasis"]),
        ("Mind the VAT rules\nThey change in May\n", "", ["a callout", "colour"]),
        (" |\n", " | more |\n", ["a table's layout", "emphasis"]),
        (TEXT, "", ["a callout", "a mention", "a table's layout", "an image", "colour", "emphasis"]),
    ],
)
def test_an_edit_that_could_not_be_undone_says_what_it_would_lose(old, new, losses):
    assert would_lose(HTML, TEXT.replace(old, new), PEOPLE) == losses


@pytest.mark.parametrize(
    ("html", "old", "new"),
    [
        (
            "<strong>Note:</strong> pay now",
            "now",
            "now or later, when finance and legal have approved the whole invoice",
        ),
        ("<strong>日本語</strong>のテキストです", "テキスト", "文章"),
        ("One <em>word</em><br>Last", "Last", "Next<br>Last"),
    ],
)
def test_a_paragraph_keeps_its_emphasis(html, old, new):
    before = p(html)
    text = text_of(after := before.replace(old, new))
    assert (rewritten(before, text, {}), would_lose(before, text, {})) == (after, [])


def test_images_are_not_swapped_since_their_markers_would_be():
    assert would_lose(image() + image(), "[image 2]\n[image 1]", {}) == ["the order of the images"]


def test_plain_paragraphs_can_be_replaced_whatever_they_look_like():
    assert would_lose(p("- a") + p("## b") + p("https://example.com<br>`c`"), "New", {}) == []


def test_without_markdown_each_new_line_is_a_paragraph():
    kept = table(["a", "b"])
    html = rewritten(p("<strong>Old</strong>") + kept, "## New\n- `x`\n| a | b |\n| --- | --- |", {}, markdown=False)
    assert html == f"<p>## New</p><p>- `x`</p>{kept}"


def test_a_block_that_shows_no_text_stays():
    embed = '<issue-embed-component entity_identifier="1"></issue-embed-component>'
    assert rewritten(f"<p>a</p>{embed}<p>b</p>", "a\nc", {}) == f"<p>a</p>{embed}<p>c</p>"


def random_block(rng, words):
    def inline():
        marks = [str, str, "<strong>{}</strong>".format, editor.coloured, editor.link, editor.inline_code]
        parts = [rng.choice(marks)(next(words)) for _ in range(rng.randint(1, 3))]
        return rng.choice([" ", "&nbsp;&lt; ", "<br>", f" {editor.mention(ANA)} "]).join(parts)

    def some(make):
        return [make() for _ in range(rng.randint(1, 3))]

    return rng.choice(
        [
            lambda: p(inline()),
            lambda: p(inline(), style="text-align: center"),
            lambda: p(f"- {next(words)}"),
            lambda: heading(next(words), rng.randint(1, 6)),
            lambda: bullets(*some(lambda: p(inline()) + rng.choice(["", image(), bullets(p(inline()))]))),
            lambda: bullets(*some(lambda: p(inline())), tag="ol"),
            lambda: todos(*some(lambda: todo(p(inline()), rng.random() < 0.5))),
            lambda: table(*some(lambda: [inline(), inline()])),
            lambda: callout(*some(lambda: p(inline()))),
            lambda: editor.quote(*some(lambda: p(inline()))),
            lambda: editor.code(f"{next(words)}\n\n  end"),
            image,
        ]
    )()


@pytest.mark.parametrize("seed", range(4))
def test_untouched_blocks_come_back_byte_for_byte(seed):
    rng, words = random.Random(seed), (f"w{number}w" for number in range(10**6))
    for _ in range(40):
        blocks = [random_block(rng, words) for _ in range(rng.randint(2, 7))]
        lines = text_of("".join(blocks)).split("\n")
        pieces = [[block, [lines.pop(0) for _ in text_of(block).split("\n")]] for block in blocks]
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(pieces))
            match rng.choice(["add", "remove", "move", "edit", "cut"]):
                case "add":
                    pieces.insert(at, ["", [rng.choice(["New", "## New", "New `code`"])]])
                case "move":
                    pieces.insert(rng.randrange(len(pieces)), pieces.pop(at))
                case "remove" if len(pieces) > 1:
                    del pieces[at]
                case "cut" if len(pieces[at][1]) > 1:
                    pieces[at] = ["", pieces[at][1][:-1]]
                case _:
                    pieces[at] = ["", [line.replace("w", "v", 1) for line in pieces[at][1]]]
        text = "\n".join(line for _, piece in pieces for line in piece)
        html = rewritten("".join(blocks), text, PEOPLE, markdown=rng.random() < 0.5)
        position = 0
        for at, (block, _) in enumerate(pieces):
            has_new_neighbour = not all(other for other, _ in pieces[max(at - 1, 0) : at + 2])
            # Lines that look like its own may have joined it.
            kept = re.sub(r"^<(ul|ol|blockquote|div)[^>]*>(.*)</\1>$", r"\2", block) if has_new_neighbour else block
            assert kept in html[position:], text
            position = html.index(kept, position) + len(kept)


@pytest.mark.parametrize(
    ("local", "plane", "both"),
    [
        ("A\nb\nc", "a\nB\nc", "A\nB\nc"),
        ("a\nb\nc\nours", "top\na\nc", "top\na\nc\nours"),
        ("a\nb\nc\nours", "a\nb\nc\ntheirs", "a\nb\nc\ntheirs\nours"),
        ("A\nB\nc", "a\nB\nC", "A\nB\nC"),
        ("a\nb\nnew\nc", "a\nB\nc", "a\nB\nnew\nc"),
        ("a\r\nb  \r\nC\n", "a\nB\nc", "a\nB\nC"),
        ("a\nours\nc", "a\ntheirs\nc", None),
        ("a\nc", "a\nB\nc", None),
        ("All new", "a\nb\nmore\nc", None),
        ("a\nb\nc\nd", "a\nb\nc\nd\ne", None),
    ],
)
def test_edits_of_different_paragraphs_merge(local, plane, both):
    assert merged(version("a\nb\nc"), local, plane) == both


def test_two_first_descriptions_do_not_merge():
    assert merged(version(""), "ours", "theirs") is None


def test_an_offer_says_where_each_change_goes_and_keeps_text_as_text():
    html = changes_html("a\nb\nc\nd\ne", "<b>\na\nB\nc\ne\nf")
    assert read_html(html).text.split("\n") == [
        *["At the top, add", "> <b>", "Replace", "> b", "with", "> B"],
        *["Remove", "> d", "After", "> e", "add", "> f"],
    ]
