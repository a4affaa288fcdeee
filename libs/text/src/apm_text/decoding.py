"""Turning a file's bytes into text."""


def decode_text(data: bytes) -> str:
    """Read a file's bytes by their byte order mark, else as UTF-8, else as Windows-1252. Line ends are kept."""
    return text_and_encoding(data)[0]


def text_and_encoding(data: bytes) -> tuple[str, str]:
    from bs4.dammit import UnicodeDammit  # slow to import, and most calls read no document

    if not data:  # which the library would log as undecodable
        return "", "utf-8"
    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    return found.unicode_markup or "", found.original_encoding or "utf-8"
