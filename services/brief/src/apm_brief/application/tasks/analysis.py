"""Scoring the tasks that could still be split."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from apm_brief.application.models.consultation import Consultation, Job, in_batches, prompt
from apm_brief.application.ports import Advisers, Plans, Usage, Writing
from apm_brief.application.proposals.writing import PLAN_REPAIRED
from apm_brief.application.tasks.complexity_report import Report
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.briefing import Surroundings
from apm_brief.domain.plans.complexity import Assessment, assess
from apm_brief.domain.plans.plan import Plan, PlanKey, digest
from apm_brief.domain.proposals.batch import Batch, Update
from apm_brief.domain.research import Research
from apm_errors import YOURS, ApmError, Code, listing, remedy
from apm_operations import Run
from apm_text import counted

TASKS_PER_BATCH = 15


@dataclass(frozen=True, slots=True)
class AnalysisRequest:
    threshold: float
    model: str
    research: bool
    surroundings: Surroundings


@dataclass(frozen=True, slots=True)
class Analysis:
    report: Report
    usage: Usage


class Analyst:
    def __init__(self, plans: Plans, advisers: Advisers) -> None:
        self._plans = plans
        self._advisers = advisers

    async def prepare(self, key: PlanKey, request: AnalysisRequest) -> Job[Analysis]:
        if request.research:
            self._advisers.require_researcher()
        plan = await self._plans.read(key)
        if not plan.tasks:
            raise ApmError(Code.PLAN_EMPTY, "The plan has no tasks.", remedy("plan", "make some", input=YOURS))
        tasks = [task for task in plan.tasks if not task.is_closed and not task.subtasks]

        async def job(run: Run) -> Analysis:
            usage = self._advisers.usage("outline", request.model)
            usage.saw(plan)
            consultation, research = Consultation(self._advisers, run, usage), None
            if request.research and tasks:
                await run.report(2, "Researching")
                question = briefing.sections(tasks=briefing.describe_all(tasks, 12_000), request=prompt("pitfalls"))
                research = await consultation.research(digest(question), question)
            rows = await asyncio.to_thread(list, map(assess, tasks))
            if self._advisers.model:
                rows = await _scored(rows, request.surroundings, research, consultation, run)
            elif request.model:
                usage.warn("MODEL_IGNORED", "With no model key, scores come from the five factors alone.")
            await self._store_scores(key, rows)
            rows.sort(key=lambda row: -row.score)
            return Analysis(Report(rows, request.threshold, datetime.now(UTC), usage.planner, research), usage)

        return job

    async def _store_scores(self, key: PlanKey, rows: Sequence[Assessment]) -> None:
        """Keep each score on its task, for `expand` and schedules to use, unless the task has changed since."""
        news = [row for row in rows if row.score != row.task.complexity]
        if news and (updates := await asyncio.to_thread(_updates, news, await self._plans.read(key))):
            await self._plans.apply(key, Batch(updates), Writing("complexity"))


def _updates(rows: Sequence[Assessment], plan: Plan) -> list[Update]:
    unchanged = {task.fingerprint for task in plan.tasks}
    return [Update(row.task.uid, {"complexity": row.score}) for row in rows if row.task.fingerprint in unchanged]


async def _scored(
    rows: Sequence[Assessment], surroundings: Surroundings, research: Research | None, talk: Consultation, run: Run
) -> list[Assessment]:
    from apm_brief.application.models.answers import Score, Scores

    scores: dict[str, Score] = {}

    async def score(batch: Sequence[Assessment]) -> None:
        described = [f"{briefing.describe(row.task, 5000)}\nBy the five factors: {row.score}" for row in batch]
        material = briefing.sections(
            brief=surroundings.brief,
            repository=surroundings.repository,
            research=research.as_text() if research else "",
            tasks="\n\n".join(described),
        )
        answer = await talk.ask(f"scores-{digest(*described)}", prompt("complexity"), material, Scores)
        asked = {row.task.id for row in batch}
        scores.update({found.task_id: found for found in answer.scores if found.task_id in asked})
        await run.report(5 + 90 * len(scores) / len(rows), f"Scored {len(scores)} of {counted(len(rows), 'task')}")

    await run.report(5, f"Scoring {counted(len(rows), 'task')}")
    await talk.each(in_batches(rows, TASKS_PER_BATCH), score)
    if missed := [row.task.id for row in rows if row.task.id not in scores]:
        talk.usage.warn(PLAN_REPAIRED, f"The model gave no score for {listing(missed)}; the five factors gave theirs.")
    if wild := [name for name, found in scores.items() if not 1 <= found.complexity <= 10]:
        talk.usage.warn(PLAN_REPAIRED, f"The model's scores for {listing(wild)} were brought within 1 to 10.")

    def judged(row: Assessment, found: Score) -> Assessment:
        score = min(max(found.complexity, 1), 10)
        return replace(row, score=score, guidance=found.expansion_prompt or row.guidance, reasoning=found.reasoning)

    return [judged(row, scores[row.task.id]) if row.task.id in scores else row for row in rows]
