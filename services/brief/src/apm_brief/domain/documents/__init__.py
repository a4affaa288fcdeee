"""Briefs as text: reading documents and answers, and writing briefs that read back the same."""

from apm_brief.domain.documents.interview_answers import apply_answer
from apm_brief.domain.documents.reading import LARGEST_DOCUMENT, read_brief
from apm_brief.domain.documents.writing import FORMATS, write_brief

__all__ = ["FORMATS", "LARGEST_DOCUMENT", "apply_answer", "read_brief", "write_brief"]
