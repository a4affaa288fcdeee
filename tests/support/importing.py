"""Task Master's files, and importing a source."""

from tests.support.mcp_client import task


def tagged(**tags):
    return {name: {"tasks": tasks, "metadata": {"description": f"About {name}"}} for name, tasks in tags.items()}


def named(*titles):
    return [task(number, title=title, description=f"All about {title}") for number, title in enumerate(titles, 1)]


def imported(agent, **arguments):
    return agent.data("apm_plan", "import", **arguments)


def edges(nodes):
    return {name: node["dependencies"] for name, node in nodes.items() if node["dependencies"]}
