"""Endpoints that refuse because they are sent too much."""

import random
from dataclasses import dataclass
from datetime import timedelta
from types import SimpleNamespace

import pytest

from support.history import History
from support.worker import Worker, attempts_of, change, deliveries, publish, publish_many, subscribe

NEXT_TIMER = "select extract(epoch from min(wakes_at) - hookspin.clock())::float from hookspin.lanes"


@dataclass
class Bucket:
    """A token bucket, as nginx's limit_req is."""

    rate: float
    burst: float
    tokens: float = 1
    at: float = 0

    def admits(self, now):
        self.tokens, self.at = min(self.burst, self.tokens + (now - self.at) * self.rate), now
        self.tokens -= (is_admitted := self.tokens >= 1)
        return is_admitted


@dataclass
class Window:
    rate: float
    seconds: float
    window: int = 0
    count: int = 0

    def admits(self, now):
        if (window := int(now / self.seconds)) != self.window:
            self.window, self.count = window, 0
        self.count += 1
        return self.count <= self.rate * self.seconds


def send_against(db, worker, limiter, seconds, status, retry_after):
    """Returns each request's time and whether it was accepted."""
    log, now = [], 0
    while now < seconds:
        attempts = worker.exchange(slots=256)
        answers = [limiter.admits(now) for _ in attempts]
        log += [(now, answer) for answer in answers]
        step = 0.01 if attempts else max(db.one(NEXT_TIMER) or 0, 0.001)
        db.advance(step)
        now += step
        worker.exchange(
            attempt.result(200) if answer else attempt.result(status, retry_after_seconds=retry_after)
            for attempt, answer in zip(attempts, answers, strict=True)
        )
    return log


@pytest.mark.parametrize(
    ("limiter", "seconds", "status", "retry_after"),
    [
        (Bucket(1, 1), 600, 429, 30),
        (Bucket(0.2, 1), 900, 429, None),
        (Bucket(10, 1), 40, 503, None),
        (Bucket(40, 200, 200), 20, 429, 1),
        (Window(20, 1), 30, 429, None),
    ],
    ids=repr,
)
def test_a_limit_that_we_were_not_told_of_is_found(db, worker, limiter, seconds, status, retry_after):
    subscribe(db)
    publish_many(db, 1500)
    settled = [ok for at, ok in send_against(db, worker, limiter, seconds, status, retry_after) if at > seconds / 2]
    assert sum(settled) >= 0.7 * limiter.rate * seconds / 2
    assert settled.count(False) < 0.1 * len(settled)


def test_the_pace_rises_once_the_limit_is_lifted(db, worker):
    subscribe(db)
    publish_many(db, 3000)
    send_against(db, worker, Bucket(5, 1), 15, 429, None)
    for _ in range(600):
        worker.report(worker.exchange(slots=256))
        db.advance(0.1)
    assert db.one("select count(*) from hookspin.queue where stage = 'ready'") == 0


@pytest.mark.parametrize(("share", "status", "seconds"), [(0.05, 503, 120), (0.1, 429, 600), (0.3, 503, 900)])
def test_refusals_that_slowing_down_does_not_stop_do_not_hold_a_backlog(db, worker, share, status, seconds):
    subscribe(db, wait_seconds=[86400])
    publish_many(db, 1000)
    chance = random.Random(1)
    flaky = SimpleNamespace(admits=lambda _: chance.random() > share)
    assert len(send_against(db, worker, flaky, seconds, status, None)) == 1000


def test_an_odd_503_sets_no_pace(db, worker):
    subscribe(db, wait_seconds=[3600])
    for outcome in [503, 200, 200, 200, 503]:
        publish(db)
        worker.drain(outcome)
    publish_many(db, 20)
    assert len(worker.drain()) == 20


