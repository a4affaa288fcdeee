"""Arguments and paths, which reach Python as bytes in whatever encoding the locale names."""

import re
import sys

from apm_errors import ApmError, Code

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def check_decoded(text: str, remedy: str) -> None:
    if found := _UNDECODED_BYTE.search(text):
        near = _UNDECODED_BYTE.sub("?", text[max(found.start() - 40, 0) : found.end() + 20])
        raise ApmError(Code.INVALID_ARGUMENT, f'"{near}" is not in {sys.getfilesystemencoding().upper()}. {remedy}')
