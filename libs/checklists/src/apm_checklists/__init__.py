"""Markdown task lists: spec-kit's, Kiro's and OpenSpec's tasks.md, and plain checklists.

Planning and importing both read them here, so that they give the same tasks.
"""

import re
from textwrap import dedent

from apm_checklists.checklist import read_checklist
from apm_checklists.markdown_lines import lines_of, unwrapped
from apm_checklists.model import Listed, TaskList
from apm_checklists.spec_kit import read_spec_kit

__all__ = ["Listed", "TaskList", "read_task_list"]

_WRAPPED = re.compile(r"\s*(`{3,})(?:markdown|md)[ \t]*\r?\n(.*?)(?:\n\1`*)?", re.DOTALL)


def read_task_list(text: str) -> TaskList | None:
    """Give None for any other document."""
    if wrapped := _WRAPPED.fullmatch(text.rstrip()):  # a model's answer, saved with its fence
        text = wrapped[2]
    if not re.search(r"\[.?\]|T\d\d", text, re.IGNORECASE):  # parsing is slow
        return None
    lines = list(unwrapped(lines_of(dedent(re.sub("\r+\n|\r", "\n", text)))))
    return read_spec_kit(lines) or read_checklist(lines)