def test_a_pace_is_forgotten_after_a_quiet_minute(db, worker):
    subscribe(db, wait_seconds=[3600])
    publish(db)
    worker.drain(429)
    db.advance(61)
    publish_many(db, 10)
    assert len(worker.drain()) == 10


@pytest.mark.parametrize("status", [429, 502, 503, 504])
def test_an_overloaded_endpoints_share_shrinks(db, worker, status):
    subscribe(db)
    db.execute("update hookspin.lanes set share = 64, answered_at = hookspin.clock()")
    publish(db)
    worker.drain(status)
    assert db.one("select share from hookspin.lanes") == 32


@pytest.mark.parametrize(("status", "asked", "rest"), [(429, 30, 30), (503, 30, 30), (429, 86400, 900)])
def test_retry_after_rests_the_whole_subscription_and_spends_no_attempt(db, worker, status, asked, rest):
    subscribe(db)
    subscribe(db, "other")
    publish(db)
    worker.drain(status, retry_after_seconds=asked)
    db.advance(0.001)
    event = publish(db)
    publish(db, "other")
    db.advance(rest - 0.002)
    assert [attempt.workspace_id for attempt in worker.drain()] == ["other"]
    waiting = History(db).deliveries(event_id=event)[0]
    assert (waiting["attemptCount"], waiting["nextAttemptAt"]) == (
        0,
        f"{db.now() + timedelta(seconds=0.001):%Y-%m-%dT%H:%M:%S.%fZ}",
    )
    db.advance(0.001)
    assert len(worker.claim()) == 1


@pytest.mark.parametrize(("contract", "status"), [("standard", 500), ("standard", 502), ("automcp", 429)])
def test_no_other_retry_after_rests_a_subscription(db, worker, contract, status):
    subscribe(db, contract=contract)
    publish_many(db, 1, contract=contract)
    worker.drain(status, retry_after_seconds=300)
    publish_many(db, 1, contract=contract)
    assert len(worker.claim()) == 1


def test_resuming_ends_a_rest(db, worker):
    subscription = subscribe(db)
    publish(db)
    worker.drain(429, retry_after_seconds=600)
    publish(db)
    assert worker.claim() == []
    db.execute("select hookspin.set_subscription_state('acme', %s, 'api', 'active')", [subscription])
    assert len(worker.claim()) == 1


def test_a_rest_does_not_outlast_a_step_back_of_the_clock(db, worker):
    subscribe(db)
    publish(db)
    worker.drain(429, retry_after_seconds=60)
    db.advance(-3600)
    publish(db)
    assert len(Worker(db).claim()) == 1


@pytest.mark.parametrize("outcome", [410, 429, "timeout"])
def test_a_failed_test_event_changes_nothing_else(db, worker, outcome):
    subscription = subscribe(db, state="paused")
    publish_many(db, 3)
    worker.claim()
    lane = "select to_jsonb(lanes) - 'ready_at' from hookspin.lanes"
    before = db.one(lane)
    arguments = [worker.schema_version, worker.key_ids, subscription]
    [work] = worker.connection.execute("select * from hookspin.worker_lease_test_event(%s, %s, 'acme', %s)", arguments)
    worker.report(attempts_of(work), outcome, retry_after_seconds=60)
    assert db.one(lane) == before
    change(db, subscription, state="active")
    assert len(worker.drain()) == 3
    assert db.column("select type from hookspin.events where workspace_id = '_hookspin'") == []
    assert len([row for row in deliveries(db) if row.ending == "delivered"]) == 3


def test_timeouts_change_the_origins_spelling_and_a_refusal_changes_it_back(db, worker):
    subscribe(db, wait_seconds=[3600])
    spellings = []
    for outcome in "timeout", 200, 500, "timeout", "timeout", 404, 200:
        publish_many(db, 2)
        attempts = worker.claim()
        spellings.append(attempts[0].is_respelled)
        for attempt in attempts:
            worker.report(attempt, outcome)
    assert spellings == [False, True, True, True, False, True, False]
