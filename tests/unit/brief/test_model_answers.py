"""Reading what a model wrote."""

import json

import pytest

from apm_brief.adapters.models.provider import read_answer
from apm_brief.adapters.models.retrying import BadAnswerError
from apm_brief.application.answers import Amendment, NewTasks, Rewrite, TaskDetails
from apm_brief.application.ports import Usage


def read(text, shape=NewTasks):
    return read_answer(text, shape, Usage("any"))


def test_numbers_for_ids_are_read():
    tasks = [{"id": 1, "title": "One"}, {"id": 2, "title": "Two", "dependencies": [1]}]
    entries = [task.entry() for task in read(json.dumps({"tasks": tasks})).tasks]
    assert [(entry.ref, entry.dependencies) for entry in entries] == [("1", ()), ("2", ("1",))]


@pytest.mark.parametrize("wrapping", ["```json\n%s\n```", 'For {"a": 1}: %s, as {asked}.'])
@pytest.mark.parametrize("extra", [{}, {"reasoning": "Because."}])
def test_words_around_the_json_are_left_out_with_a_warning(wrapping, extra):
    usage = Usage("any")
    answer = read_answer(wrapping % json.dumps(extra | {"putFeatures": [{"title": "Cart"}]}), Amendment, usage)
    assert (answer.title, [feature.title for feature in answer.put_features]) == (None, ["Cart"])
    assert [notice.code for notice in usage.notices] == ["ANSWER_UNWRAPPED"]


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ('Here: {"putFeatures": [{"title": "Cart"}', Amendment),
        ('Here: {"meta": {}, "title": "Shop"}', Amendment),
        ('"title": "Shop"', Amendment),
        ('{"changes": [{"title": "Other"}]}', Rewrite),
        ('{"tasks": [{"ref": "d1"}]}', TaskDetails),
    ],
)
def test_a_part_is_never_taken_for_the_answer(text, shape):
    with pytest.raises(BadAnswerError):
        read(text, shape)


@pytest.mark.parametrize("text", ["[" * 100_000, '{"tasks":' * 100_000, '{"tasks": ' + "9" * 100_000 + "}"], ids=len)
def test_deep_or_long_json_is_refused(text):
    with pytest.raises(BadAnswerError):
        read(text)
