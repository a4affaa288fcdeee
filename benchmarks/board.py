"""How quickly the board answers in headless Chromium, and how soon it shows a change.

python -m benchmarks.board --sizes 100 10000
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from playwright.sync_api import Page

from apm_workspace.files import write_atomically
from benchmarks.plans import generated_tasks, write_plan
from benchmarks.stdio_client import StdioClient
from tests.e2e.board.running import chromium, running_board

Samples = dict[str, list[float]]

# Times are taken in the page, at the frame that shows the thing, so that the driver's own delays don't count.
_WATCH = """([selector, text]) => {
    window.shown = new Promise((resolve) => {
        const isThere = () => [...document.querySelectorAll(selector)].some((each) => each.textContent.includes(text));
        const look = () => (isThere() ? setTimeout(() => resolve(Date.now())) : requestAnimationFrame(look));
        look();
    });
}"""
_SCROLL = """async () => {
    const list = document.querySelector('.cards[data-status="pending"]');
    const started = performance.now();
    for (let frame = 0; frame < 60; frame += 1) {
        list.scrollTop += 100;
        await new Promise(requestAnimationFrame);
    }
    list.scrollTop = 0;
    return (performance.now() - started) / 60;
}"""


def measure(size: int, rounds: int) -> Samples:
    samples: Samples = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        plan = write_plan(Path(folder), generated_tasks(size))
        with StdioClient(env={"PROJECT_ROOT": folder}) as agent, running_board(folder) as board:
            for number in range(rounds + 1):
                with browser.new_page(viewport={"width": 1440, "height": 820}) as page:
                    _round(page, board.url, agent, plan, size - number, samples if number else defaultdict(list))
    return samples


def _round(page: Page, url: str, agent: StdioClient, plan: Path, task_id: int, samples: Samples) -> None:
    def watch(selector: str, text: str = "") -> None:
        time.sleep(1 + random.random() / 5)  # at rest, and out of step with the service's looks at the file
        page.evaluate(_WATCH, [selector, text])

    def record(name: str, started: float) -> None:
        samples[name].append(page.evaluate("window.shown") - started * 1000)

    started = time.time()
    page.goto(url)
    page.evaluate(_WATCH, [".card", ""])
    record("open the page", started)
    page.locator(".toggle.critical", has_not_text="path0").wait_for()
    samples["a frame of scrolling"].append(page.evaluate(_SCROLL))

    watch('[data-status="review"] .card', f"Task {task_id}:")
    agent.call("apm_task_modify", action="update_status", id=task_id, status="review")
    record("an agent's write, from its reply", time.time())

    edited = plan.read_bytes().replace(f'"Task {task_id}:'.encode(), f'"Edited {task_id}:'.encode())
    watch(".card", f"Edited {task_id}:")
    write_atomically(plan, edited)
    record("an edit of the file", time.time())

    for name, selector, text, act in (
        ("search", ".matches", " of ", lambda: page.get_by_label("Search tasks").fill("deploy queue")),
        ("open a task", ".panel .prose", "", lambda: page.locator(".card").first.dispatch_event("click")),
        ("draw the graph", ".node", "", lambda: page.keyboard.press("2")),
    ):
        watch(selector, text)
        started = time.time()
        act()
        record(name, started)
        if name == "open a task":
            page.get_by_label("Search tasks").fill("")
            page.locator(".panel").focus()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "PERPLEXITY_", "PLANE_", "APM_")) or name == "PROJECT_ROOT":
            del os.environ[name]
    results = [measure(size, options.rounds) for size in options.sizes]
    print("| Median (worst), ms |", " | ".join(f"{size:,} tasks" for size in options.sizes), "|")
    print("|---" * (len(results) + 1) + "|")
    for name in results[0]:
        cells = (f"{statistics.median(each[name]):,.0f} ({max(each[name]):,.0f})" for each in results)
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
