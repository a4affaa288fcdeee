"""The planner that needs no model: it drafts tasks from a brief's own phases, features and lists."""

from apm_brief.domain.outline.notices import NOTHING_TO_PLAN, background_of, nothing_to_plan, shortcomings
from apm_brief.domain.outline.planner import Draft, draft_outline

__all__ = ["NOTHING_TO_PLAN", "Draft", "background_of", "draft_outline", "nothing_to_plan", "shortcomings"]
