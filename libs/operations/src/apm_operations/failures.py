"""An ApmError as a message that can be stored, and back."""

import json

from apm_contracts.operations.v1.operation_pb2 import Failure
from apm_errors import ApmError


def to_failure(error: ApmError) -> Failure:
    return Failure(code=error.code, message=error.message, details_json=json.dumps(error.details, default=str))


def from_failure(failure: Failure) -> ApmError:
    return ApmError(failure.code, failure.message, **json.loads(failure.details_json or "{}"))
