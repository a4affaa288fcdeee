"""The shapes that a model answers in. Its schema asks for every field; reading forgives what can be done without."""

from typing import Annotated, Any, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StringConstraints, model_validator
from pydantic.alias_generators import to_camel

from apm_brief.domain.proposal import PRIORITIES, Entry

Words = Annotated[str, StringConstraints(min_length=1)]
Ref = Annotated[str, Field(validation_alias=AliasChoices("ref", "id"))]
Priority = Annotated[str, StringConstraints(to_lower=True), Field(json_schema_extra={"enum": list(PRIORITIES)})]


class Answer(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        json_schema_serialization_defaults_required=True,
        defer_build=True,
    )

    def frozen(self) -> dict[str, Any]:
        """Give the fields that are not null, with tuples for lists."""
        fields = self.model_dump(exclude_none=True)
        return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}


class Question(Answer):
    question: Words


class FeatureEdit(Answer):
    title: Words
    description: str = ""
    phase: str = ""
    items: list[str] = []
    new_title: str = ""
    priority: str = ""
    depends_on: list[str] | None = None


class Amendment(Answer):
    title: str | None = None
    description: str | None = None
    goals: list[str] | None = None
    stakeholders: list[str] | None = None
    constraints: list[str] | None = None
    technologies: list[str] | None = None
    timeline: str | None = None
    phases: list[str] | None = None
    out_of_scope: list[str] | None = None
    put_features: list[FeatureEdit] = []
    remove_features: list[str] = []


class OutlinedTask(Answer):
    ref: Ref = ""
    title: Words
    description: str = ""
    priority: Priority = "medium"
    dependencies: list[str] = []
    requirements: list[str] = []

    def entry(self) -> Entry:
        return Entry(**self.frozen())


class NewTask(OutlinedTask):
    details: str = ""
    test_strategy: str = ""


class TaskOutline(Answer):
    tasks: list[OutlinedTask] = Field(min_length=1)


class NewTasks(Answer):
    tasks: list[NewTask] = Field(min_length=1)


class TaskDetail(Answer):
    ref: Ref
    details: str
    test_strategy: str = ""


class TaskDetails(Answer):
    tasks: list[TaskDetail] = Field(min_length=1)


class Subtask(Answer):
    ref: Ref = ""
    title: Words
    description: str = ""
    details: str = ""
    test_strategy: str = ""
    dependencies: list[str] = []


class Subtasks(Answer):
    subtasks: list[Subtask] = Field(min_length=1)


class TextEdit(Answer):
    title: str | None = None
    description: str | None = None
    details: str | None = None
    test_strategy: str | None = None


class Rewrite(TextEdit):
    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("it names no field of a task")
        return self


class TaskEdit(TextEdit):
    id: Words
    priority: str | None = None
    dependencies: list[str] | None = None


class Revision(Answer):
    add: list[NewTask]
    change: list[TaskEdit]
    obsolete: list[str]


class Score(Answer):
    task_id: str
    reasoning: str = ""
    complexity: int
    expansion_prompt: str = ""


class Scores(Answer):
    scores: list[Score] = Field(min_length=1)
