"""Importing, as one write."""

from collections.abc import Sequence

from apm_task.application.plans import Unit
from apm_task.domain.import_source import Source
from apm_task.domain.importing import Imported, import_sources


def import_into(unit: Unit, sources: Sequence[Source]) -> Imported:
    imported, unit.notices = import_sources(unit.plan, sources)
    return imported
