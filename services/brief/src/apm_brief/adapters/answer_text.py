"""Reading the text that a model wrote as the answer that it was asked for."""

import json
import re
from contextlib import suppress
from itertools import islice

from pydantic import ValidationError

from apm_brief.adapters.retrying import BadAnswerError
from apm_brief.application.ports import A, Account
from apm_errors import Code
from apm_text import shorten


def read_answer(text: str, shape: type[A], account: Account) -> A:
    try:
        return shape.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
    # Gateways that ignore the schema let a model put words or a fence around its JSON.
    position = 0
    for opening in islice(re.finditer(r'\{\s*"', text), 50):
        with suppress(ValueError, RecursionError):
            if opening.start() >= position:
                _, position = json.JSONDecoder().raw_decode(text, opening.start())
                answer = shape.model_validate_json(text[opening.start() : position])
                account.warn("ANSWER_UNWRAPPED", "The model put text around its JSON, which was left out.")
                return answer
    where = ".".join(map(str, fault["loc"])) or "the answer"
    message = f"Claude's answer is not in the shape asked for ({where}: {shorten(fault['msg'], 200)})."
    raise BadAnswerError(Code.MODEL_FAILED, message, reason="BAD_ANSWER")
