"""The shapes that a model answers in. Its schema asks for every field; reading forgives what can be done without.

A model may end a list after its first item if each item ends in long free text, so every item ends in something short.
"""

from collections.abc import Callable
from typing import Annotated, Any, Self, TypeVar

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, StringConstraints, create_model, model_validator
from pydantic.alias_generators import to_camel

from apm_brief.domain.plans import fields as plain
from apm_brief.domain.plans.fields import FIELDS, Ask
from apm_brief.domain.proposals.proposal import Entry

Words = Annotated[str, StringConstraints(min_length=1)]
Ref = Annotated[str, Field(validation_alias=AliasChoices("ref", "id"))]
T = TypeVar("T", bound="TaskAnswer")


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
    depends_on: list[str] | None = None
    priority: str = ""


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


class TaskAnswer(Answer):
    def entry(self) -> Entry:
        values = self.frozen()
        # An empty text or choice is no more meant than a null is.
        fields = {name: value for name in FIELDS if (value := values.pop(name, "")) != ""}
        return Entry(fields=fields, **values)


def _definition(known: plain.Field, is_edit: bool) -> Any:
    kind: Any = list[str] if known.is_list else str
    if known.choices:
        kind = Annotated[str, StringConstraints(to_lower=True), Field(json_schema_extra={"enum": [*known.choices]})]
    told = Field(description=known.hint or None)
    if is_edit:
        return Annotated[kind | None, told], None
    if known.required:
        return Annotated[kind, told, Field(min_length=1)], ...
    return Annotated[kind, told], [] if known.is_list else known.default


def _with_fields(ask: Ask, *, is_edit: bool = False) -> Callable[[type[T]], type[T]]:
    """Add the plain fields that this answer holds: after those that the class inherits, and before its own."""

    def extended(shape: type[T]) -> type[T]:
        fields = {name: _definition(known, is_edit) for name, known in FIELDS.items() if known.asked & ask}
        return create_model(shape.__name__, __base__=(shape, create_model("Plain", __base__=shape.__bases__, **fields)))

    return extended


class _Named(TaskAnswer):
    ref: Ref = ""


class _Telling(TaskAnswer):
    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.model_fields_set.isdisjoint(FIELDS):
            raise ValueError("it names no field of a task")
        return self


class _Change(TaskAnswer):
    id: Words


@_with_fields(Ask.OUTLINE)
class OutlinedTask(_Named):
    dependencies: list[str] = []
    requirements: list[str] = []


@_with_fields(Ask.ALL)
class NewTask(_Named):
    dependencies: list[str] = []
    requirements: list[str] = []


@_with_fields(Ask.DETAIL)
class TaskDetail(_Named, _Telling):
    is_last: bool = Field(default=False, description="Whether every task that was asked for has now been written")

    def frozen(self) -> dict[str, Any]:
        return {name: value for name, value in super().frozen().items() if name != "is_last"}


@_with_fields(Ask.SPLIT)
class Subtask(_Named):
    dependencies: list[str] = []


@_with_fields(Ask.REWRITE, is_edit=True)
class Rewrite(_Telling):
    pass


@_with_fields(Ask.ALL, is_edit=True)
class TaskEdit(_Change):
    dependencies: list[str] | None = None


@_with_fields(Ask.ALL, is_edit=True)
class TaskRepair(_Change):
    dependencies: list[str] | None = None
    requirements: list[str] | None = None


class TaskOutline(Answer):
    tasks: list[OutlinedTask] = Field(min_length=1)


class NewTasks(Answer):
    tasks: list[NewTask] = Field(min_length=1)


class TaskDetails(Answer):
    tasks: list[TaskDetail] = Field(min_length=1)


class Subtasks(Answer):
    subtasks: list[Subtask] = Field(min_length=1)


class Revision(Answer):
    add: list[NewTask]
    change: list[TaskEdit]
    obsolete: list[str]


class Repair(Answer):
    add: list[NewTask]
    change: list[TaskRepair]
    obsolete: list[str]


class Score(Answer):
    task_id: str
    reasoning: str = ""
    expansion_prompt: str = ""
    complexity: int


class Scores(Answer):
    scores: list[Score] = Field(min_length=1)
