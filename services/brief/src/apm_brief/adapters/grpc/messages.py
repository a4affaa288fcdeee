"""The use cases' results as messages, and messages as their input."""

from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, cast

from google.protobuf.message import Message
from msgspec.structs import asdict

from apm_brief.adapters.grpc.plans import requirement_message
from apm_brief.adapters.grpc.values import given_values
from apm_brief.application.ports import Usage
from apm_brief.application.proposals.submission import Submission
from apm_brief.application.proposals.work_orders import WorkOrder
from apm_brief.application.tasks.complexity_report import Report
from apm_brief.application.tasks.expansion import Expansion
from apm_brief.application.tasks.rewriting import Rewriting
from apm_brief.domain.briefs.brief import Brief
from apm_brief.domain.briefs.interview import Interview
from apm_brief.domain.plans.fields import FIELDS
from apm_brief.domain.plans.lint import Finding
from apm_brief.domain.plans.plan import Task
from apm_brief.domain.proposals.batch import Difference
from apm_brief.domain.proposals.proposal import Entry
from apm_brief.domain.research import Research
from apm_contracts.brief.v1 import planning_pb2 as pb
from apm_contracts.common.v1.common_pb2 import Document
from apm_contracts.task.v1 import task_pb2
from apm_operations.failures import to_failure
from apm_rpc.remedies import to_warnings

if TYPE_CHECKING:
    from apm_brief.application.briefs.interviewing import Turn
    from apm_brief.application.plans.generation import Generation

SUFFIXES = {"json": "json", "markdown": "md", "text": "txt"}
_MOST_TASKS_SHOWN = 500


def entry(task: pb.ProposedTask, place: str) -> Entry:
    given = given_values(task)
    words = {name: given[name].strip().lower() for name in given if name in FIELDS and FIELDS[name].choices}
    return Entry(
        task.id,
        task.ref,
        fields={name: words.get(name, given[name]) for name in FIELDS if name in given and words.get(name) != ""},
        status=task.status.strip().lower().replace("canceled", "cancelled") or None,
        dependencies=given.get("dependencies"),
        requirements=given.get("requirements"),
        subtasks=tuple(entry(subtask, f"{place}.subtasks[{at}]") for at, subtask in enumerate(task.subtasks)),
        place=place,
        faults=tuple(task.faults),
    )


def planner(name: str) -> pb.Planner.ValueType:
    return dict(pb.Planner.items()).get(f"PLANNER_{name.upper()}", pb.PLANNER_MODEL)


def whole(task: Task) -> task_pb2.Task:
    return cast(task_pb2.Task, task.whole)


def _wholes(tasks: Iterable[Task]) -> list[task_pb2.Task]:
    return [whole(task) for task in tasks]


def with_usage(result: Any, spent: Usage) -> Message:
    account = pb.Account(
        planner=planner(spent.planner),
        planner_name=spent.planner,
        model=spent.model,
        input_tokens=spent.input_tokens,
        output_tokens=spent.output_tokens,
        warnings=to_warnings(spent.notices),
        plan_location=spent.plan_location,
    )
    result.account.CopyFrom(account)
    if isinstance(result, pb.GenerationResult) and result.HasField("work_order"):
        result.work_order.account.CopyFrom(account)
    return cast(Message, result)


def brief_document(brief: Brief, form: str, plan: str, name: str = "project-brief") -> Document:
    """Give the brief as a file beside its plan."""
    from apm_brief.domain.documents import write_brief

    folder = PurePosixPath(plan).parent if plan else PurePosixPath("apm-artifacts")
    return Document(name=str(folder / f"{name}.{SUFFIXES[form]}"), content=write_brief(brief, form).encode())


def export(interview: Interview, name: str) -> Document | None:
    form = interview.export_format
    return brief_document(interview.brief, form, interview.plan, name) if form else None


def turn(interview: Interview) -> pb.Turn:
    stages = interview.open_stages
    return pb.Turn(session_id=interview.id, stage=interview.stage, question=interview.question, open_stages=stages)


def research(found: Research | None) -> pb.Research | None:
    if found is None:
        return None
    sources = [pb.Source(title=source.title, url=source.url, number=source.number) for source in found.sources]
    return pb.Research(findings=found.findings, sources=sources)


def work_order(order: WorkOrder, model_variables: Iterable[str] = ()) -> pb.WorkOrder:
    return pb.WorkOrder(
        instructions=order.instructions,
        context=order.context,
        token=str(order.token),
        parent_id=order.parent_id,
        needed=order.needed,
        model_variables=model_variables,
    )


def difference(made: Difference) -> pb.Difference:
    return pb.Difference(
        added=_wholes(made.added),
        changed=[pb.ChangedTask(task=whole(task), fields=fields) for task, fields in made.changed],
        obsolete=_wholes(made.obsolete),
        left_alone=_wholes(made.left_alone),
        replaced=_wholes(made.replaced),
        added_requirements=map(requirement_message, made.added_requirements),
        changed_requirements=map(requirement_message, made.changed_requirements),
        retired_requirements=map(requirement_message, made.retired_requirements),
        changed_guidance=made.changed_guidance,
        change_id=made.change_id,
        dry_run=made.dry_run,
    )


def interview_turn(made: "Turn") -> pb.InterviewResult:
    return pb.InterviewResult(turn=turn(made.interview), export=export(made.interview, made.brief_name))


def finding(found: Finding) -> pb.Finding:
    return pb.Finding(kind=found.kind, ids=found.ids, text=found.text)


def submission(made: Submission) -> pb.SubmissionResult:
    return pb.SubmissionResult(
        difference=difference(made.difference), findings=map(finding, made.findings), token=str(made.token or "")
    )


def rewriting(made: Rewriting, research_only: bool) -> pb.RewriteResult:
    return pb.RewriteResult(
        changed=pb.ChangedTask(task=whole(made.task), fields=made.fields),
        research=research(made.research),
        research_only=research_only,
    )


def generation(made: "Generation") -> pb.GenerationResult:
    return pb.GenerationResult(
        session_id=made.interview.id,
        difference=difference(made.difference),
        tasks=_wholes(made.tasks[:_MOST_TASKS_SHOWN]),
        task_count=len(made.tasks),
        brief=brief_document(made.interview.brief, "markdown", made.interview.plan, made.brief_name),
        export=export(made.interview, made.brief_name),
        work_order=work_order(made.work_order) if made.work_order else None,
        background=made.background,
    )


def expansion(made: Expansion, every_task: bool) -> pb.ExpansionResult:
    return pb.ExpansionResult(
        all=every_task,
        tasks=_wholes(made.tasks),
        failures={task_id: to_failure(error) for task_id, error in made.failures.items()},
        research={task_id: research(found) or pb.Research() for task_id, found in made.research.items()},
    )


def complexity(report: Report, json_name: str, markdown_name: str) -> pb.ComplexityResult:
    result = pb.ComplexityResult(
        threshold=report.threshold,
        average=report.average,
        json_report=Document(name=json_name, content=report.to_json()),
        markdown_report=Document(name=markdown_name, content=report.to_markdown()),
        research=research(report.research),
    )
    for row in report.rows:
        result.rows.add(**asdict(row))
    result.generate_time.FromDatetime(report.generated)
    return result
