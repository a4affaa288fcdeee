"""What a run may still use: its money, and its clients."""

from collections import Counter
from collections.abc import Sequence

_LEAST_PAUSE_SECONDS, _GUESSED_PAUSE_SECONDS, _LONGEST_GUESS_SECONDS = 5, 60, 1800
_CRUMBS = 0.01  # of the budget: too little to start an agent on


class Budget:
    """Each agent gets a share, so that those who work side by side can't each spend the whole."""

    def __init__(self, total: float | None, agents: int) -> None:
        self._total, self._agents = total, agents
        self._spent = 0.0
        self._shares: dict[str, float] = {}

    @property
    def is_spent(self) -> bool:
        return self._total is not None and self._total - self._spent <= self._total * _CRUMBS

    @property
    def has_room(self) -> bool:
        return self._total is None or self._free > self._total * _CRUMBS

    @property
    def _free(self) -> float:
        return (self._total or 0) - self._spent - sum(self._shares.values())

    def reserve(self, agent: str) -> None:
        self._shares[agent] = self._free / max(self._agents - len(self._shares), 1)

    def share_of(self, agent: str) -> float | None:
        return None if self._total is None else self._shares[agent]

    def charge(self, agent: str, cost: float | None) -> None:
        """An agent that did not say what it cost may have spent all of its share."""
        cost = self._shares[agent] if cost is None else cost
        self._spent += cost
        self._shares[agent] = max(self._shares[agent] - cost, 0)

    def release(self, agent: str) -> None:
        del self._shares[agent]


class Clients:
    """Shares the work among the clients that can take any."""

    def __init__(self, workers: Sequence[str]) -> None:
        self.workers = list(workers)
        self.paused_until: dict[str, float] = {}
        self._limits_in_a_row: Counter[str] = Counter()

    def is_paused(self, client: str, now: float) -> bool:
        return self.paused_until.get(client, 0) > now

    def free(self, now: float) -> list[str]:
        return [client for client in self.workers if not self.is_paused(client, now)]

    def took_a_task(self, client: str) -> None:
        if client in self.workers:
            self.workers.remove(client)
            self.workers.append(client)

    def pause(self, client: str, until: float, now: float) -> float:
        """The pause doubles each time, for a client that names no time or keeps naming one that is past."""
        self._limits_in_a_row[client] += not self.is_paused(client, now)
        first = _LEAST_PAUSE_SECONDS if until else _GUESSED_PAUSE_SECONDS
        least = min(first * 2 ** max(self._limits_in_a_row[client] - 1, 0), _LONGEST_GUESS_SECONDS)
        until = max(until, now + least, self.paused_until.get(client, 0))
        self.paused_until[client] = until
        return until

    def worked(self, client: str) -> None:
        del self._limits_in_a_row[client]

    def drop(self, client: str) -> None:
        self.workers = [each for each in self.workers if each != client]
