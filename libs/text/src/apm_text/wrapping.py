"""What comes around a file's JSON without being part of it."""

import re

_FENCED = r"(\s*+)`{3,}(?:jsonl?)?(\s*[\[{].*\n)`{3,}\s*+"


def unwrapped(text: str) -> str:
    """Take off the Ctrl-Z that some Windows tools end a file with, and the fence of JSON copied from a chat."""
    text = text.rstrip("\x1a")
    return found[1] + found[2] if (found := re.fullmatch(_FENCED, text, re.DOTALL | re.IGNORECASE)) else text
