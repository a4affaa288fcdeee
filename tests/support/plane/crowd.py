"""A large project, put straight into the fake."""

_VERBS = ["Fix", "Review", "Speed up", "Document", "Test", "Redesign", "Remove"]
_THINGS = ["invoice PDF", "CSV import", "login page", "search box", "billing email", "audit log", "export job"]
_THINGS += ["settings menu", "signup form", "rate limiter", "mobile header"]


def crowded_project(team, count, mine_one_in):
    """Items are spread evenly over the five states and the priorities, and have a label and a description each."""
    fake, board = team.backend, team.new_project()
    [mate] = team.mates(1)
    board.add_member(mate)
    labels = [board.add_label(name) for name in ("bug", "feature", "chore")]
    states = list(board.states.values())
    for number in range(count):
        title = f"{_VERBS[number % len(_VERBS)]} {_THINGS[number % len(_THINGS)]}"
        paragraph = f'<p class="editor-paragraph-block">{title}: customers report this on the staging site.</p>'
        steps = "".join(f"<li><p>Step {step} of <strong>case{number}x</strong></p></li>" for step in range(3))
        fake.insert_item(
            fake.projects[board.id],
            name=title,
            description_html=f"<div>{paragraph}<ol>{steps}</ol></div>",
            state=states[number % len(states)],
            priority=("urgent", "high", "medium", "low")[number % 4],
            assignees=[(mate if number % mine_one_in else team.me)["id"]],
            labels=[labels[number % len(labels)]],
        )
    return board
