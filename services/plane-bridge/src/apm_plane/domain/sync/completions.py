"""A task's completion reports as comments, and which of them Plane has."""

from html import escape

from apm_plane.domain.html_writing import markdown_to_html, storable, text_to_html
from apm_plane.domain.sync.tasks import Baseline, Completion, Task

FIELD = "notes"


def unposted(task: Task) -> list[Completion]:
    posted = _posted(task)
    return list({each.id: each for each in task.completions if each.id not in posted}.values())


def with_posted(task: Task, completion: Completion) -> Task:
    return task.having({FIELD: Baseline(" ".join([*_posted(task), completion.id]), "")})


def completion_html(report: Completion) -> str:
    heading = f"Completed by {report.author}" if report.author else "Completed"
    html = f"<p><strong>{escape(storable(heading))}</strong></p>{markdown_to_html(report.text)}"
    if report.commit:
        html += f"<p>Commit: <code>{escape(storable(report.commit))}</code></p>"
    return html + (text_to_html(f"Evidence: {report.evidence}") if report.evidence else "")


def _posted(task: Task) -> list[str]:
    return task.baselines[FIELD].local.split() if FIELD in task.baselines else []
