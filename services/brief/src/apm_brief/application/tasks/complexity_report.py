"""The complexity report, in JSON and in Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import starmap
from typing import Any

import msgspec

from apm_brief.domain.plans.complexity import Assessment
from apm_brief.domain.research import Research
from apm_text import escape_block, escape_inline, timestamp


def _command(row: Assessment) -> str:
    return f"apm_task_modify --action=expand --id={row.task.id} --num={row.subtasks}"


@dataclass(frozen=True)
class Report:
    rows: Sequence[Assessment]  # most complex first
    threshold: float
    generated: datetime
    generated_by: str
    research: Research | None = None

    @property
    def average(self) -> float:
        return round(sum(row.score for row in self.rows) / len(self.rows), 1) if self.rows else 0

    @cached_property
    def json_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "taskId": row.task.id,
                "title": row.task.title,
                "complexity": row.score,
                "recommendedSubtasks": row.subtasks,
                "expansionPrompt": row.guidance,
                "expansionCommand": _command(row),
                "reasoning": row.reasoning,
                "factors": row.factors,
            }
            for row in self.rows
        ]

    def to_json(self) -> bytes:
        metadata = {
            "generated": timestamp(self.generated),
            "threshold": int(self.threshold) if self.threshold % 1 == 0 else self.threshold,
            "totalTasks": len(self.rows),
            "averageComplexity": self.average,
            "generatedBy": self.generated_by,
            "version": 1,
        }
        report = {
            "tasks": self.json_rows,
            "metadata": metadata,
            **({"research": self.research} if self.research else {}),
        }
        return msgspec.json.format(msgspec.json.encode(report)) + b"\n"

    def to_markdown(self) -> bytes:
        headed = [(escape_inline(f"Task {row.task.id}: {row.task.title}"), row) for row in self.rows]
        urgent = [f"- {heading} (Complexity: {row.score}/10)" for heading, row in headed if row.score >= self.threshold]
        parts = [
            "# Task Complexity Analysis Report",
            "## Report Summary",
            f"- **Generated:** {timestamp(self.generated)}, by {self.generated_by}\n"
            f"- **Complexity Threshold:** {self.threshold:g}\n"
            f"- **Total Tasks Analyzed:** {len(self.rows)}\n"
            f"- **Average Complexity:** {self.average:.1f}",
            "## Task Analysis",
            *starmap(self._section, headed),
            "## Recommendations",
            "Break these tasks down first:\n\n" + "\n".join(urgent) if urgent else "No task needs breaking down.",
        ]
        if self.research:
            parts += ["## Research", escape_block(self.research.as_text())]
        return b"\n\n".join(map(str.encode, parts)) + b"\n"

    def _section(self, heading: str, row: Assessment) -> str:
        urgent = row.score >= self.threshold
        mark = "🟢" if not urgent else "🔴" if row.score >= 8 else "🟡"
        lines = [
            f"### {mark} {heading}\n",
            f"- **Complexity Score:** {row.score}/10",
            f"- **Recommended Subtasks:** {row.subtasks}",
        ]
        if row.reasoning:
            lines.append(f"- **Why:** {escape_inline(row.reasoning)}")
        if urgent:
            lines += [
                "- **Action Required:** This task should be broken down into subtasks",
                f"- **Expansion Command:** `{' '.join(_command(row).replace('`', '').split())}`",
                f"\n**Expansion Guidance:** {escape_inline(row.guidance)}",
            ]
        return "\n".join(lines)
