"""What imports and merges need of a stored plan."""

from collections.abc import Sequence

from apm_errors import ApmError
from apm_task.application.plans import Plans, Unit
from apm_task.application.ports import PlanRef
from apm_task.domain.import_source import Source
from apm_task.domain.importing import Imported, import_sources


def import_into(unit: Unit, sources: Sequence[Source]) -> Imported:
    imported, unit.notices = import_sources(unit.plan, sources)
    return imported


def was_made_here(plans: Plans, ref: PlanRef, uid: str) -> bool:
    """Tell whether the plan's own history knows a task. In mid-merge the plan may be unreadable."""
    try:
        return plans.read(ref, lambda unit: bool(unit.stored.changes_to(uid)), missing_ok=True).value
    except ApmError:
        return False
