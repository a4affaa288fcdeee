from datetime import UTC, datetime

from markdown_it import MarkdownIt

from apm_brief.application.tasks.complexity_report import Report, Row
from apm_brief.domain.plans.complexity import assess
from apm_brief.domain.plans.plan import Task


def test_each_factor_grows_to_a_fifth():
    fields = {"description": "x" * 150, "details": "An API over a database.".ljust(250, "."), "priority": "medium"}
    factors = assess(Task("2", "u2", dependencies=("1",), fields=fields)).factors
    lengths = {"descriptionLength": 0.1, "detailsLength": 0.05}
    assert factors == lengths | {"dependencies": 0.04, "priority": 0.1, "technicalTerms": 0.08}


def test_terms_are_found_within_words_of_any_length():
    details = f"(real-time) api/SQL capital {'x' * 200}/schemas"
    assert assess(Task("1", "u1", fields={"details": details})).factors["technicalTerms"] == 0.16


def test_titles_stay_text_in_the_report():
    row = assess(Task("1", "u1", fields={"title": "<script>x</script> [a](b)\n# Heading"}))
    html = MarkdownIt().render(Report([Row.of(row)], row.score, datetime.now(UTC), "outline").to_markdown().decode())
    assert "Expansion Guidance" in html
    assert not any(tag in html for tag in ("<script", "<a "))
    assert html.count("<h1>") == 1
