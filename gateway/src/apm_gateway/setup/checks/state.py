"""The database of claims and history. Reads of the plan do without it, so they don't show that it is sound."""

import sqlite3
from contextlib import closing
from pathlib import Path

from apm_gateway.setup.checks import Finding


def check_state(state_dir: Path) -> list[Finding]:
    path = state_dir / "state.db"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as database:
            [(verdict,)] = database.execute("PRAGMA integrity_check(1)")
    except sqlite3.OperationalError:  # it is absent, busy or read-only, and none of those is damage
        return []
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    remedy = "Stop AgentPM's servers and delete it. The plan stays, and only claims and history are lost."
    return [] if verdict == "ok" else [Finding("error", f"{path} is damaged: {verdict.splitlines()[-1]}.", remedy)]
