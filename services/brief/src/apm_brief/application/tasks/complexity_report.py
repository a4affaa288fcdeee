"""The complexity report, in JSON and in Markdown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import starmap

import msgspec

from apm_brief.domain.plans.complexity import Assessment, recommended_subtasks
from apm_brief.domain.research import Research
from apm_text import escape_block, escape_inline, timestamp


class Row(msgspec.Struct, rename="camel", gc=False):
    """A task as both reports and the result have it."""

    task_id: str
    title: str
    complexity: int
    recommended_subtasks: int
    expansion_prompt: str
    expansion_command: str
    reasoning: str
    factors: Mapping[str, float]

    @classmethod
    def of(cls, found: Assessment) -> "Row":
        task, subtasks = found.task, recommended_subtasks(found.score)
        command = f"apm_task_modify --action=expand --id={task.id} --num={subtasks}"
        return cls(task.id, task.title, found.score, subtasks, found.guidance, command, found.reasoning, found.factors)


@dataclass(frozen=True)
class Report:
    rows: Sequence[Row]  # most complex first
    threshold: float
    generated: datetime
    generated_by: str
    research: Research | None = None

    @property
    def average(self) -> float:
        return round(sum(row.complexity for row in self.rows) / len(self.rows), 1) if self.rows else 0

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
            "tasks": self.rows,
            "metadata": metadata,
            **({"research": self.research} if self.research else {}),
        }
        return msgspec.json.format(msgspec.json.encode(report)) + b"\n"

    def to_markdown(self) -> bytes:
        headed = [(escape_inline(f"Task {row.task_id}: {row.title}"), row) for row in self.rows]
        urgent = [
            f"- {heading} (Complexity: {row.complexity}/10)"
            for heading, row in headed
            if row.complexity >= self.threshold
        ]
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

    def _section(self, heading: str, row: Row) -> str:
        urgent = row.complexity >= self.threshold
        mark = "🟢" if not urgent else "🔴" if row.complexity >= 8 else "🟡"
        lines = [
            f"### {mark} {heading}\n",
            f"- **Complexity Score:** {row.complexity}/10",
            f"- **Recommended Subtasks:** {row.recommended_subtasks}",
        ]
        if row.reasoning:
            lines.append(f"- **Why:** {escape_inline(row.reasoning)}")
        if urgent:
            lines += [
                "- **Action Required:** This task should be broken down into subtasks",
                f"- **Expansion Command:** `{' '.join(row.expansion_command.replace('`', '').split())}`",
                f"\n**Expansion Guidance:** {escape_inline(row.expansion_prompt)}",
            ]
        return "\n".join(lines)
