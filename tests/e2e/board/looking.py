"""Finding things on the page as a person would."""

import re


def column(page, name):
    return page.get_by_role("region", name=name, exact=True)


def titles(page, name):
    return column(page, name).locator(".card .title")


def card(place, task_id):
    """A task in the columns or in the graph."""
    page = getattr(place, "page", place)
    return place.locator(".card").filter(has=page.locator(".id", has_text=re.compile(rf"^#{task_id}\s*$")))


def panel(page):
    return page.get_by_role("complementary", name="Task")


def open_task(page, task_id):
    card(page, task_id).click()
    return panel(page)


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def requirements(*names):
    return {"apm": {"requirements": [{"id": f"R{n}", "title": name} for n, name in enumerate(names, 1)]}}


def hold(page, name):
    """Keep the next call of this name from the server. Give the function that waits for it and lets it through."""
    held = []
    page.route(f"**/api/{name}", lambda route: held.append(route), times=1)

    def let_through():
        while not held:
            page.wait_for_timeout(20)
        held[0].continue_()

    return let_through


def script_faults(page):
    """Give a list that gains each error of the page's scripts. A call that the server refuses is none."""
    faults = []
    page.on("pageerror", faults.append)
    page.on(
        "console", lambda line: line.type == "error" and "status of 4" not in line.text and faults.append(line.text)
    )
    return faults
