"""The HTML that Plane 1.3.1's editor writes, as its server stores it."""

from itertools import count

_ids = count(1)


def _id():
    return f"00000000-0000-4000-8000-{next(_ids):012}"


def p(inner="", style=""):
    styled = f' style="{style}"' if style else ""
    return f'<p class="editor-paragraph-block" data-id="{_id()}"{styled}>{inner}</p>'


def heading(inner, level=2):
    return f'<h{level} class="editor-heading-block" data-id="{_id()}">{inner}</h{level}>'


def bullets(*items, tag="ul"):
    kind = "list-disc" if tag == "ul" else "list-decimal"
    rows = "".join(f'<li class="not-prose space-y-2" data-id="{_id()}">{item}</li>' for item in items)
    return f'<{tag} class="{kind} pl-7 space-y-(--list-spacing-y)" data-id="{_id()}" data-tight="true">{rows}</{tag}>'


def todo(inner, checked=False):
    box = '<input type="checkbox" checked="">' if checked else '<input type="checkbox">'
    attributes = f'class="relative" data-id="{_id()}" data-checked="{str(checked).lower()}" data-type="taskItem"'
    return f"<li {attributes}><label>{box}<span></span></label><div>{inner}</div></li>"


def todos(*items):
    return f'<ul class="not-prose pl-2 space-y-2" data-id="{_id()}" data-type="taskList">{"".join(items)}</ul>'


def table(*rows):
    def cell(inner):
        style = "background-color: null; color: null;"
        return f'<td colspan="1" rowspan="1" colwidth="150" style="{style}">{p(inner)}</td>'

    body = "".join(f'<tr style="">{"".join(map(cell, row))}</tr>' for row in rows)
    return f'<table data-id="{_id()}"><tbody>{body}</tbody></table>'


def callout(*blocks):
    logo = 'data-emoji-unicode="128161" data-emoji-url="https://example.com/1f4a1.png" data-logo-in-use="emoji"'
    return (
        f'<div id="{_id()}" {logo} data-background="green" data-block-type="callout-component">{"".join(blocks)}</div>'
    )


def quote(*blocks):
    return f'<blockquote data-id="{_id()}">{"".join(blocks)}</blockquote>'


def code(text, language="python"):
    return f'<pre class="" data-id="{_id()}"><code class="language-{language}">{text}</code></pre>'


def rule():
    return f'<div class="py-4 border-strong-1" data-id="{_id()}" data-type="horizontalRule"><div></div></div>'


def image():
    size = 'width="320px" height="180px" aspectratio="1.7777" alignment="center" status="uploaded"'
    return f'<image-component src="{_id()}" id="{_id()}" {size}></image-component>'


def mention(user_id):
    names = f'id="{_id()}" entity_identifier="{user_id}" entity_name="user_mention"'
    return f"<mention-component {names}></mention-component>"


def coloured(inner):
    return f'<span data-text-color="peach">{inner}</span>'


def link(inner, href="https://example.com/spec"):
    return f'<a target="_blank" class="underline cursor-pointer" href="{href}" rel="noopener noreferrer">{inner}</a>'


def inline_code(inner):
    return f'<code class="rounded-sm font-mono" spellcheck="false">{inner}</code>'


def description(user_id):
    """One of everything."""
    return "".join(
        [
            heading("Goal"),
            p(f"Open the <strong>billing</strong> page&nbsp;&amp; ask {mention(user_id)}"),
            image(),
            callout(p("Mind the VAT rules"), p(f"They {coloured('change')} in May")),
            table(["<strong>Plan</strong>", "<strong>Price</strong>"], ["Free", "0"], ["Team", "<em>soon</em>"]),
            todos(todo(p("Write the <u>tests</u>")), todo(p("Ship it"), checked=True)),
            rule(),
            bullets(p("First step"), p(f"Read {link('the spec')}") + bullets(p("twice")), tag="ol"),
            quote(p("Quoted <em>words</em> here")),
            code("if a &lt; b:\n\n    pay()"),
            p("Plain last line"),
            p(),
        ]
    )
