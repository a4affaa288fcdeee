"""Conducting the interview."""

import asyncio
import secrets
from dataclasses import dataclass, replace
from typing import NamedTuple

from apm_brief.application.briefs import amending
from apm_brief.application.planning import Job, Planning, prompt
from apm_brief.application.ports import Interviews
from apm_brief.domain.briefs import interview as rules
from apm_brief.domain.briefs.brief import Brief, Stage
from apm_brief.domain.briefs.identity import key_in
from apm_brief.domain.briefs.interview import Interview
from apm_brief.domain.briefs.records import brief_name
from apm_brief.domain.documents import apply_answer
from apm_brief.domain.plans.briefing import describe_brief
from apm_brief.domain.plans.plan import Plan, PlanKey, digest
from apm_errors import ApmError, Code, again, remedy
from apm_text import shorten


@dataclass(frozen=True, slots=True)
class Move:
    """What one call asks of an interview."""

    session_id: str = ""
    document_hash: str = ""  # empty if it brings no document
    stage: Stage | None = None
    response: str = ""
    export_format: str = ""
    max_tasks: int = 0
    generate: bool = False

    def settled(self, stage: Stage | None) -> "Move":
        """Take assent at the review for the order to generate. `stage` is that of the question last asked, if any."""
        stage = self.stage or stage or (Stage.REVIEW if self.document_hash else None)
        confirms = rules.is_confirmation(self.response) and (self.generate or stage == Stage.REVIEW)
        return replace(self, generate=True, response="") if confirms or rules.asks_to_generate(self.response) else self

    def identity(self, interview: Interview) -> str:
        """Give what repeats share: "yes" and `generate` are one request, and one answer to two questions is two."""
        responses = [answer.response for answer in interview.answers] + ([self.response] if self.response else [])
        return digest(
            interview.id,
            self.document_hash or interview.document_hash,
            interview.plan,
            interview.max_tasks,
            interview.export_format,
            len(responses),
            responses[-1:],
            "" if self.generate else (self.stage or interview.stage, interview.revision),
        )

    def less_what_was_taken(self, interview: Interview) -> "Move":
        """Drop the answer from a repeated order to generate, where it would now be read as a correction."""
        if not (self.generate and interview.answers and interview.stage == Stage.REVIEW):
            return self
        last = interview.answers[-1]
        is_repeat = (self.stage or last.stage, self.response) == (last.stage, last.response)
        return replace(self, response="") if is_repeat and self.document_hash in ("", interview.document_hash) else self


async def find(interviews: Interviews, key: PlanKey, session_id: str) -> Interview:
    interview = await interviews.get(key, session_id)
    if interview is None:
        message = f"This project has no interview {shorten(session_id, 100)!r}."
        raise ApmError(
            Code.INTERVIEW_NOT_FOUND, message, again("start one", sessionId=None), nextAction="start_new_interview"
        )
    return interview


async def locate(interviews: Interviews, key: PlanKey, move: Move) -> tuple[Interview, Move]:
    """Give the move's interview with its settings taken in, and the move settled. No document need be read."""
    if move.session_id:
        interview = await find(interviews, key, move.session_id)
        move = move.settled(interview.stage).less_what_was_taken(interview)
    else:
        move = move.settled(None)
        interview = await _new(interviews, key, move)
    return replace(
        interview,
        max_tasks=move.max_tasks or interview.max_tasks,
        export_format=move.export_format or interview.export_format,
        plan=key.plan or interview.plan,
    ), move


async def _new(interviews: Interviews, key: PlanKey, move: Move) -> Interview:
    if move.generate and not move.response:
        # Planning one document again and again makes one session.
        same = f"session-{digest(move.document_hash, key.plan, move.max_tasks)[:12]}"
        stored = await interviews.get(key, same)
        if stored is None or (stored.document_hash == move.document_hash and not stored.answers):
            return stored or Interview(same, Brief())
    return Interview(f"session-{secrets.token_hex(6)}", Brief())


class Turn(NamedTuple):
    interview: Interview
    brief_name: str  # for its export, which must not take the place of another document's


def turn(work: Planning, interview: Interview, move: Move) -> Job[Turn]:
    async def job() -> Turn:
        work.usage.planner = "outline"  # until a model is asked
        moved = await _answered(work, interview, move.response)
        # The first question is ready at once, and asking again without an answer costs nothing.
        if work.advisers.model and moved.revision and not moved.question and moved.stage != Stage.REVIEW:
            await work.run.report(30, "Thinking of the next question")
            question = await _tailored_question(work, moved)
        else:
            question = moved.question if moved.stage != Stage.REVIEW else ""
        moved = replace(moved, question=question or await asyncio.to_thread(rules.fixed_question, moved))
        if rules.CUT_SHORT in moved.question and not moved.export_format:
            export = remedy("interview", "save all of it", sessionId=moved.id, exportFormat="markdown")
            work.usage.warn("REPLY_SHORTENED", "The review shows only the start of the brief.", export)
        plan = Plan()
        if moved.export_format:
            plan = await work.plans.read(work.key._replace(plan=moved.plan), missing_ok=True)
        name = await asyncio.to_thread(lambda: brief_name(plan, key_in(plan, moved.brief, revising=False)))
        return Turn(await _store(work, moved), name)

    return job


async def conclude(work: Planning, interview: Interview, move: Move) -> Interview:
    """Take in an answer that came with the order to generate, and leave the interview at its review."""
    interview = replace(await _answered(work, interview, move.response), stage=Stage.REVIEW)
    question = await asyncio.to_thread(rules.fixed_question, interview)
    return await _store(work, replace(interview, question=question))


async def _store(work: Planning, interview: Interview) -> Interview:
    stored = await work.interviews.get(work.key, interview.id)
    if stored and replace(stored, revision=interview.revision) == interview:
        return stored
    return await work.interviews.save(work.key, interview)


async def _answered(work: Planning, interview: Interview, response: str) -> Interview:
    brief = interview.brief
    if not response:
        return interview
    if interview.stage != Stage.REVIEW:
        if not rules.is_skip(response):
            brief = await asyncio.to_thread(apply_answer, brief, interview.stage, response)
    elif rules.is_bare_refusal(response) or rules.is_skip(response):
        work.usage.warn("BRIEF_UNCHANGED", 'Say what to change in the brief, or answer "yes".')
        return interview
    elif not work.advisers.model:
        brief = amending.for_later(interview, response, work)
    else:
        brief = await amending.by_model(brief, response, work)
        if brief == interview.brief:
            message = "That changed nothing in the brief. Reword it."
            work.usage.warn("BRIEF_UNCHANGED", message, amending.ANSWER_AGAIN)
    return replace(interview.answered(response, brief), question="")


async def _tailored_question(work: Planning, interview: Interview) -> str:
    from apm_brief.application.answers import Question

    said = "\n\n".join(f"{answer.stage}: {shorten(answer.response, 4000)}" for answer in interview.answers[-12:])
    brief = await asyncio.to_thread(describe_brief, interview.brief)
    material = work.material(brief=brief, answers=said)
    instructions = prompt(
        "interview", stage=interview.stage, usual=rules.fixed_question(replace(interview, brief=Brief()))
    )
    answer = await work.ask(f"question-{digest(material)}", instructions, material, Question)
    return rules.with_known_answer(answer.question, interview)
