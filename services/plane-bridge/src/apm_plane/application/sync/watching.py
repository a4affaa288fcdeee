"""Syncing again and again."""

from collections import deque
from dataclasses import replace
from itertools import count

from apm_errors import ApmError, Code
from apm_plane.application.sync.context import Ports, Scope
from apm_plane.application.sync.following import sync_and_follow
from apm_plane.application.sync.ports import Plan
from apm_plane.application.sync.syncing import Outcome
from apm_plane.domain.errors import PlaneCode

_DEFAULT_PAUSE_SECONDS = 30
_WOKEN_PAUSE_SECONDS = 5
_MAX_BACKOFF_SECONDS = 300
_ROUNDS_BETWEEN_ROLES = 10
_TRANSIENT = (Code.UNAVAILABLE, Code.RATE_LIMITED, Code.BUSY, Code.DEADLINE_EXCEEDED, PlaneCode.OUTCOME_UNKNOWN)
_FATAL = (Code.UNAUTHENTICATED, Code.NOT_CONFIGURED, Code.FORMAT_TOO_NEW)


async def workspaces_of(plan: Plan) -> set[str]:
    """Give those that it has a link or a rule for."""
    links = (task.link for task in await plan.read(missing_ok=True) if task.link)
    return ({link.workspace for link in links} | {rule.workspace for rule in await plan.rules()}) - {""}


class Watch:
    def __init__(self, scope: Scope, pause_seconds: int) -> None:
        self._scope = scope
        self._pause_seconds = pause_seconds or _DEFAULT_PAUSE_SECONDS
        self._rounds = count()
        self._failures = 0
        self._has_worked = False
        self._to_audit = deque[str]()

    @property
    def pause_seconds(self) -> int:
        return max(self._pause_seconds, min(self._pause_seconds << min(self._failures, 10), _MAX_BACKOFF_SECONDS))

    @property
    def least_pause_seconds(self) -> int:
        """Even when it is woken: our own writes send webhooks too, and anyone who saw one can send it again."""
        return self.pause_seconds if self._failures else min(self.pause_seconds, _WOKEN_PAUSE_SECONDS)

    async def sync(self, ports: Ports) -> Outcome:
        """An idle round also reads one item's blockers, in turn, to find a change that hid behind a write of ours."""
        is_for_roles = next(self._rounds) % _ROUNDS_BETWEEN_ROLES == 0  # which get the request that no audit takes
        audited = [self._to_audit.popleft()] if self._to_audit and not is_for_roles else []
        outcome = await sync_and_follow(ports, replace(self._scope, audited=audited))
        self._scope, self._failures, self._has_worked = replace(self._scope, full=False), 0, True
        if not self._to_audit:
            self._to_audit.extend(task.link.item_id for task in outcome.tasks.values() if task.link)
        return outcome

    def should_retry(self, error: ApmError) -> bool:
        """At first, most failures are the caller's to mend. Later they are things like a merge that is under way."""
        self._failures += 1
        return error.code not in _FATAL if self._has_worked else error.code in _TRANSIENT
