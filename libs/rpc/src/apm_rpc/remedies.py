"""Remedies and warnings as messages, and back."""

import json
from collections.abc import Iterable

from apm_contracts.common.v1 import common_pb2 as pb
from apm_errors import Notice, Remedy, remedy


def to_remedies(remedies: Iterable[Remedy]) -> list[pb.Remedy]:
    return [
        pb.Remedy(action=action, purpose=purpose, arguments_json=json.dumps(dict(arguments)))
        for action, purpose, arguments in remedies
    ]


def from_remedies(messages: Iterable[pb.Remedy]) -> tuple[Remedy, ...]:
    return tuple(remedy(each.action, each.purpose, **json.loads(each.arguments_json or "{}")) for each in messages)


def to_warnings(notices: Iterable[Notice]) -> list[pb.Warning]:
    return [pb.Warning(code=each.code, message=each.message, remedies=to_remedies(each.remedies)) for each in notices]


def from_warnings(warnings: Iterable[pb.Warning]) -> list[Notice]:
    return [Notice(each.code, each.message, from_remedies(each.remedies)) for each in warnings]
