def decode_text(data: bytes) -> str:
    """Read a file's bytes by their byte order mark, else as UTF-8, else as Windows-1252. Line ends are kept."""
    from bs4.dammit import UnicodeDammit  # slow to import, and most calls read no document

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
