"""The only layer that retries calls to a model or to research. It is bounded in count and in time."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential, wait_random

from apm_errors import ApmError, Code
from apm_rpc.retry_after import retry_after
from apm_text import counted, shorten

T = TypeVar("T")

MOST_ATTEMPTS = 4
MOST_WAITING_SECONDS = 90
_backoff = wait_exponential(multiplier=0.5) + wait_random(0, 0.25)


class TransientError(ApmError):
    """A failure that another attempt may not meet."""

    retry_after: float | None = None
    most_attempts = MOST_ATTEMPTS


class BadAnswerError(TransientError):
    most_attempts = 2  # each costs a whole answer


def http_failure(service: str, variable: str, status: int, said: str, headers: Mapping[str, str]) -> ApmError:
    """Give the error for an HTTP status. `variable` names the key."""
    said = shorten(" ".join(said.split()), 300).rstrip(".")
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
