import secrets
import sys

import pytest

from tests.support.postgres import shared_postgres

collect_ignore_glob = [] if sys.platform == "linux" else ["*"]  # elsewhere RLIMIT_DATA doesn't count mapped memory


@pytest.fixture(scope="module", params=["files", "postgres"])
def store(request):
    """The settings that choose each kind of store."""
    if request.param == "files":
        return {}
    return {"APM_DATABASE_URL": shared_postgres().new_database(), "APM_PROJECT": f"limits-{secrets.token_hex(4)}"}
