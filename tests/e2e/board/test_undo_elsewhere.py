"""The board and the terminal are the same person."""

from tests.support.commands import agentpm


def test_a_change_on_the_board_is_undone_in_the_terminal_and_an_agents_is_not(board, agent):
    agent.create("First")
    board.post("add", {"title": "A typo"}).raise_for_status()
    agent.create("Third")
    agentpm("undo", cwd=agent.root, env={"APM_ACTOR": "someone else"}, expect=3)
    agentpm("undo", cwd=agent.root, env={"APM_ACTOR": "person"})
    assert [each["title"] for each in agent.stored()["tasks"]] == ["First", "Third"]
