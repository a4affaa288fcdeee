"""Task text stays text, and other pages get nothing."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import Error, expect

from tests.e2e.board.looking import button, card, column, open_task, requirements, titles
from tests.support.mcp_client import task

HOSTILE = [
    '<img src=x onerror="alert(1)">',
    "</title></span><script>alert(2)</script>",
    '"><svg onload=alert(3)><style>*{display:none}</style>',
    "&lt;b&gt; ${alert(4)} {{constructor}} \u202eright to left",
]


def test_hostile_text_is_shown_as_it_is_in_every_view(page, agent):
    uids = ["__proto__", "constructor", '"] , *', "\\"]
    tasks = [
        task(n, *range(1, n), title=text, details=text, apm={"uid": uid, "requirements": ["R1"]})
        for n, (text, uid) in enumerate(zip(HOSTILE, uids, strict=True), 1)
    ]
    agent.write_plan(*tasks, metadata=requirements(HOSTILE[0]) | {"projectName": HOSTILE[1]})
    agent.call("apm_work", "claim", agent=HOSTILE[2])
    agent.call("apm_work", "note", id="1", text=HOSTILE[1])
    expect(titles(page, "Pending")).to_have_text(HOSTILE[1:])
    expect(page).to_have_title(f"{HOSTILE[1]} · AgentPM")
    expect(column(page, "Agents at work")).to_contain_text(HOSTILE[2])
    card(page, 2).focus()
    page.keyboard.press("ArrowDown")
    expect(card(page, 3)).to_be_focused()
    shown = open_task(page, 1)
    expect(column(shown, "Details")).to_contain_text(HOSTILE[0])
    expect(column(shown, "Notes")).to_contain_text(HOSTILE[1])
    for view, selector, texts in (
        ("Graph", ".node bdi", HOSTILE),
        ("Requirements", ".requirement h3", HOSTILE[:1]),
        ("Activity", "main .task-link .name", HOSTILE[:1] * 2),
    ):
        button(page, view).click()
        expect(page.locator(selector)).to_have_text(texts)
        expect(page.locator(".body :is(img, script, style, [onload], [onerror])")).to_have_count(0)
    other = page.context.new_page()
    other.goto(page.url)
    with pytest.raises(Error, match="TrustedHTML"):
        other.evaluate("() => { document.body.innerHTML = '<b>'; }")


def test_links_lead_only_to_the_web_and_images_are_not_loaded(page, agent):
    def linked(url):
        return {"plane": {"itemId": url, "key": "SHOP-1", "url": url}}

    details = "[a](javascript:alert(1)) [b](//plane.example) [c](api/undo) ![d](https://plane.example/d.png)"
    agent.write_plan(
        task(1, details=details, apm=linked("javascript:alert(1)")), task(2, apm=linked("https://plane.example/1"))
    )
    shown = open_task(page, 1)
    expect(shown).to_contain_text("SHOP-1")
    expect(shown.locator("a")).to_have_text(["d"])
    link = open_task(page, 2).get_by_role("link", name="SHOP-1")
    expect(link).to_have_attribute("href", "https://plane.example/1")
    expect(link).to_have_attribute("rel", "noopener noreferrer")


@pytest.fixture
def other_site():
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as site:
        threading.Thread(target=site.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_another_page_can_neither_read_nor_write_nor_frame_the_board_even_with_its_key(page, agent, board, other_site):
    agent.create("Secret plans")
    before = agent.plan_file.read_bytes()
    other = page.context.new_page()
    other.goto(other_site)
    attempts = """async ([origin, key]) => {
        const post = (name, more) => fetch(`${origin}/api/${name}`, { method: "POST", body: '{"title": "x"}', ...more })
            .then((response) => response.type, () => "refused");
        const headers = { Authorization: `Bearer ${key}` };
        const frame = Object.assign(document.createElement("iframe"), { src: `${origin}/#key=${key}` });
        await new Promise((loaded) => document.body.append(Object.assign(frame, { onload: loaded })));
        const blind = { mode: "no-cors", credentials: "include" };
        return Promise.all([post("watch", { headers }), post("add", { headers }), post("add", blind)]);
    }"""
    assert other.evaluate(attempts, [board.origin, board.key]) == ["refused"] * 3
    assert not other.frames[1].url.startswith(board.origin)
    assert agent.plan_file.read_bytes() == before
