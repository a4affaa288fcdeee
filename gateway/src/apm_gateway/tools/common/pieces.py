"""Sending a service files that are too large for one message."""

from collections.abc import Iterable, Iterator

from apm_contracts.common.v1.common_pb2 import Document
from apm_gateway.toolkit.project import Attachment

MOST_BYTES = 256 << 20
_PIECE_BYTES = 1 << 20


def in_pieces(documents: Iterable[Document | Attachment]) -> Iterator[Document]:
    for document in documents:
        content = document.content
        for start in range(0, len(content) or 1, _PIECE_BYTES):
            yield Document(name=document.name, content=content[start : start + _PIECE_BYTES])
