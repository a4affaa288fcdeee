"""The folder that `bd backup` writes: a file for each table of the database, so an issue's row has no edges."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from apm_errors import ApmError, Code, Notice
from apm_task.adapters.importers.foreign import File
from apm_task.adapters.plan_format.values import id_of, object_of

TABLES = {"dependencies.jsonl": "dependencies", "labels.jsonl": "labels", "comments.jsonl": "comments"}


def joined(issues: Sequence[object], tables: Mapping[str, Iterable[object]]) -> list[object]:
    """Give the issues as an export has them. `tables` has the rows of each by its key in an issue."""
    lists: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for key, rows in tables.items():
        for row in (object_of(each, f"each of the {key}") for each in rows):
            lists[id_of(row.get("issue_id"))][key].append(row.get("label") if key == "labels" else row)
    filled = ({k: v for k, v in object_of(each, "an issue").items() if v not in (None, "")} for each in issues)
    return [each | lists.get(id_of(each.get("id")), {}) for each in filled]


def missing_tables(issues: Sequence[object], file: File, present: Iterable[str]) -> list[Notice]:
    """Refuse a backup's issues that came without their edges, and warn of any that came without their labels."""
    records = [each for each in issues if isinstance(each, dict)]
    # An export leaves out what is unset, and a table's row has every column.
    is_table = bool(records) and all("defer_until" in each and "is_template" in each for each in records)
    absent = [f"{key}.jsonl" for key in ("dependencies", "labels") if key not in present]
    may_be_table = is_table or PurePosixPath(file.name).parent.name == "backup"
    if not may_be_table or not absent or any("dependencies" in each or "labels" in each for each in records):
        return []
    problem = f"{file.label} is one table of a Beads backup, and came without {' and '.join(absent)}."
    advice = "Import the whole backup folder, or the output of `bd export`."
    if is_table and "dependencies" not in present:
        raise ApmError(Code.PLAN_UNREADABLE, f"{problem} Its blocked issues would be offered as work. {advice}")
    return [Notice("DEPENDENCIES_SKIPPED", f"{problem} What that holds is missing. {advice}")]
