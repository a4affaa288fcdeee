"""A task's completion reports as comments."""

from html import escape

from apm_plane.domain.html_writing import markdown_to_html, storable, text_to_html
from apm_plane.domain.sync.tasks import Completion


def completion_html(report: Completion) -> str:
    heading = f"Completed by {report.author}" if report.author else "Completed"
    html = f"<p><strong>{escape(storable(heading))}</strong></p>{markdown_to_html(report.text)}"
    if report.commit:
        html += f"<p>Commit: <code>{escape(storable(report.commit))}</code></p>"
    return html + (text_to_html(f"Evidence: {report.evidence}") if report.evidence else "")
