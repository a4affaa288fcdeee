"""Arguments and paths, which reach Python as bytes in whatever encoding the locale names."""

import os
import re
import sys

from apm_errors import ApmError, Code

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def leave_ascii_locale() -> None:
    """Start again in UTF-8 mode. In ASCII, accents in arguments are lost and paths that have them can't be opened."""
    if sys.getfilesystemencoding() == "ascii" and os.name == "posix":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def check_decoded(text: str, remedy: str) -> None:
    if found := _UNDECODED_BYTE.search(text):
        near = _UNDECODED_BYTE.sub("?", text[max(found.start() - 40, 0) : found.end() + 20])
        raise ApmError(Code.INVALID_ARGUMENT, f'"{near}" is not in {sys.getfilesystemencoding().upper()}. {remedy}')
