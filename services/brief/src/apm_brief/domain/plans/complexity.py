"""How complex a task is, by five factors, and the report that says so."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec

from apm_brief.domain.plans.plan import Task
from apm_brief.domain.research import Research
from apm_text import escape_block, escape_inline, timestamp

DEFAULT_THRESHOLD = 5
DEFAULT_SUBTASKS = 3

_TERMS = re.compile(
    r"\b(algorithm|api|architecture|async|auth[a-z]*|backend|cach(?:e|ing)|cli|cluster|compiler|concurren[a-z]+|"
    r"container|crypto[a-z]*|database|deploy[a-z]*|distributed|docker|encrypt[a-z]*|endpoint|framework|frontend|"
    r"graphql|grpc|index|infrastructure|integrat[a-z]+|jwt|kubernetes|latency|microservice|middleware|migrat[a-z]+|"
    r"oauth2?|optimi[sz][a-z]+|parser|payment|performance|permission|pipeline|protocol|queue|real-?time|refactor[a-z]*|"
    r"replica[a-z]*|scal(?:ability|able|ing)|schema|security|sql|stream[a-z]*|sync[a-z]*|transaction|webhook|websocket)"
    r"s?\b"
)


@dataclass(frozen=True, slots=True)
class Assessment:
    task: Task
    score: int
    factors: Mapping[str, float]
    guidance: str
    reasoning: str

    @property
    def subtasks(self) -> int:
        return recommended_subtasks(self.score)

    @property
    def command(self) -> str:
        return f"apm_task_modify --action=expand --id={self.task.id} --num={self.subtasks}"


def factors_of(task: Task) -> dict[str, float]:
    """Give the five factors, each from 0 to 0.2."""
    terms = set(_TERMS.findall(f"{task.title}\n{task.description}\n{task.details}".lower()))
    shares = {
        "descriptionLength": len(task.description) / 300,
        "detailsLength": len(task.details) / 1000,
        "dependencies": len(task.dependencies) / 5,
        "priority": {"high": 1, "low": 0}.get(task.priority, 0.5),
        "technicalTerms": len(terms) / 5,
    }
    return {name: round(0.2 * min(share, 1), 3) for name, share in shares.items()}


def assess(task: Task) -> Assessment:
    """Score a task by the five factors alone."""
    factors = factors_of(task)
    score = round(1 + 9 * sum(factors.values()))
    guidance = (
        f'Break "{task.title}" into subtasks, in the order they should be built, '
        "each with a result that can be checked on its own."
    )
    return Assessment(task, score, factors, guidance, "")


def recommended_subtasks(score: int) -> int:
    return max(2, math.ceil(score * 0.75)) if score else DEFAULT_SUBTASKS


@dataclass(frozen=True, slots=True)
class Report:
    rows: Sequence[Assessment]  # most complex first
    threshold: float
    generated: datetime
    generated_by: str
    research: Research | None = None

    @property
    def average(self) -> float:
        return round(sum(row.score for row in self.rows) / len(self.rows), 1) if self.rows else 0

    def to_json(self) -> str:
        rows = [
            {
                "taskId": row.task.id,
                "title": row.task.title,
                "complexity": row.score,
                "recommendedSubtasks": row.subtasks,
                "expansionPrompt": row.guidance,
                "expansionCommand": row.command,
                "reasoning": row.reasoning,
                "factors": row.factors,
            }
            for row in self.rows
        ]
        metadata = {
            "generated": timestamp(self.generated),
            "threshold": int(self.threshold) if self.threshold % 1 == 0 else self.threshold,
            "totalTasks": len(self.rows),
            "averageComplexity": self.average,
            "generatedBy": self.generated_by,
            "version": 1,
        }
        report = {"tasks": rows, "metadata": metadata, **({"research": self.research} if self.research else {})}
        return msgspec.json.format(msgspec.json.encode(report)).decode() + "\n"

    def to_markdown(self) -> str:
        urgent = [
            f"- {_heading(row.task)} (Complexity: {row.score}/10)" for row in self.rows if row.score >= self.threshold
        ]
        parts = [
            "# Task Complexity Analysis Report",
            "## Report Summary",
            f"- **Generated:** {timestamp(self.generated)}, by {self.generated_by}\n"
            f"- **Complexity Threshold:** {self.threshold:g}\n"
            f"- **Total Tasks Analyzed:** {len(self.rows)}\n"
            f"- **Average Complexity:** {self.average:.1f}",
            "## Task Analysis",
            *map(self._section, self.rows),
            "## Recommendations",
            "Break these tasks down first:\n\n" + "\n".join(urgent) if urgent else "No task needs breaking down.",
        ]
        if self.research:
            parts += ["## Research", escape_block(self.research.as_text())]
        return "\n\n".join(parts) + "\n"

    def _section(self, row: Assessment) -> str:
        urgent = row.score >= self.threshold
        mark = "🟢" if not urgent else "🔴" if row.score >= 8 else "🟡"
        lines = [
            f"### {mark} {_heading(row.task)}\n",
            f"- **Complexity Score:** {row.score}/10",
            f"- **Recommended Subtasks:** {row.subtasks}",
        ]
        if row.reasoning:
            lines.append(f"- **Why:** {escape_inline(row.reasoning)}")
        if urgent:
            lines += [
                "- **Action Required:** This task should be broken down into subtasks",
                f"- **Expansion Command:** `{' '.join(row.command.replace('`', '').split())}`",
                f"\n**Expansion Guidance:** {escape_inline(row.guidance)}",
            ]
        return "\n".join(lines)


def _heading(task: Task) -> str:
    return escape_inline(f"Task {task.id}: {task.title}")
