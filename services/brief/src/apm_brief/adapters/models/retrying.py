"""The only layer that retries calls to a model or to research. It is bounded in count and in time."""

import asyncio
import json
import math
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential, wait_random

from apm_errors import ApmError, Code, remedy
from apm_rpc.retry_after import retry_after
from apm_text import counted, shorten, shorten_line

T = TypeVar("T")

MOST_ATTEMPTS = 4
MOST_WAITING_SECONDS = 90
# These come as 429 or 400, though no attempt will pass before someone pays.
_SPEND_CAP = re.compile("enforced_spend_limit_reached|API usage limits|credit balance is too low|insufficient_quota")
_backoff = wait_exponential(multiplier=0.5) + wait_random(0, 0.25)


class TransientError(ApmError):
    """A failure that another attempt may not meet."""

    retry_after: float | None = None
    most_attempts = MOST_ATTEMPTS


class BadAnswerError(TransientError):
    most_attempts = 2  # each costs a whole answer


def _message_in(body: str) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        body = str(json.loads(body)["error"]["message"])
    return shorten_line(body, 300).rstrip(".")


def spend_cap(service: str, body: str) -> ApmError:
    message = (
        f"{service} has reached a spending limit ({_message_in(body)}). "
        "Raise the limit or add credit in the account's billing settings, or choose another planner."
    )
    return ApmError(Code.MODEL_FAILED, message, reason="SPEND_LIMIT", affectsEveryCall=True)


def unknown_model(service: str, model: str, body: str, variable: str, address_variable: str) -> ApmError:
    message = (
        f"{service} has no model {shorten(model, 100)!r} ({_message_in(body)}); it may have been retired. "
        f"Set {variable} to a current one{address_variable and f', and check {address_variable}'}."
    )
    return ApmError(Code.MODEL_FAILED, message, reason="UNKNOWN_MODEL", affectsEveryCall=True)


def refusal(service: str) -> ApmError:
    message = f"{service} declined to answer. Reword the task or the prompt."
    return ApmError(Code.MODEL_FAILED, message, remedy("submit", "write it yourself"), reason="REFUSED")


def cut_off(service: str, why: str) -> ApmError:
    message = f"{service}'s answer was cut off ({why}). Ask for less, or raise APM_MODEL_MAX_TOKENS."
    return ApmError(Code.MODEL_FAILED, message, reason="TOO_LONG")


def http_failure(service: str, variable: str, status: int, body: str, headers: Mapping[str, str]) -> ApmError:
    """Give the error for an HTTP status. `variable` names the key, which must have been taken out of the body."""
    if status < 500 and _SPEND_CAP.search(body):
        return spend_cap(service, body)
    said = _message_in(body)
    if status in (401, 403):
        message = f"{service} refused the key ({status}: {said}). Check {variable}, and restart the server."
        return ApmError(Code.MODEL_FAILED, message, reason="BAD_KEY", status=status, affectsEveryCall=True)
    if status == 402:
        message = f"{service} wants payment ({said}). Check the account's billing."
        return ApmError(Code.MODEL_FAILED, message, reason="PAYMENT_REQUIRED", status=status, affectsEveryCall=True)
    if status == 429:
        error = TransientError(Code.RATE_LIMITED, f"{service} is limiting the rate of calls ({said}).", status=status)
    elif status in (408, 409) or status >= 500:
        error = TransientError(Code.MODEL_FAILED, f"{service} failed ({status}: {said}).", reason="UNAVAILABLE")
    else:
        message = f"{service} rejected the request ({status}: {said}). Check its settings."
        return ApmError(Code.MODEL_FAILED, message, reason="REJECTED", status=status)
    error.retry_after = retry_after(headers)
    return error


async def retried(service: str, attempt: Callable[[], Awaitable[T]], seconds: float) -> T:
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(TransientError), wait=_wait, stop=_stop, retry_error_callback=_give_up
    )
    try:
        async with asyncio.timeout(seconds):
            return await retrying(attempt)
    except TimeoutError:
        message = f"{service} gave no answer in {seconds:g} s. Try again, or raise APM_MODEL_TIMEOUT_SECONDS."
        raise ApmError(Code.MODEL_FAILED, message, reason="TIMEOUT") from None


def _error(state: RetryCallState) -> TransientError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, TransientError)
    return error


def _wait(state: RetryCallState) -> float:
    told = _error(state).retry_after
    return _backoff(state) if told is None else told


def _stop(state: RetryCallState) -> bool:
    too_long = state.idle_for + state.upcoming_sleep > MOST_WAITING_SECONDS
    return too_long or state.attempt_number >= _error(state).most_attempts


def _give_up(state: RetryCallState) -> None:
    error = _error(state)
    details = {**error.details, "attempts": state.attempt_number}
    when = "later"
    if error.retry_after:
        when = f"in {math.ceil(error.retry_after):,} s"
        details |= {"retryAfterSeconds": math.ceil(error.retry_after)}
        details |= {"affectsEveryCall": True} if error.retry_after > MOST_WAITING_SECONDS else {}
    message = f"{error.message} Gave up after {counted(state.attempt_number, 'attempt')}. Try again {when}."
    raise ApmError(error.code, message, *error.remedies, **details)
