#!/bin/sh
# Makes a small git repository with a plan of four tasks, for scripted_agent.py to work through.
set -eu

folder=${1:?Name a folder to make, such as /tmp/words}
if [ -e "$folder" ]; then
    echo "$folder exists already. Name another folder, or remove that one." >&2
    exit 2
fi
mkdir -p "$folder"
cp "$(dirname "$0")/scripted_agent.py" "$folder"
cd "$folder"

echo __pycache__/ >.gitignore
printf '# Words\n\n' >README.md
cat >test_readme.py <<'END'
import unittest
from pathlib import Path


class Test(unittest.TestCase):
    def test_it_lists_every_module(self):
        for module in Path("words").glob("*.py"):
            self.assertIn(module.stem, Path("README.md").read_text())
END

git init -q -b main
git config user.name "Scripted agent"
git config user.email scripted@example.com
git config commit.gpgSign false
git add .
git commit -q -m "Start the project"

agentpm add -C . "Split a text into words"
agentpm add -C . "Count each word" --after 1
agentpm add -C . "Find the longest word" --after 1
agentpm add -C . "Add a command line" --after 2,3
