"""Users' text: reading it however it was saved, and showing it without letting it become markup."""

from apm_text.decoding import decode_text, text_and_encoding
from apm_text.markdown import backticks_around, escape_block, escape_inline, quote_block, quote_id, quote_inline
from apm_text.paths import document_named, glob_stems, globs_overlap
from apm_text.plain import (
    counted,
    letters,
    shorten,
    shorten_line,
    split_list,
    storable,
    strip_controls,
    text_digest,
    timestamp,
    without_accents,
    without_colours,
)

__all__ = [
    "backticks_around",
    "counted",
    "decode_text",
    "document_named",
    "escape_block",
    "escape_inline",
    "glob_stems",
    "globs_overlap",
    "letters",
    "quote_block",
    "quote_id",
    "quote_inline",
    "shorten",
    "shorten_line",
    "split_list",
    "storable",
    "strip_controls",
    "text_and_encoding",
    "text_digest",
    "timestamp",
    "without_accents",
    "without_colours",
]
