"""`agentpm doctor`."""

from apm_gateway.cli.runtime.verbs import command
from apm_gateway.setup.diagnosis import diagnose
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply
from apm_gateway.toolkit.verb import Section, Verb


@command(
    Verb(
        "doctor",
        Section.START,
        "setup.show_diagnosis",
        lambda reply: int(not reply["data"]["healthy"]),
        names_commands=True,
    )
)
async def doctor(call: Call) -> Reply:
    """Check the set-up, and say how to mend each fault.

    It looks at the plan, git, the MCP configuration, the keys, Plane and remote services, and exits with 1 if it finds
    an error.

    Example: agentpm doctor --json
    """
    return await diagnose(call)
