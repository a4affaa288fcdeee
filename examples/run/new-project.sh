#!/bin/sh
# Makes a small git repository with four requirements, whose tasks scripted_agent.py can do.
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
cat >requirements.md <<'END'
# Words
## Features
- Split a text into words
- Count each word. Depends on Split a text into words.
- Find the longest word. Depends on Split a text into words.
- Add a command line. Depends on Count each word and Find the longest word.
END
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
