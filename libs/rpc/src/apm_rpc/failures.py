"""An ApmError as it travels to a caller, and the errors of a call that got no answer."""

import json
from collections.abc import Mapping

from apm_errors import ApmError, Code, remedy
from apm_text import shorten

_MOST_DETAIL = 200_000  # a status travels as metadata, which has a limit of its own


def packed(error: ApmError) -> tuple[str, dict[str, str]]:
    """Give the message, and the details and remedies as text."""
    details = json.dumps(error.details, default=str)
    if len(details) > _MOST_DETAIL:
        details = json.dumps({"tooLargeToShow": sorted(error.details)})
    metadata = {"details": details}
    if remedies := [each._asdict() | {"arguments": dict(each.arguments)} for each in error.remedies]:
        metadata["remedies"] = json.dumps(remedies)
    return shorten(error.message, 8000), metadata


def unpacked(code: str, message: str, metadata: Mapping[str, str]) -> ApmError:
    sent = json.loads(metadata.get("remedies") or "[]")
    remedies = (remedy(each["action"], each["purpose"], **each["arguments"]) for each in sent)
    return ApmError(code, message, *remedies, **json.loads(metadata.get("details") or "{}"))


def too_late(service: str) -> ApmError:
    message = f"The {service} service did not answer in time. Check whether the call took effect, then retry."
    return ApmError(Code.DEADLINE_EXCEEDED, message, service=service)


def too_large(size: str | None) -> ApmError:
    return ApmError(Code.LIMIT_EXCEEDED, f"Too much for one call ({size}). Send or ask for less.")
