"""The verbs that no one action of a tool stands for. One that calls no service is a Typer command in `commands`."""
