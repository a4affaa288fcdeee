"""The answers' schemas, and what is made of research."""

import json

import msgspec
import pytest

from apm_brief.adapters.models import perplexity
from apm_brief.adapters.models.claude import Claude
from apm_brief.adapters.models.registry import chosen
from apm_brief.adapters.models.schema import strict_schema
from apm_brief.adapters.models.settings import Limits
from apm_brief.application import answers
from apm_brief.application.ports import Usage
from apm_errors import ApmError

SHAPES = [each for each in vars(answers).values() if isinstance(each, type) and issubclass(each, answers.Answer)]
SHORT_TEXTS = {"priority", "ref", "id"}


def parts_of(schema):
    yield schema
    for part in (
        *schema.get("properties", {}).values(),
        *schema.get("anyOf", ()),
        *filter(None, [schema.get("items")]),
    ):
        yield from parts_of(part)


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)
def test_a_schema_is_one_that_strict_modes_take_and_that_ends_no_list_early(shape):
    schema = strict_schema(shape)
    assert "$ref" not in json.dumps(schema)
    assert sum("anyOf" in part for part in parts_of(schema)) <= 16  # Anthropic's limit
    for part in parts_of(schema):
        if "properties" in part:
            assert (part["required"], part["additionalProperties"]) == (list(part["properties"]), False)
        if item := part.get("items", {}).get("properties"):
            name, last = list(item.items())[-1]
            kinds = {each.get("type") for each in (last, *last.get("anyOf", ()))}
            assert "string" not in kinds or "enum" in last or name in SHORT_TEXTS, name


def researched(findings, results):
    output = [{"type": "search_results", "results": results}, {"type": "message", "content": [{"text": findings}]}]
    response = msgspec.convert({"status": "completed", "output": output}, perplexity._Response)
    return perplexity._research(response, Usage("claude"))


def test_a_citation_leads_to_the_page_that_was_cited():
    pages = [
        {"id": number, "url": f"https://example.org/{number}/", "title": f"Page {number}"} for number in range(2, 40)
    ]
    found = researched("New [3], fast [web:39] and small [2, 40].", [*pages, pages[0] | {"id": 40}])
    lines = found.as_text().splitlines()
    for number, page in ((2, 2), (3, 3), (39, 39), (40, 2)):
        assert f"- [{number}] Page {page}: https://example.org/{page}/" in lines
    assert len(found.sources) == perplexity.MOST_SOURCES


def test_a_number_is_explained_even_if_its_address_is_in_the_text_and_only_once():
    found = researched("New [3].", [{"id": 3, "url": "https://example.org", "title": "Home"}])
    text = found.cited_in("Use it [3]. See https://example.org")
    assert text.endswith("Sources:\n- [3] Home: https://example.org")
    assert found.cited_in(text) == text


def test_an_anthropic_key_under_our_name_is_enough_and_any_other_needs_its_address(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://gateway.example.org")
    monkeypatch.setenv("APM_MODEL_API_KEY", "sk-ant-dummy")
    assert (chosen("").name, Claude("claude", Limits())._url) == ("claude", "https://api.anthropic.com")
    monkeypatch.setenv("APM_MODEL_API_KEY", "sk-or-dummy")
    with pytest.raises(ApmError, match="set APM_MODEL_BASE_URL"):
        Claude("claude", Limits())
