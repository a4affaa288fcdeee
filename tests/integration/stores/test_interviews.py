"""What every interview store promises."""

import asyncio
from dataclasses import replace

import pytest

from apm_brief.adapters.interviews.files import FileInterviews
from apm_brief.adapters.interviews.postgres import SCHEMA, PostgresInterviews
from apm_brief.domain.briefs.brief import Brief, Feature, Stage
from apm_brief.domain.briefs.interview import Answer, Interview
from apm_brief.domain.plans.plan import PlanKey
from apm_errors import ApmError

BRIEF = Brief(title="Shop \0 é 😀 '; --", goals=("Sell",), features=(Feature(title="Cart"),))
INTERVIEW = Interview("interview-1", BRIEF, Stage.FEATURES, "Which?", (Answer(Stage.CONSTRAINTS, "None"),), 7)


@pytest.fixture
def new_store(kind, open_database):
    return lambda: FileInterviews() if kind == "files" else PostgresInterviews(open_database(SCHEMA))


@pytest.fixture
def key(place):
    return PlanKey(**{"project": "", "plan": "", "root": ""} | place)


def test_any_replica_reads_an_interview_as_it_was_saved(new_store, key):
    saved = asyncio.run(new_store().save(key, INTERVIEW))
    assert saved == replace(INTERVIEW, revision=1)
    assert asyncio.run(new_store().get(key._replace(plan="other.json"), INTERVIEW.id)) == saved


def test_an_interview_is_unknown_to_other_projects(new_store, key, tmp_path):
    store = new_store()
    asyncio.run(store.save(key, INTERVIEW))
    assert asyncio.run(store.get(PlanKey("elsewhere", "", str(tmp_path)), INTERVIEW.id)) is None
    for name in ("interview-2", "", "\0", "../interview-1"):
        assert asyncio.run(store.get(key, name)) is None


def test_of_answers_to_one_question_only_one_is_kept(new_store, key):
    async def race():
        asked = await new_store().save(key, INTERVIEW)
        saves = [new_store().save(key, replace(asked, question=str(number))) for number in range(5)]
        return await asyncio.gather(*saves, return_exceptions=True)

    outcomes = asyncio.run(race())
    [winner] = [each for each in outcomes if isinstance(each, Interview)]
    assert [each.code for each in outcomes if isinstance(each, ApmError)] == ["CONFLICT"] * 4
    assert asyncio.run(new_store().get(key, INTERVIEW.id)) == winner
