import re

from apm_gateway.cli.runtime.index import read_index
from benchmarks.scaling import CASES, LEFT_OUT


def test_the_scaling_benchmark_runs_each_verb_or_says_why_not():
    left_out = set(re.findall(r"`(\S+)`", " ".join(LEFT_OUT)))
    assert {case.verb for case in CASES} == read_index().keys() - left_out
