"""`apm_complexity_node`."""

from datetime import UTC

from apm_contracts.brief.v1.brief_service_pb2 import AnalyzeComplexityResponse
from apm_contracts.brief.v1.planning_pb2 import ComplexityResult, ComplexityRow
from apm_errors import ApmError, Code
from apm_gateway.toolkit import params
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.replies import Reply, guidance, size_of, those_that_fit
from apm_gateway.toolkit.tool import Tool
from apm_gateway.toolkit.verb import Section, Verb
from apm_gateway.toolkit.wording import spelled
from apm_gateway.tools.common.arguments import IN_A_PLAN
from apm_gateway.tools.common.brief_service import RESEARCH, start
from apm_gateway.tools.common.operations import finish, renders
from apm_gateway.tools.common.planning_json import account_json, research_json, room
from apm_text import counted, timestamp

OUTPUT = (
    params.text("output", "Path of the JSON report").on_disk().cli(help="Where in the project to save the JSON report.")
)
MARKDOWN_OUTPUT = params.text("markdownOutput").on_disk().cli(help="Where to save the Markdown report.")
THRESHOLD = params.number("threshold", "Score from which to split (5)", least=1, most=10).cli(
    help="The score from which to split. By default, 5."
)
MODEL = params.identifier("model").cli(help="A model other than the configured one.")

APM_COMPLEXITY = Tool(
    "apm_complexity_node",
    "Score open tasks from 1 to 10, say which to expand, and save a report.",
    IN_A_PLAN,
    open_world=True,
    aliases=("apm_complexity",),
)

_ALL_SKIPPED = " Every task is done, cancelled or split already."
_REPORT = "apm-artifacts/resources/reports/task-complexity-report"


@APM_COMPLEXITY.action(
    optional=(THRESHOLD, RESEARCH, MODEL, OUTPUT, MARKDOWN_OUTPUT),
    verb=Verb("complexity", Section.CHANGE, "planning.show_complexity", asks_a_model=True),
)
async def analyze(call: Call) -> Reply:
    """Score the open tasks from 1 to 10, and save a report.

    Example: agentpm complexity --threshold 6
    """
    json_name, markdown_name = call.get(OUTPUT, f"{_REPORT}.json"), call.get(MARKDOWN_OUTPUT, f"{_REPORT}.md")
    if call.document_path(json_name) == call.document_path(markdown_name):
        raise ApmError(
            Code.INVALID_ARGUMENT,
            f"{spelled(OUTPUT)} and {spelled(MARKDOWN_OUTPUT)} are the same file. Give two paths.",
        )
    return await finish(call, start(call, AnalyzeComplexityResponse, json_name=json_name, markdown_name=markdown_name))


@renders(ComplexityResult, documents=lambda result: [result.json_report, result.markdown_report])
def _report(call: Call, result: ComplexityResult) -> Reply:
    markdown_path = call.document_path(result.markdown_report.name)
    threshold = result.threshold
    urgent = sum(row.complexity >= threshold for row in result.rows)
    more = {
        "jsonOutputPath": call.document_path(result.json_report.name),
        "markdownOutputPath": markdown_path,
        "tasksAnalyzed": len(result.rows),
        "complexTasks": urgent,
        **account_json(call, result.account),
        **({"research": research_json(result.research)} if result.HasField("research") else {}),
    }
    whole = result.markdown_report.content.decode()
    if call.gateway.waits_to_the_end:  # a terminal has no limit, so nothing need be measured
        rows, formatted = list(map(_row, result.rows)), whole
    else:
        space = room(call, size_of(more))
        rows = those_that_fit(map(_row, result.rows), space // 2)
        formatted = _start_of(whole, (space - size_of(rows)) // 2)  # it is in the reply twice
    if len(rows) < len(result.rows) or formatted != whole:
        message = f"The reply has {len(rows):,} of {len(result.rows):,} rows, and the start of formattedReport."
        call.warn("REPLY_SHORTENED", f"{message} The saved reports are whole.")
    metadata = {
        "generated": timestamp(result.generate_time.ToDatetime(UTC)),
        "threshold": int(threshold) if threshold.is_integer() else threshold,
        "totalTasks": len(result.rows),
        "averageComplexity": result.average,
    }
    message = f"Analyzed {counted(len(result.rows), 'task')} and identified {counted(urgent, 'complex task')}"
    reply = guidance(
        {"report": {"tasks": rows, "metadata": metadata}, "formattedReport": formatted, **more},
        f"{message} that should be broken down." + ("" if result.rows else _ALL_SKIPPED),
        "Both reports are saved. Split each task at or over the threshold with apm_task_modify expand.",
    )
    return reply | {"userCommunication": {"message": f"{message}.\n\n{formatted}", "expectationType": "immediate"}}


def _row(row: ComplexityRow) -> Reply:
    factors = row.factors
    return {
        "taskId": row.task_id,
        "title": row.title,
        "complexity": row.complexity,
        "recommendedSubtasks": row.recommended_subtasks,
        "expansionPrompt": row.expansion_prompt,
        "expansionCommand": row.expansion_command,
        "reasoning": row.reasoning,
        "factors": {name: factors[name] for name in sorted(factors)},
    }


def _start_of(markdown: str, space: int) -> str:
    if size_of(markdown) <= space:
        return markdown
    return "\n\n".join([*those_that_fit(markdown.split("\n\n"), space * 9 // 10), "(The saved report goes on.)"])
