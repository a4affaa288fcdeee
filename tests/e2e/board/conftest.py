import shutil

import pytest
from playwright.sync_api import expect

from tests.e2e.board.looking import script_faults
from tests.e2e.board.running import CHROMIUM, chromium, running_board
from tests.support.mcp_client import Agent
from tests.support.programs import lacking

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def shared_project(tmp_path_factory):
    return tmp_path_factory.mktemp("shop").resolve()


@pytest.fixture(scope="package")
def board(shared_project):
    with running_board(shared_project, env={"APM_ACTOR": "person"}) as running:
        yield running


@pytest.fixture
def agent(server, shared_project):
    """An agent in the board's project, which starts each test with no plan, claims or history."""
    shutil.rmtree(shared_project / "apm-artifacts", ignore_errors=True)
    return Agent(server, shared_project)


# Not for the whole session: Playwright's event loop counts as running in this thread, and would stop others' tests.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        lacking("There is no Chromium on PATH. On Debian, .ci/chromium installs it.")
    with chromium() as launched:
        yield launched


@pytest.fixture
def blank_page(browser):
    with browser.new_context(viewport={"width": 1400, "height": 900}, reduced_motion="reduce") as context:
        yield context.new_page()


@pytest.fixture
def page(blank_page, board, agent):
    """The board, open. Any script error, breach of its policy, alert or request to another server fails the test."""
    faults = script_faults(blank_page)
    blank_page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    blank_page.on("request", lambda request: request.url.startswith(f"{board.origin}/") or faults.append(request.url))
    blank_page.goto(board.url)
    expect(blank_page.get_by_text("No tasks yet")).to_be_visible()
    yield blank_page
    assert faults == []
