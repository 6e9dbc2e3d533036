"""The backlog, the counters and the overview."""

from datetime import UTC, datetime

from support.history import History, refused
from support.worker import Worker, change, publish, publish_many, subscribe


def backlog(db):
    """The figures that are not zero."""
    return {name: value for name, value in History(db).call("activity_now")["backlog"].items() if value}


def test_the_backlog_ages_when_the_scheduler_stops(db):
    db.freeze()
    subscribe(db, wait_seconds=[100, 100])
    paused = subscribe(db, "resting")
    change(db, paused, state="paused")
    publish(db, "resting")
    publish_many(db, 2)
    worker = Worker(db)
    retried, _lost = worker.claim()
    worker.report(retried, 500, retry_after_seconds=300)
    assert backlog(db) == {"in_flight": 1, "waiting": 1, "paused": 1}

    publish(db)
    db.advance(90)
    assert backlog(db) == {"due": 2, "oldest_due_seconds": 90, "waiting": 1, "paused": 1}
    db.advance(910)
    assert backlog(db) == {"due": 3, "oldest_due_seconds": 1000, "paused": 1}


def test_a_resumed_subscriptions_work_is_due_before_any_run_has_looked(db, worker):
    subscription = subscribe(db, state="paused")
    publish_many(db, 200)
    assert backlog(db) == {"paused": 200}
    assert worker.claim() == []
    assert backlog(db) == {"paused": 200}
    change(db, subscription, state="active")
    assert backlog(db)["due"] == 200


def test_only_what_a_rate_limit_admits_is_due(db, worker):
    subscribe(db, rate_count=3, rate_seconds=60)
    publish_many(db, 10)
    assert (backlog(db)["due"], backlog(db)["rate_limited"]) == (3, 7)
    worker.drain()
    assert backlog(db) == {"rate_limited": 7}
    db.advance(61)
    assert (backlog(db)["due"], backlog(db)["rate_limited"]) == (3, 4)


def test_work_behind_an_ordering_key_or_a_breaker_is_waiting(db, worker):
    subscribe(db, ordered=True)
    for _ in range(3):
        publish(db, ordering_key="k")
    assert (backlog(db)["due"], backlog(db)["waiting"]) == (1, 2)
    worker.claim_one()
    assert backlog(db) == {"in_flight": 1, "waiting": 2}

    subscribe(db, "broken")
    publish_many(db, 5, "broken")
    db.execute("update hookspin.lanes set probe_at = hookspin.clock() + '10 s' where workspace_id = 'broken'")
    assert backlog(db) == {"in_flight": 1, "waiting": 7}
    db.advance(15)
    assert backlog(db) == {"due": 1, "oldest_due_seconds": 5, "in_flight": 1, "waiting": 6}


def test_a_disabled_subscriptions_queue_is_not_counted(db, worker):
    subscription = subscribe(db)
    publish_many(db, 10)
    flying = worker.claim()
    change(db, subscription, state="disabled")
    assert backlog(db) == {"in_flight": len(flying)}


def test_counters_and_series_count_live_and_folded_runs_once(db):
    db.freeze(datetime(2030, 1, 1, 12, 0, 30, tzinfo=UTC))
    subscribe(db)
    publish_many(db, 3)
    Worker(db).drain()
    db.advance(600)
    publish(db)
    Worker(db).drain(500)
    assert db.one("select count(*) from hookspin.activity") == 1
    history = History(db)

    metrics = history.call("metrics")
    assert [metrics[name] for name in ("succeeded", "failed", "duration_ms", "failing")] == [3, 1, 40, 1]
    series = history.call("overview", hours=1)["series"]
    assert len(series) == 61
    assert [period for period in series if period["averageMs"] is not None] == [
        {"at": "2030-01-01T12:00:00.000000Z", "succeeded": 3, "failed": 0, "averageMs": 10},
        {"at": "2030-01-01T12:10:00.000000Z", "succeeded": 0, "failed": 1, "averageMs": 10},
    ]
    month = history.call("overview", hours=720)["series"]
    assert (len(month), month[-1]["succeeded"], month[-1]["failed"]) == (61, 3, 1)
    with refused("PT422", "hours"):
        history.call("overview", hours=0)


def test_the_worst_endpoints_come_first_and_show_only_their_origin(db):
    for workspace, failures in [("bad", 1), ("worse", 3), ("deleted", 4)]:
        subscription = subscribe(db, workspace, url=f"https://{workspace}.example.com/secret?secret")
        publish_many(db, failures, workspace)
    Worker(db).drain(503)
    change(db, subscription, state="deleted")
    history = History(db)

    worst = history.call("overview")["worstEndpoints"]
    assert [(each["origin"], each["failures"], each["lastStatus"]) for each in worst] == [
        ("https://worse.example.com", 3, 503),
        ("https://bad.example.com", 1, 503),
    ]
    db.advance(25 * 3600)
    assert history.call("overview")["worstEndpoints"] == []


def test_histograms_and_failures_count_each_attempt_once_in_live_and_folded_runs(db):
    db.freeze()
    subscribe(db)
    for age, outcome, ms in [(0.1, 200, 5), (0.101, 200, 6), (90_000, 200, 900), (1, "tls", 900)]:
        publish(db)
        db.advance(age)
        worker = Worker(db)
        attempt = worker.claim_one()
        for _ in range(2):
            worker.report(attempt, outcome, durations_ms=[ms])
    assert db.one("select succeeded from hookspin.totals") == 2

    metrics = History(db).call("metrics")
    attempts, deliveries = dict(metrics["attempt_buckets"]), dict(metrics["delivery_buckets"])
    assert [attempts[bound] for bound in (5, 10, 500, 1000, 86_400_000)] == [1, 2, 2, 4, 4]
    assert [deliveries[bound] for bound in (50, 100, 250, 86_400_000)] == [0, 1, 2, 2]
    assert (metrics["delivery_count"], metrics["delivery_ms"]) == (3, 90_000_201)
    assert {name: count for name, count in metrics["failures"].items() if count} == {"tls": 1}
