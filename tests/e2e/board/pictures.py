"""Takes the pictures in docs/images, of a sample plan with four agents at work: python -m tests.e2e.board.pictures"""

import tempfile
from pathlib import Path

from tests.e2e.board.running import chromium, running_board
from tests.support.commands import git
from tests.support.mcp_client import Agent, mcp_server
from tests.support.paths import ROOT

IMAGES = ROOT / "docs/images"
PICTURES = [
    ("board", "light", 1440, ""),
    ("board-graph", "dark", 1600, "&view=graph&task=6"),
    ("board-review", "light", 1440, "&view=inbox&task=11"),
]
REQUIREMENTS = [
    ("Accounts", "Customers sign in by email link or passkey, and stay signed in across devices."),
    ("Catalogue", "Shoppers browse and search the products, with stock that is never a minute old."),
    ("Cart and checkout", "A cart survives signing in, and checkout takes cards and wallets in three steps."),
    ("Orders", "Every order can be tracked and refunded, and each step is confirmed by email."),
    ("Operations", "Each merge is deployed, and checkout holds 200 orders a minute."),
    ("Accessibility", "The storefront meets WCAG 2.2 AA."),
]
# Title, status, priority, complexity, requirement, prerequisites
TASKS = [
    ("Set up the monorepo and CI", "done", "high", 3, 5, []),
    ("Design the database schema", "done", "high", 5, 2, []),
    ("Sign in by email link", "done", "high", 5, 1, [1, 2]),
    ("Product catalogue API", "done", "high", 5, 2, [2]),
    ("Deploy previews for each branch", "done", "medium", 3, 5, [1]),
    ("Keep the cart when a guest signs in", "pending", "high", 6, 3, [3, 4]),
    ("Full-text product search with typo tolerance", "pending", "medium", 6, 2, [4]),
    ("Reserve stock without overselling", "pending", "high", 4, 2, [4]),
    ("Add passkeys as a second way to sign in", "pending", "medium", 4, 1, [3]),
    ("Resize product images on upload", "done", "low", 2, 2, [4]),
    ("Rate-limit the sign-in endpoints", "pending", "high", 2, 1, [3]),
    ("Transactional email templates", "pending", "medium", 3, 4, [3]),
    ("Trace requests with OpenTelemetry", "pending", "low", 3, 5, [5]),
    ("Take card and wallet payments", "pending", "high", 8, 3, [6, 8]),
    ("Compute tax and shipping by region", "pending", "medium", 5, 3, [6]),
    ("Filter search results by facet", "pending", "low", 3, 2, [7]),
    ("Order history, tracking and refunds", "pending", "high", 6, 4, [12, 14]),
    ("Load-test checkout at 200 orders a minute", "pending", "medium", 4, 5, [13, 14, 15]),
    ("Gift cards and store credit", "deferred", "low", 5, 3, [14]),
    ("Sign in by text message", "cancelled", "low", 3, 1, [3]),
]
CLAIMS = [("claude-1", 6, 2880), ("codex", 7, 1560), ("claude-2", 8, 3420), ("gemini", 9, 280)]
CART = {
    "description": "A guest's cart joins the customer's own when they sign in, and follows them to other devices.",
    "details": "- Key a guest's cart by a signed `cart_id` cookie\n- Merge in **one transaction**, adding quantities",
    "testStrategy": "Sign in from two browsers at once, and check that no line is lost or doubled.",
    "subtasks": [
        {"id": "6.1", "title": "Cart tables and repository", "status": "done"},
        {"id": "6.2", "title": "Merge on sign-in", "status": "in-progress"},
        {"id": "6.3", "title": "Expire abandoned carts", "status": "pending"},
    ],
}
SIGN_IN = """def send_link(request, email):
    token = tokens.issue(email, minutes=15)
    mail.send(email, "sign-in", link=link_for(token))
"""
LIMIT = """    if wait := limits.hit(f"sign-in:{email}", most=5, seconds=3600):
        raise TooManyRequests(retry_after=wait)
"""


def write_sample(agent):
    tasks = [
        {"id": str(number), "title": title, "status": status, "priority": priority, "dependencies": needs}
        | {"apm": {"complexity": complexity, "requirements": [f"R{serves}"]}}
        for number, (title, status, priority, complexity, serves, needs) in enumerate(TASKS, 1)
    ]
    tasks[5] |= CART
    tasks[5]["apm"]["plane"] = {"itemId": "1", "key": "SHOP-142", "url": "https://plane.example/shop/browse/SHOP-142"}
    requirements = [{"id": f"R{n}", "title": title, "text": text} for n, (title, text) in enumerate(REQUIREMENTS, 1)]
    agent.write_plan(*tasks, metadata={"projectName": "Storefront", "apm": {"requirements": requirements}})
    claims = [agent.data("apm_work", "claim", agent=name, id=n, leaseSeconds=lease) for name, n, lease in CLAIMS]
    note = "The tables are in. Merging needs a row lock, or two sign-ins at once double the quantities."
    agent.call("apm_work", "note", id=6, text=note, claimId=claims[0]["claim"]["claimId"])
    agent.call("apm_work", "ask", id=12, text="Should receipts go out in the shopper's language, or always in English?")
    complete_for_review(agent)


def complete_for_review(agent):
    git(agent.root, "init")
    git(agent.root, "config", "agentpm.check", "python -m py_compile sign_in.py")
    claim = agent.data("apm_work", "claim", agent="claude-3", id=11)["claim"]["claimId"]
    for code in (SIGN_IN, SIGN_IN.replace("    token =", LIMIT + "    token =")):
        (agent.root / "sign_in.py").write_text(code)
        git(agent.root, "add", "sign_in.py")
        git(agent.root, "commit", "--message=Sign in")
    (agent.root / ".git/info/exclude").write_text("__pycache__")
    report = "Sign-in links are limited to **five an hour** for each address. A sixth gets 429 with `Retry-After`."
    agent.call("apm_work", "complete", id=11, claimId=claim, text=report, review=True)


def main():
    with tempfile.TemporaryDirectory() as folder, mcp_server() as server:
        write_sample(Agent(server, Path(folder)))
        with running_board(folder) as board, chromium() as browser:
            for name, scheme, width, place in PICTURES:
                page = browser.new_page(
                    viewport={"width": width, "height": 820}, device_scale_factor=1.5, color_scheme=scheme
                )
                page.goto(board.url + place)
                page.locator(".card.critical, .diff").first.wait_for()
                page.wait_for_timeout(1000)
                page.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
