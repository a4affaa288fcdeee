"""What one replica parks or hands out for review, another sees."""

from functools import partial

from apm_task.application import asking, working
from apm_task.application.working import Outcome, Report
from apm_task.domain.plan.task import Status
from apm_task.domain.work.readiness import TaskFilter


def test_failed_claims_are_counted_across_replicas(new_replica):
    new_replica().create("A task")
    for _ in range(3):
        replica = new_replica()
        report = Report("1", "Stuck", replica.claim().claim.id)
        replica.write(partial(working.release, report=report, status=None, expected_holder=""), Outcome)
    assert [(item.kind, item.id) for item in new_replica().read(asking.inbox)] == [("parked", "1")]


def test_a_claim_to_review_holds_on_every_replica(new_replica):
    one, other = new_replica(), new_replica()
    one.create("A task")
    one.update("1", status=Status.REVIEW)
    review = partial(working.claim, name="", wanted=TaskFilter(), lease_seconds=0, claim_id="", review=True)
    one.write(partial(review, agent="bo"), Outcome)
    assert other.read(asking.inbox) == []
    assert other.read(partial(review, agent="cy")).task is None
