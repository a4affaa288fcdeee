"""How hard the fuzz tests try: briefly and the same way each time, or for longer under `just fuzz`."""

import os

from hypothesis import settings

TIMES = int(os.environ.get("FUZZ_TIMES", "1"))


def fuzz_settings(examples):
    return settings(max_examples=examples * TIMES)
