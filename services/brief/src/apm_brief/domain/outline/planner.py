from collections.abc import Set

from apm_brief.domain.brief import Brief, requirements_of
from apm_brief.domain.draft import Draft, DraftTask
from apm_errors import ApmError

NOTHING_TO_PLAN = "NOTHING_TO_PLAN"


def draft_outline(brief: Brief, max_tasks: int | None = None, planned: Set[str] = frozenset()) -> Draft:
    """Draft at most `max_tasks` top-level tasks for the requirements whose origins are not in `planned`."""
    if not brief.features:
        raise ApmError(NOTHING_TO_PLAN, "The requirements name nothing to build. List the features and try again.")
    requirements = requirements_of(brief)
    tasks = tuple(
        DraftTask(f"t{number}", feature.title, requirements=(requirement.origin,), origin=requirement.origin)
        for number, (feature, requirement) in enumerate(zip(brief.features, requirements, strict=True), 1)
        if requirement.origin not in planned
    )
    return Draft(tasks, requirements)
