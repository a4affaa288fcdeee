"""An ApmError as a message that can be stored, and back."""

import json

from apm_contracts.operations.v1.operation_pb2 import Failure
from apm_errors import ApmError
from apm_rpc.remedies import from_remedies, to_remedies


def to_failure(error: ApmError) -> Failure:
    details = json.dumps(error.details, default=str)
    return Failure(code=error.code, message=error.message, details_json=details, remedies=to_remedies(error.remedies))


def from_failure(failure: Failure) -> ApmError:
    details = json.loads(failure.details_json or "{}")
    return ApmError(failure.code, failure.message, *from_remedies(failure.remedies), **details)
