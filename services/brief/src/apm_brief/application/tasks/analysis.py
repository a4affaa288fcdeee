"""Scoring the tasks that could still be split."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from apm_brief.application.planning import Job, Planning, in_batches, prompt
from apm_brief.application.proposals.writing import PLAN_REPAIRED
from apm_brief.application.tasks.complexity_report import Report, Row
from apm_brief.domain.plans import briefing
from apm_brief.domain.plans.complexity import Assessment, assess
from apm_brief.domain.plans.plan import Plan, digest
from apm_brief.domain.proposals.batch import Batch, Update
from apm_brief.domain.research import Research
from apm_errors import YOURS, ApmError, Code, listing, remedy
from apm_text import counted

TASKS_PER_BATCH = 15


async def analyse(work: Planning, threshold: float, model: str, researching: bool) -> Job[Report]:
    if researching:
        work.require_researcher()
    plan = await work.read_open()
    if not (plan.tasks or plan.unread):
        raise ApmError(Code.PLAN_EMPTY, "The plan has no tasks.", remedy("plan", "make some", input=YOURS))
    tasks = [task for task in plan.tasks if not task.subtasks]

    async def job() -> Report:
        research = None
        if researching and tasks:
            await work.run.report(2, "Researching")
            question = briefing.sections(tasks=briefing.describe_all(tasks, 12_000), request=prompt("pitfalls"))
            research = await work.research(digest(question), question)
        rows = await asyncio.to_thread(list, map(assess, tasks))
        if work.advisers.model:
            work.usage.model = model
            rows = await _scored(work, plan, rows, research)
        elif model:
            work.usage.warn("MODEL_IGNORED", "With no model, scores come from the five factors alone.")
        news = [row for row in rows if row.score != row.task.complexity]
        if news and not await work.plans.is_current(work.key, plan):
            news = await asyncio.to_thread(_unchanged, news, await work.read())
        if news:  # each is kept on its task, for `expand` and schedules to use
            updates = [Update(row.task.uid, {"complexity": row.score}) for row in news]
            await work.plans.apply(work.key, Batch(updates, wants_outcomes=False), work.writing)
        rows.sort(key=lambda row: -row.score)
        listed = await asyncio.to_thread(list, map(Row.of, rows))
        return Report(listed, threshold, datetime.now(UTC), work.usage.planner, research)

    return job


def _unchanged(rows: Sequence[Assessment], plan: Plan) -> list[Assessment]:
    unchanged = {task.fingerprint for task in plan.tasks}
    return [row for row in rows if row.task.fingerprint in unchanged]


async def _scored(
    work: Planning, plan: Plan, rows: Sequence[Assessment], research: Research | None
) -> list[Assessment]:
    from apm_brief.application.answers import Score, Scores

    scores: dict[str, Score] = {}

    async def score(batch: Sequence[Assessment]) -> None:
        described = [f"{briefing.describe(row.task, 5000)}\nBy the five factors: {row.score}" for row in batch]
        brief = briefing.brief_for(plan, (row.task for row in batch), work.surroundings.brief)
        material = work.material(research, brief=brief, tasks="\n\n".join(described))
        answer = await work.ask(f"scores-{digest(*described)}", prompt("complexity"), material, Scores)
        asked = {row.task.id for row in batch}
        scores.update({found.task_id: found for found in answer.scores if found.task_id in asked})
        await work.run.report(5 + 90 * len(scores) / len(rows), f"Scored {len(scores)} of {counted(len(rows), 'task')}")

    await work.run.report(5, f"Scoring {counted(len(rows), 'task')}")
    await work.each(in_batches(rows, TASKS_PER_BATCH), score)
    if missed := [row.task.id for row in rows if row.task.id not in scores]:
        work.usage.warn(PLAN_REPAIRED, f"The model gave no score for {listing(missed)}; the five factors gave theirs.")
    if wild := [name for name, found in scores.items() if not 1 <= found.complexity <= 10]:
        work.usage.warn(PLAN_REPAIRED, f"The model's scores for {listing(wild)} were brought within 1 to 10.")

    def judged(row: Assessment, found: Score) -> Assessment:
        score = min(max(found.complexity, 1), 10)
        return replace(row, score=score, guidance=found.expansion_prompt or row.guidance, reasoning=found.reasoning)

    return [judged(row, scores[row.task.id]) if row.task.id in scores else row for row in rows]
