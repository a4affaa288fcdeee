"""Runners are killed at random moments, among conflicts and failing checks. `just chaos` kills 200."""

import os
import random
import signal
import subprocess
import time
from collections import Counter
from itertools import pairwise

import pytest

from tests.support.mcp_client import task
from tests.support.runs import Site, is_alive
from tests.support.services import eventually

KILLS = int(os.environ.get("CHAOS_RUNNER_KILLS", "6"))
KILLS_A_PLAN = 10
TASKS = 12

# No task's file is bad, no conflict is left, and no two tasks have taken the same port.
CHECK = "! grep -qs bad t-* && ! grep -q '^[<>]\\{7\\}' shared && [ -z \"$(cat port-* 2>/dev/null | sort | uniq -d)\" ]"
# Each agent adds a line that no other would write, and says so only afterwards.
AGENT = """
id=$APM_TASK_ID
sed -i '/^[<=>]\\{7\\}/d' shared
echo "agent $$" >> "t-$id"; echo "$id $$" >> "$OUT/written"
if [ $((id % 2)) = 0 ] && ! grep -qx "from $id" shared; then echo "from $id" >> shared; fi
if [ $((id % 3)) = 0 ]; then git add -A && git commit -qm "Part of $id"; fi
sleep 0.0$((id % 9))
if grep -q 'The check exited' "$OUT/prompt-$id-$N"; then
    sed -i '/bad/d' "t-$id"; echo "$id" > "port-$id"
elif [ $((id % 5)) = 0 ]; then echo bad >> "t-$id"
elif [ $((id % 4)) = 1 ]; then echo 80 > "port-$id"
fi
"""
OPTIONS = ("--agents", 3, "--check", CHECK, "--attempts", 5)


def kill_some(site, chance, kills):
    """Give how many were killed before the plan was done."""
    for killed in range(kills):
        runs = [site.start(AGENT, *OPTIONS) for _ in range(chance.choice([1, 1, 2]))]
        victim = runs[0]
        eventually(lambda: victim.has_said("started"))  # noqa: B023
        # Counting events spreads the kills over the work, however fast the machine is.
        wanted = chance.randrange(1, 14)
        eventually(lambda: victim.count_events() >= wanted or victim.process.poll() is not None)  # noqa: B023
        time.sleep(chance.random() * 0.15)
        if victim.process.poll() is not None:
            assert [each.process.wait(120) for each in runs] == [0] * len(runs)
            return killed
        os.kill(victim.process.pid, signal.SIGKILL) if chance.random() < 0.5 else victim.signal(signal.SIGKILL)
        victim.process.wait()
        for other in runs[1:]:
            time.sleep(chance.random())
            other.kill()
        eventually(lambda: not any(is_alive(pid) for n in range(1, TASKS + 1) for pid in site.agents(n)), 30)
    return kills


def verify(site):
    ids = [str(n) for n in range(1, TASKS + 1)]
    assert site.statuses() == dict.fromkeys(ids, "done")
    assert site.git("status", "--porcelain") == ""
    site.assert_tidy()

    kept = site.git("for-each-ref", "--format=%(refname)", "refs/agentpm/kept").split()
    for line in (site.out / "written").read_text().splitlines():
        name, pid = line.split()
        versions = (site.git("show", f"{ref}:t-{name}", check=False) for ref in ["main", *kept])
        assert any(f"agent {pid}" in text.splitlines() for text in versions), f"lost: {line}"
    shared = (site.root / "shared").read_text().splitlines()
    assert sorted(shared) == sorted(["first", *(f"from {name}" for name in ids[1::2])])

    tips = site.git("reflog", "--format=%H", "main").split()[::-1]
    landings = Counter()
    for before, after in pairwise(tips):
        site.git("merge-base", "--is-ancestor", before, after)
        landings.update(name for name in site.git("diff", "--name-only", before, after).split() if name[:2] == "t-")
    assert landings == {f"t-{name}": 1 for name in ids}
    for tip in tips:
        site.git("checkout", "--detach", tip)
        assert subprocess.run(CHECK, shell=True, cwd=site.root).returncode == 0, f"{tip} fails"
    return Counter(landings=len(tips) - 1, agents=sum(len(site.agents(name)) for name in ids), set_aside=len(kept))


@pytest.mark.timeout(300 + 30 * KILLS)
def test_no_work_is_lost_or_landed_twice_and_the_target_always_passes(tmp_path):
    seed = int(os.environ.get("CHAOS_SEED", "1"))
    chance, totals = random.Random(seed), Counter()
    while totals["kills"] < KILLS:
        totals["plans"] += 1
        root = tmp_path.resolve() / str(totals["plans"]) / "project"
        root.mkdir(parents=True)
        with Site(root) as site:
            site.plan(*(task(str(n), *([str(n - 6)] if n > 9 else [])) for n in range(1, TASKS + 1)))
            totals["kills"] += kill_some(site, chance, min(KILLS_A_PLAN, KILLS - totals["kills"]))
            site.run(AGENT, *OPTIONS)
            totals += verify(site)
    print(f"\nseed {seed}:", dict(totals))
