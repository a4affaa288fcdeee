"""Briefs as text: reading documents and answers, and writing briefs that read back the same."""

from apm_brief.domain.documents.answers import apply_answer
from apm_brief.domain.documents.corrections import UNREAD_CORRECTION, apply_correction
from apm_brief.domain.documents.reading import LARGEST_DOCUMENT, read_brief
from apm_brief.domain.documents.writing import FORMATS, write_brief

__all__ = [
    "FORMATS",
    "LARGEST_DOCUMENT",
    "UNREAD_CORRECTION",
    "apply_answer",
    "apply_correction",
    "read_brief",
    "write_brief",
]
