"""Names the cause of an answer that is not the one wanted."""

import math
import re
from typing import Any

import httpx
import msgspec

from apm_errors import ApmError, Code
from apm_plane.adapters.rate_limiter import MAX_WAIT_SECONDS
from apm_plane.adapters.settings import Credentials
from apm_plane.domain.errors import PlaneCode
from apm_rpc.retry_after import retry_after
from apm_text import shorten

_NOTHING_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
_OF_A_THING = re.compile(r"/workspaces/[^/]+/(projects|work-items|issues)/[^/]")  # which can be deleted
_CHECK_URL = "Check that PLANE_BASE_URL is the address of Plane's API, such as https://plane.example.com."
_MAYBE_DONE = "The write may or may not have happened, so it was not repeated."


def json_of(response: httpx.Response) -> Any:
    """Give the body's object or array, or None when it is anything else."""
    try:
        body = msgspec.json.decode(response.content)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    return body if isinstance(body, dict | list) else None


def no_answer(error: httpx.HTTPError, method: str, credentials: Credentials) -> ApmError:
    cause = _without_key(str(error), credentials) or type(error).__name__
    where = f"Plane at {credentials.base_url}"
    if isinstance(error, _NOTHING_SENT):
        message = f"{where} can't be reached ({cause}). Check PLANE_BASE_URL and that Plane is up, then try again."
        return ApmError(Code.UNAVAILABLE, message)
    if method == "GET":
        return ApmError(Code.UNAVAILABLE, f"{where} gave no answer ({cause}). Try again shortly.")
    return ApmError(PlaneCode.OUTCOME_UNKNOWN, f"{where} gave no answer ({cause}). {_MAYBE_DONE}")


def bad_answer(response: httpx.Response, credentials: Credentials) -> ApmError:
    status, body = response.status_code, json_of(response)
    said = shorten(_without_key(_flattened(body) if body is not None else _title(response), credentials), 500)
    is_write = response.request.method != "GET"
    if status == 429:
        told = retry_after(response.headers)
        seconds = math.ceil(MAX_WAIT_SECONDS if told is None else told)
        message = f"Plane's rate limit for this key is still spent after one wait. Try again in {seconds} s."
        return ApmError(Code.RATE_LIMITED, message, retry_after=seconds)
    if status >= 500:
        what = f"Plane failed with {status}" if body is not None else f"Plane is down: its proxy answered {status}"
        what += f" ({said})." if said else "."
        # Some proxies answer 503 when Plane was only slow. One that says when to come back did not pass it on.
        if is_write and not (status == 503 and "retry-after" in response.headers):
            return ApmError(PlaneCode.OUTCOME_UNKNOWN, f"{what} {_MAYBE_DONE}", status=status)
        return ApmError(Code.UNAVAILABLE, f"{what} Try again shortly.", status=status)
    if 300 <= status < 400:
        target = _without_key(re.sub(r"[?#].*", "", response.headers.get("location", "")), credentials)
        message = f"{credentials.base_url} redirects to {shorten(target, 200)}, and the key is not sent there."
        return ApmError(PlaneCode.PLANE_BAD_ANSWER, f"{message} {_CHECK_URL}", status=status)
    names_a_thing = _OF_A_THING.search(response.request.url.path)
    if status == 404 and (body is None or "page not found" in said.lower() or not names_a_thing):
        message = f"{credentials.base_url} has no route {response.request.url.path}. {_CHECK_URL} Plane may be too old."
        return ApmError(PlaneCode.PLANE_ROUTE_NOT_FOUND, message, status=status)
    if body is None:
        return _not_plane(response, said, credentials)
    return _refusal(status, body, said, credentials)


def _not_plane(response: httpx.Response, title: str, credentials: Credentials) -> ApmError:
    status = response.status_code
    what = "an HTML page" if response.content.lstrip().startswith(b"<") else "something that is not JSON"
    what += f" ({title})" if title else ""
    message = f"{credentials.base_url} answered {status} with {what}: a proxy, a sign-in page or another site."
    if response.request.method != "GET" and response.is_success:
        return ApmError(PlaneCode.OUTCOME_UNKNOWN, f"{message} {_MAYBE_DONE}", status=status)
    return ApmError(PlaneCode.PLANE_BAD_ANSWER, f"{message} {_CHECK_URL}", status=status)


def _refusal(status: int, body: Any, said: str, credentials: Credentials) -> ApmError:
    if status == 401 or (status == 403 and "token" in said.lower()):
        message = f"Plane at {credentials.base_url} refused the API key: it is wrong, expired or for another server."
        message += " Community Edition takes no Bearer token." * credentials.is_bearer
        return ApmError(Code.UNAUTHENTICATED, f"{message} Check PLANE_API_KEY and PLANE_BASE_URL.")
    if status == 403:
        return ApmError(Code.PERMISSION_DENIED, f"Plane does not let the key's user do this ({said}). Ask an admin.")
    if status == 404:
        return ApmError(PlaneCode.ISSUE_NOT_FOUND, "Plane can't find it: it may have been deleted. Check it in Plane.")
    if status == 409 and isinstance(body, dict) and "id" in body:
        message = "Something else in this project has that external id already."
        return ApmError(PlaneCode.EXTERNAL_ID_TAKEN, message, id=str(body["id"]))
    return ApmError(PlaneCode.PLANE_REJECTED, f"Plane refused the request ({status}), changing nothing: {said}")


def _flattened(body: object, depth: int = 0) -> str:
    """Join the messages of an error body, which comes in many shapes."""
    if isinstance(body, dict) and depth < 5:
        unnamed = ("detail", "error", "non_field_errors")
        return "; ".join(
            ("" if name in unnamed or name.isdigit() else f"{name}: ") + _flattened(value, depth + 1)
            for name, value in body.items()
        )
    if isinstance(body, list) and depth < 5:
        return " ".join(_flattened(value, depth + 1) for value in body)
    return str(body)


def _title(response: httpx.Response) -> str:
    found = re.search(rb"<title[^>]*>([^<]*)", response.content[:20_000], re.IGNORECASE)
    return " ".join(found[1].decode(errors="replace").split()) if found else ""


def _without_key(text: str, credentials: Credentials) -> str:
    return text.replace(credentials.api_key, "[key]")
