"""Refuse changes to proto/ that would break a released client.

The base is the last release: the nearest tag in HEAD's past. Before the first, it is the newest commit of main that
HEAD has. Either is another commit than HEAD, unless proto/ has uncommitted changes.
"""

import io
import subprocess
import sys
import tarfile
import tempfile


def git(*arguments: str) -> bytes:
    """Give what git prints, which is nothing if it fails."""
    done = subprocess.run(["git", *arguments], capture_output=True)
    return b"" if done.returncode else done.stdout


def base_commit() -> str:
    head = git("rev-parse", "--verify", "HEAD").strip()
    newest = head if git("status", "--porcelain", "--", "proto") else git("rev-parse", "--verify", "HEAD^").strip()
    if newest and (release := git("describe", "--tags", "--abbrev=0", newest.decode()).strip()):
        return f"refs/tags/{release.decode()}"
    shared = git("merge-base", "HEAD", "origin/main").strip() or git("merge-base", "HEAD", "main").strip() or head
    return (newest if shared == head else shared).decode()


def main() -> int:
    base = base_commit()
    archive = base and git("archive", base, "buf.yaml", "proto")
    if not archive:
        print("No earlier commit has the protos, so there is nothing to break.")
        return 0
    with tempfile.TemporaryDirectory() as before, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(before, filter="data")
        return subprocess.run(["buf", "breaking", "--against", before]).returncode


if __name__ == "__main__":
    sys.exit(main())
