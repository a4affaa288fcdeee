"""Runs as messages."""

import time
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from apm_contracts.runner.v1 import runner_pb2 as pb
from apm_rpc.remedies import to_remedies
from apm_runner.domain.options import Options
from apm_runner.domain.runs import Run
from apm_text import storable


def options_of(message: pb.RunOptions) -> Options:
    """What is unset keeps its default."""
    given = {field.name: value for field, value in message.ListFields()}
    given.update(clients=tuple(dict.fromkeys(message.clients)), labels=tuple(message.labels))
    return Options(**given)


def fields_of(record: Struct) -> dict[str, Any]:
    return {name: _value(name, value) for name, value in asdict(record).items()}


def _value(name: str, value: object) -> object:
    if name.endswith("time") and isinstance(value, float | int):
        return datetime.fromtimestamp(value, UTC)
    return storable(value) if isinstance(value, str) else value


def run_message(run: Run, *, whole: bool = True) -> pb.Run:
    pauses = {client: until for client, until in run.pauses.items() if until > time.time()}
    fields = fields_of(run)
    del fields["version"]
    fields.update(
        options=fields_of(run.options),
        attempts=[fields_of(each) for each in run.attempts if whole or each.end_time is None],
        landed=[asdict(each) for each in run.landed],
        pauses=[{"client": client, "end_time": _value("time", until)} for client, until in pauses.items()],
    )
    if run.summary:
        inbox = [fields_of(item) | {"remedies": to_remedies(item.remedies)} for item in run.summary.inbox]
        fields["summary"] = fields_of(run.summary) | {"inbox": inbox}
    return pb.Run(**fields)
