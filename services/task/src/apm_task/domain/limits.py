"""How large a plan may be."""

from apm_errors import ApmError, Code

MOST_TASKS = 100_000
MOST_PLAN_BYTES = 256 << 20
MOST_TEXT_BYTES = 1 << 20
MOST_NESTING = 64


def check_task_count(count: int) -> None:
    if count > MOST_TASKS:
        message = f"A plan holds at most {MOST_TASKS:,} tasks and subtasks, not {count:,}. Split it into several files."
        raise ApmError(Code.LIMIT_EXCEEDED, message, limit=MOST_TASKS)


def check_plan_size(size: int) -> None:
    if size > MOST_PLAN_BYTES:
        message = f"A plan is at most {MOST_PLAN_BYTES >> 20} MB, not {size:,} bytes. Split it into several files."
        raise ApmError(Code.LIMIT_EXCEEDED, message, limit=MOST_PLAN_BYTES)


def check_text(name: str, text: str) -> None:
    if len(text) > MOST_TEXT_BYTES // 4 and len(text.encode()) > MOST_TEXT_BYTES:
        message = f"{name} is over the limit of 1 MB. Put the text in a file of the project, and name that file."
        raise ApmError(Code.LIMIT_EXCEEDED, message, limit=MOST_TEXT_BYTES)


def too_deep() -> ApmError:
    message = f"The JSON is nested more than {MOST_NESTING} deep. Flatten the field that is."
    return ApmError(Code.LIMIT_EXCEEDED, message, limit=MOST_NESTING)
