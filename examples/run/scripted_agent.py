"""A SCRIPTED agent: it asks no model, and types out fixed answers to the four tasks of new-project.sh.

It gets one task wrong at first, and two of its tasks edit the same line, so a run meets a failed check and a conflict.
Like any agent for `--command`, it reads the prompt from standard input, edits the files, and prints a report.
"""

import os
import re
import sys
import time
from pathlib import Path

# By task: a module, its code, and a call with the right result.
ANSWERS = {
    "1": (
        "split",
        'import re\n\n\ndef split(text):\n    return re.findall(r"\\w+", text.lower())\n',
        'split("To be."), ["to", "be"]',
    ),
    "2": (
        "count",
        "from collections import Counter\n\nfrom words.split import split\n\n\n"
        "def count(text):\n    return Counter(split(text))\n",
        'count("To be, or not to be")["be"], 2',
    ),
    "3": (
        "longest",
        "from words.split import split\n\n\ndef longest(text):\n    return max(split(text), key=len)\n",
        'longest("That is the question"), "question"',
    ),
    "4": (
        "describe",
        "import sys\n\nfrom words.count import count\nfrom words.longest import longest\n\n\n"
        'def describe(text):\n    return f"{len(count(text))} different words. The longest is {longest(text)}."\n\n\n'
        'if __name__ == "__main__":\n    print(describe(" ".join(sys.argv[1:])))\n',
        'describe("To be, or not to be"), "4 different words. The longest is not."',
    ),
}
TEST = """import unittest

from words.{name} import {name}


class Test(unittest.TestCase):
    def test_{name}(self):
        self.assertEqual({example})
"""


def write(path, text):
    print(f"Writing {path}", flush=True)
    time.sleep(0.4)  # so that there is something to watch
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)


def work(task, prompt):
    if task not in ANSWERS:
        return "QUESTION: I am a script, and know only tasks 1 to 4. Can a real agent take this one?"
    name, code, example = ANSWERS[task]
    module, readme = Path(f"words/{name}.py"), Path("README.md").read_text()
    is_written = Path(f"test_{name}.py").exists()
    if is_written and name in readme and "<<<<<<<" not in readme and "AssertionError" not in prompt:
        return f"NO CHANGE: an earlier attempt added {name}(), with a test."
    if not is_written:
        write(module, code.replace("max(", "min("))  # the mistake, in task 3
        write(f"test_{name}.py", TEST.format(name=name, example=example))
    elif "AssertionError" in prompt:  # the check's output has come back
        write(module, code)
    if "<<<<<<<" in readme:
        write("README.md", re.sub(r"(?m)^[<|=>]{7}.*\n", "", readme))
        return f"Added {name}(), and kept both sides of the conflict in README.md."
    if name not in readme:
        write("README.md", f"{readme}- `words.{name}`\n")
    return f"Added {name}(), with a test."


print("(scripted agent)", flush=True)
print(work(os.environ["APM_TASK_ID"], sys.stdin.read()))
