"""`agentpm doctor`."""

import typer

from apm_gateway.cli.running import EXIT_FAILED
from apm_gateway.cli.verbs import Job, verb

commands = typer.Typer()


@verb(commands)
def doctor() -> Job:
    """Check the set-up, and say how to mend each fault.

    It looks at the plan, git, the MCP configuration, the keys, Plane and remote services, and exits with 1 if it finds
    an error.

    Example: agentpm doctor --json
    """
    from apm_gateway.cli.views.setup import show_diagnosis
    from apm_gateway.setup.diagnosis import diagnose

    return Job(
        diagnose, show_diagnosis, lambda reply: 0 if reply["data"]["healthy"] else EXIT_FAILED, names_commands=True
    )
