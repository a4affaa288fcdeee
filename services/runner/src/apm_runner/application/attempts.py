"""One attempt at a claimed task: its worktree, its agent, the verdict on what that left, and the report to the plan."""

from typing import cast

from apm_errors import ApmError, listing
from apm_runner.application.agents import Client
from apm_runner.application.context import Context, Halt, HaltedError
from apm_runner.application.holding import GONE, LOST, Holding
from apm_runner.application.landing import LandingQueue, failure_text
from apm_runner.application.ports import NEEDS_A_PERSON, Completion, Opened, Saved
from apm_runner.application.sessions import Ending, Session
from apm_runner.application.settling import after_losing, settle
from apm_runner.domain.prompts import review_prompt, work_prompt
from apm_runner.domain.reports import end_of, question_in, verdict_in, why_no_change, without_verdict
from apm_runner.domain.tasks import Claim
from apm_runner.domain.work import Stage, Work, digest
from apm_text import counted, shorten

STOPPED_BY_A_PERSON = "A person stopped its agent."
_LONGEST_REPORT = 4000


class _SetbackError(Exception):
    """The attempt ends short of a completion. The kind is that of its event, or "question"."""

    def __init__(self, kind: str, text: str) -> None:
        self.kind, self.text = kind, text


class TaskAttempt:
    """The caller holds the task's lock."""

    def __init__(self, context: Context, queue: LandingQueue, claim: Claim, work: Work, client: Client) -> None:
        self._context, self._queue, self._work, self._client = context, queue, work, client
        self._project, self._journal, self._options = context.project, context.journal, context.project.options
        self._halt = Halt()
        self._holding = Holding(context.project.plan, claim, self._halt)
        self._needs_agent = not work.has_report_for(claim.packet)
        number = work.starts + self._needs_agent
        text = f"Attempt {number}, with {client.name}." if self._needs_agent else "Going on with its finished work."
        self._attempt = self._journal.begin(work, number, claim.agent, client.name, "setup", text)

    async def run(self) -> None:
        context, work = self._context, self._work
        context.halts[self._attempt.index] = self._halt
        try:
            try:
                await self._work_under_claim()
            except ApmError as error:
                if error.code not in GONE:
                    raise
                self._journal.end(self._attempt, *await after_losing(context, work))
            await settle(context, self._queue, work, self._attempt)
        except HaltedError:
            self._journal.end(self._attempt, "stopped", "The run is stopping. The next one lands this work.")
        except Exception as error:
            self._journal.end(self._attempt, "stopped", str(error))
            raise
        finally:
            del context.halts[self._attempt.index]

    async def _work_under_claim(self) -> None:
        try:
            with self._holding.kept():
                await self._begin()
                await self._hand_in(*await self._make())
        except HaltedError:
            reason = self._halt.reason or self._context.halt.reason
            kind = "parked" if reason == STOPPED_BY_A_PERSON else "stopped"
            await self._give_back(kind, reason if reason in (STOPPED_BY_A_PERSON, LOST) else "The run is stopping.")
        except _SetbackError as setback:
            await self._give_back(setback.kind, setback.text)
        except ApmError as error:
            if error.code != NEEDS_A_PERSON:
                raise
            await self._give_back("parked", error.message)

    async def _begin(self) -> None:
        work, claim = self._work, self._holding.claim
        if self._needs_agent:
            work.report = ""
            if work.stage is Stage.HANDED_IN and claim.task.completions > work.completions:  # a person reopened it
                work.must_change, work.feedback, work.doubt = True, "", ""
        work.stage, work.agent, work.claim_id = Stage.WORKING, claim.agent, claim.id
        work.completions = claim.task.completions
        await self._project.store.save(work)
        if reason := work.why_to_give_up(self._options.attempts):
            raise _SetbackError("parked", f"{reason} {work.feedback}")
        self._context.halt.check()
        await self._queue.check_first(work.target)

    async def _make(self) -> tuple[Saved, str]:
        """Give the finished work, and how it passed the check."""
        work = self._work
        opened = await self._project.worktrees.open(work, catch_up=self._needs_agent)
        if not opened.conflicts:  # otherwise the branch has its new base only once they are settled
            work.base = opened.base
        if not (self._needs_agent or opened.has_work or why_no_change(work.report)):
            work.send_back(f"The work that was reported is no longer on {work.branch}.")
            raise _SetbackError("returned", work.feedback)
        await self._set_up(opened)
        saved = await self._run_agent(opened) if self._needs_agent else Saved(opened.commit, opened.has_work, False)
        passed = await self._check(opened, saved.commit)
        if reviewer := self._project.reviewer:
            await self._review(opened, reviewer)
        return saved, passed

    async def _set_up(self, opened: Opened) -> None:
        if not self._options.setup:
            return
        self._journal.enter(self._attempt, "setup", "Setting up")
        running = self._project.programs.run_shell(self._options.setup, opened.folder, self._options.timeout_seconds)
        result = await self._halt.unless(running)
        self._journal.log(self._attempt, result.output)
        if result.exit_code == 0:
            return
        failure = failure_text("The set-up", result)
        if not opened.has_work:
            self._context.fail(f"{self._work.target} fails with no task's work on it, so mend that first. {failure}")
            raise HaltedError
        self._work.feedback = f"{self._work.feedback}\n\n{failure}".strip()  # the branch may be the cause

    async def _run_agent(self, opened: Opened) -> Saved:
        work, project = self._work, self._project
        self._halt.check()
        await self._holding.renew()
        self._holding.unheard.clear()  # the packet has them
        prompt = work_prompt(
            self._holding.claim,
            work,
            self._options.check,
            opened.conflicts,
            project.plan_file,
            has_work=opened.has_work,
        )
        work.starts, work.is_touched = work.starts + 1, False
        await project.store.save(work)
        self._journal.enter(self._attempt, "agent", f"Starting {self._client.name}")
        session = Session(self._context, work, self._attempt, self._halt, self._client)
        ending = await session.run(opened, prompt, "work")
        report = shorten(ending.outcome.report.strip(), _LONGEST_REPORT)
        saved = await project.worktrees.save(work, report)
        assert saved  # it was handed over
        if saved.is_touched:
            work.touch()
            await project.store.save(work)
        if reason := session.turned_away(ending):
            raise _SetbackError("stopped", reason)
        if ending.exit_code is None:
            self._halt.check()
        await self._holding.renew()
        self._judge(ending, saved, report)
        work.report, work.answers = report or "The agent left no report.", digest(self._holding.claim.packet)
        await project.store.save(work)
        return saved

    def _judge(self, ending: Ending, saved: Saved, report: str) -> None:
        said = f" It said:\n{end_of(report, 1000)}" if report else ""
        if question := question_in(report):
            raise _SetbackError("question", question)
        if ending.timed_out:
            raise self._failed(f"The agent ran out of time after {self._options.timeout_seconds:g} s.")
        if ending.outcome.error or ending.exit_code is None or ending.exit_code < 0:
            raise self._failed(f"The agent was cut short. {ending.outcome.error}".strip())
        if saved.unresolved:
            raise self._failed(f"The agent left the conflict in {listing(saved.unresolved, 10)} unsettled.{said}")
        if not self._work.is_accounted_for(report, has_work=saved.has_work):
            code = f", and exited with {ending.exit_code}" if ending.exit_code else ""
            earlier = self._work.feedback.rpartition("Before that: ")[2] if saved.has_work else ""
            unsaid = ' No "NO CHANGE:" line said that the earlier work is finished.' if saved.has_work else ""
            text = f"The agent changed nothing{code}.{unsaid}{said}"
            raise self._failed(text + (earlier and f"\nBefore that: {earlier}"))
        self._require_all_heard()

    def _require_all_heard(self) -> None:
        if unheard := self._holding.unheard:
            text = "\n\n".join(["The task changed while its agent worked.", *unheard])
            self._work.send_back(text)
            raise _SetbackError("returned", text)

    def _failed(self, text: str, *, must_change: bool = False) -> _SetbackError:
        self._work.fail(text, must_change=must_change)
        return _SetbackError("failed", text)

    async def _check(self, opened: Opened, commit: str) -> str:
        if not (check := self._options.check):
            return ""
        self._journal.enter(self._attempt, "check", "Checking")
        running = self._project.programs.run_shell(check, opened.folder, self._project.check_seconds)
        result = await self._halt.unless(running)
        self._journal.log(self._attempt, result.output)
        if result.exit_code != 0:
            self._work.report = ""  # if the target is to blame, an agent starts on it once that is mended
            await self._queue.check_target(self._work.target)
            raise self._failed(failure_text("The check", result), must_change=True)
        return f"{shorten(check, 500)}, in {result.seconds:.1f} s, on {commit[:10]}"

    async def _review(self, opened: Opened, reviewer: Client) -> None:
        work = self._work
        if self._context.budget.share_of(work.agent) == 0:
            raise _SetbackError("stopped", "Its share of the budget has no room for the review.")
        self._journal.enter(self._attempt, "review", f"Starting {reviewer.name} to review it")
        prompt = review_prompt(self._holding.claim, work, await self._project.worktrees.patch(work))
        session = Session(self._context, work, self._attempt, self._halt, reviewer)
        ending = await session.run(opened, prompt, "review")
        if reason := session.turned_away(ending):
            raise _SetbackError("stopped", reason)
        self._halt.check()
        said = end_of(ending.outcome.report or ending.outcome.error, _LONGEST_REPORT)
        match "" if ending.exit_code is None or ending.outcome.error else verdict_in(said):
            case "reject":
                reasons = without_verdict(said) or "It gave no reason."
                raise self._failed(f"The reviewer rejected it:\n{reasons}", must_change=True)
            case "":
                work.doubt = f"{work.doubt} The reviewer gave no verdict. {end_of(said, 500)}".strip()

    async def _hand_in(self, saved: Saved, passed: str) -> None:
        work, project = self._work, self._project
        self._require_all_heard()
        await project.worktrees.close(work)
        work.stage, work.feedback = Stage.HANDED_IN, ""
        await project.store.save(work)
        doubt = work.doubt
        if saved.has_work and work.must_change:
            doubt = f"{doubt} It was sent back, and its next agent left it as it was.".strip()
        cost = "" if work.cost is None else f", ${work.cost:.2f}"
        reviewed = f", reviewed by {project.reviewer.name}" if project.reviewer and not work.doubt else ""
        completion = Completion(
            report=f"{doubt}\n\n{work.report}".strip(),
            evidence=f"{counted(work.starts, 'attempt')}, {work.seconds:.0f} s{cost}{reviewed}",
            branch=work.branch,
            commit=saved.commit if saved.has_work else work.base,
            target=work.target if saved.has_work else "",
            check=passed,
            needs_approval=self._options.review or bool(doubt),
        )
        try:
            await project.plan.complete(self._holding.claim, completion)
        except ApmError as error:
            work.stage = Stage.WORKING if error.code in GONE else work.stage
            if error.code == "TASK_CHANGED":
                self._holding.unheard += [each["text"] for each in cast(list[dict[str, str]], error.details["updates"])]
                self._require_all_heard()
            if error.code in ("TASK_NOT_READY", "TASK_CLAIMED"):
                raise _SetbackError("parked", error.message) from None
            raise
        if completion.needs_approval:
            self._journal.end(self._attempt, "held", f"It waits for approval. {doubt}".strip())
        elif not saved.has_work:
            self._journal.landed(self._attempt, work, "")

    async def _give_back(self, kind: str, text: str) -> None:
        work, plan, claim = self._work, self._project.plan, self._holding.claim
        await self._holding.renew()  # a claim that has ended is `after_losing`'s to deal with
        has_work = await self._project.worktrees.close(work)
        if kind in ("failed", "returned") and (reason := work.why_to_give_up(self._options.attempts)):
            kind, text = "parked", f"{reason} {text}"
        work.stage = Stage.RESTING
        await self._project.store.save(work)
        if kind in ("parked", "question"):
            where = f"\nThe work so far is on {work.branch}." if has_work and kind == "parked" else ""
            await plan.park(claim, shorten(text, _LONGEST_REPORT) + where, is_question=kind == "question")
            kind, work.failures, work.returns = "parked", 0, 0
            await self._project.store.save(work)
        else:
            await plan.release(claim, shorten(text, 1500) if kind == "failed" else "")
            self._context.again[work.uid] = None
        self._journal.end(self._attempt, kind, text)
