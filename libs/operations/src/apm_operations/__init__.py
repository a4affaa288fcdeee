"""Long work as stored operations: one runner each, true progress, and checkpoints that outlive a crash.

Use cases know only `Run`. A service's adapters start them through `runner.Operations`, over a `store.OperationStore`.
"""

from contextlib import AbstractAsyncContextManager
from typing import Protocol


class Run(Protocol):
    """What running work may do with its operation."""

    async def report(self, percent: float, message: str) -> None: ...

    def recall(self, name: str) -> bytes | None:
        """Give a checkpoint of this run, or of an unfinished earlier run of the same request."""

    async def remember(self, name: str, content: bytes) -> None:
        """Store a checkpoint. It is kept until a run of the same request completes."""

    def alone(self, name: str) -> AbstractAsyncContextManager[None]:
        """Keep out the project's other runs, in any process, that ask for this name. Call no outside service in it."""
