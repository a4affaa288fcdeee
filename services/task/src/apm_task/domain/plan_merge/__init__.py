"""A three-way merge of whole plans, as git needs when two branches both changed one."""

from apm_task.domain.plan_merge.conflicts import Conflict
from apm_task.domain.plan_merge.merge import MergedPlan, merge_plans
from apm_task.domain.plan_merge.sides import Version

__all__ = ["Conflict", "MergedPlan", "Version", "merge_plans"]
