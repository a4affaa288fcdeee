"""Time plane_search_issues over 10,000 items, from a real MCP client.

    ./run python -m benchmarks.plane_search

With --project, it searches that project of the Plane named by CONTRACT_PLANE_URL (see docs/plane.md), writing nothing.
"""

import argparse
import os
import statistics
import time

from tests.support.mcp_client import mcp_server
from tests.support.plane.crowd import crowded_project
from tests.support.plane.team import contract_team, fake_team, settings_for
from tests.support.plane.wire import Wire

SEARCHES = {
    "a word in one description": {"query": "case7777x"},
    "a phrase in many titles": {"query": '"invoice pdf"'},
    "mine and started": {"assignee": "me", "state_groups": ["started"]},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--project")
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "PERPLEXITY_", "PLANE_", "APM_"))]:
        del os.environ[name]
    in_plane = []

    def timed(request):
        began = time.perf_counter()
        response = team.backend(request)
        in_plane.append(time.perf_counter() - began)
        return response

    with contract_team() if options.project else fake_team() as team, Wire(timed) as wire:
        project = options.project or crowded_project(team, options.items, mine_one_in=7).identifier
        with mcp_server(settings_for(team, wire)) as server:
            server.call("plane_list_my_issues", project=project)  # fills the cache of names
            print(f"{'search':28}{'matches':>8}{'requests':>10}{'median s':>10}{'in Plane':>10}")
            for label, arguments in SEARCHES.items():
                runs = []
                for _ in range(options.runs):
                    in_plane.clear()
                    began = time.perf_counter()
                    total = server.call("plane_search_issues", project=project, **arguments)["total"]
                    runs.append((time.perf_counter() - began, sum(in_plane)))
                whole, planes = map(statistics.median, zip(*runs, strict=True))
                print(f"{label:28}{total:8}{len(in_plane):10}{whole:10.2f}{planes:10.2f}")


if __name__ == "__main__":
    main()
