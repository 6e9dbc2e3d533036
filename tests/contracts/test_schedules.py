"""Both contracts' retry schedules, walked on a stopped clock."""

from datetime import timedelta

import pytest

from support.worker import Worker, only_delivery, subscribe

WAITS = {"hermes": [30, 120, 600, 1800, 7200, 21600, 86400], "automcp": [30 * 3**n for n in range(7)]}
JITTER = {"hermes": 0, "automcp": 0.2}
LEASE = 60
DAY = 86400
TICK = timedelta(microseconds=1)


class Walk:
    """One delivery, and a worker for it."""

    def __init__(self, db, agent, contract):
        self.db, self.workspace, self.contract = db, agent.workspace, contract
        self.began = db.freeze()
        if contract == "hermes":
            agent.provision_in_sql()
            agent.publish_task_event()
        else:
            subscribe(db, agent.workspace, contract="automcp")
            agent.publish_run_event()
        self.worker = Worker(db)

    @property
    def delivery(self):
        return only_delivery(self.db, self.workspace)

    def elapsed(self):
        return (self.db.now() - self.began).total_seconds()

    def fail(self, outcome, **fields):
        """Makes one attempt and goes on to the next. Returns the seconds between them, or None after the last."""
        started = self.db.now()
        attempt = self.worker.claim_one()
        assert attempt.budget_ms == 10_000
        if outcome == "crash":
            self.db.advance(LEASE)
            assert self.worker.claim() == []
        else:
            self.worker.report(attempt, outcome, **fields)
        if self.delivery.ending:
            return None
        due = self.delivery.due_at
        self.db.freeze(due - TICK)
        assert self.worker.claim() == [], "an attempt started early"
        self.db.freeze(due)
        return (due - started).total_seconds()

    def assert_ended(self, ending, attempts):
        self.db.advance(30 * DAY)
        assert self.worker.claim() == []
        assert (self.delivery.ending, self.delivery.attempt_count) == (ending, attempts)


@pytest.mark.parametrize("contract", WAITS)
@pytest.mark.parametrize("outcomes", [[503] * 8, ["crash"] * 8, [429, "crash", "timeout", "crash"] * 2], ids=str)
@pytest.mark.parametrize("retry_after", [None, 500])
def test_eight_attempts_at_the_stated_times(db, agent, contract, outcomes, retry_after):
    walk = Walk(db, agent, contract)

    def fail(outcome):
        return walk.fail(outcome, retry_after_seconds=retry_after if isinstance(outcome, int) else None)

    for outcome, wait in zip(outcomes[:7], WAITS[contract], strict=True):
        floor = retry_after if retry_after and isinstance(outcome, int) else 0
        earliest, latest = (max(floor, seconds) for seconds in (wait, wait * (1 + JITTER[contract])))
        assert earliest <= fail(outcome) - (LEASE if outcome == "crash" else 0) <= latest
    assert fail(outcomes[7]) is None

    walk.assert_ended("exhausted", 8)
    categories = [{"crash": "interrupted", "timeout": "timeout"}.get(outcome, "http_error") for outcome in outcomes]
    assert db.column("select category from hookspin.attempt_info order by number") == categories


@pytest.mark.parametrize(("retry_after", "total"), [(None, 117_750), (10**9, 604_800)])
def test_a_hermes_cycle_lasts_as_long_as_receivers_are_told(db, agent, retry_after, total):
    walk = Walk(db, agent, "hermes")
    while walk.fail(429, retry_after_seconds=retry_after):
        pass
    assert walk.elapsed() == total
    walk.assert_ended("exhausted", 8)


def test_an_automcp_retry_that_would_fall_outside_the_day_expires(db, agent):
    walk = Walk(db, agent, "automcp")
    assert [walk.fail(503, retry_after_seconds=40_000) for _ in range(3)] == [40_000, 40_000, None]
    walk.assert_ended("expired", 3)


def test_an_automcp_delivery_that_no_run_reached_in_a_day_expires_and_can_be_redelivered(db, agent):
    walk = Walk(db, agent, "automcp")
    walk.fail(503)
    walk.assert_ended("expired", 1)

    for _ in "after expiry", "after success":
        agent.worker.execute(
            "select hookspin.worker_replay_delivery('operator', %s, %s)", [agent.workspace, walk.delivery.id]
        )
        assert 30 <= walk.fail(503) <= 36
        walk.worker.report(walk.worker.claim_one(), 200)
        assert walk.delivery.ending == "delivered"
    assert (walk.delivery.attempt_count, walk.delivery.replay_count) == (5, 2)


@pytest.mark.parametrize(("contract", "retried"), [("automcp", [429, 500, 599]), ("hermes", [408, 429, 500, 599])])
def test_which_statuses_retry(db, agent, contract, retried):
    walk = Walk(db, agent, contract)
    seen = []
    for status in 301, 400, 401, 404, 408, 410, 429, 500, 599:
        if walk.fail(status):
            seen.append(status)
        else:
            assert walk.delivery.ending == "refused"
            agent.worker.execute(
                "select hookspin.worker_replay_delivery('api', %s, %s)", [agent.workspace, walk.delivery.id]
            )
    assert seen == retried


def test_hermes_gets_five_at_a_time_and_25_a_minute_across_runs(db, agent):
    db.freeze()
    agent.provision_in_sql()
    for _ in range(40):
        agent.publish_task_event()
    runs = [Worker(db), Worker(db)]

    def batch_sizes():
        sizes = []
        while attempts := runs[0].claim() + runs[1].claim():
            sizes.append(len(attempts))
            runs[0].report(attempts, 200)
            runs.reverse()
        return sizes

    first_minute = batch_sizes()
    assert (sum(first_minute), max(first_minute)) == (25, 5)
    db.advance(timedelta(seconds=60) - TICK)
    assert batch_sizes() == []
    db.advance(TICK)
    assert sum(batch_sizes()) == 15
    assert db.one("select sum(attempt_count) from hookspin.finished") == 40
