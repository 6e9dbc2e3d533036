import pytest

from support.worker import Worker, change, deliveries, publish_many, subscribe


@pytest.mark.parametrize(("columns", "limit"), [({"max_in_flight": 2}, 2), ({"contract": "hermes"}, 5)])
def test_the_in_flight_limit_holds_across_runs(db, worker, columns, limit):
    subscribe(db, **columns)
    publish_many(db, 20, contract=columns.get("contract", "standard"))
    worker.report(worker.claim())
    flying = worker.claim()
    other = Worker(db)
    assert (len(flying), other.claim()) == (limit, [])
    worker.report(flying[0])
    other.claim_one()
    assert worker.claim() == []


def test_slots_lost_in_a_crash_come_back_when_the_leases_expire(db, worker):
    subscribe(db, max_in_flight=2)
    publish_many(db, 10)
    assert len(worker.claim()) == 2
    db.advance(59)
    assert Worker(db).claim() == []
    db.advance(1)
    assert len(Worker(db).claim()) == 2


@pytest.mark.parametrize(("columns", "limit"), [({"max_in_flight": 3}, 3), ({"rate_count": 2, "rate_seconds": 9}, 2)])
def test_runs_that_claim_at_the_same_moment_share_one_limit(db, worker, in_background, columns, limit):
    for _ in range(30):
        subscribe(db, **columns)
    publish_many(db, 10)
    claims = [in_background(run.claim) for run in [Worker(db) for _ in range(6)]]
    assert sum(len(claim.result()) for claim in claims) + len(worker.claim()) == 30 * limit


@pytest.mark.parametrize(("count", "seconds"), [(10, 1), (7, 60), (1, 3600)])
def test_no_window_holds_more_attempts_than_the_rate_and_waiting_spends_none(db, worker, count, seconds):
    subscribe(db, rate_count=count, rate_seconds=seconds)
    runs = [worker, Worker(db)]
    for step in range(42):
        # A trickle and then a flood, so that claims fall all over the window.
        publish_many(db, 1 if step < 3 else 5 * count - 3 if step == 3 else 0)
        runs[step % 2].drain()
        db.advance(seconds * 0.15)
    starts = db.column("select started_at from hookspin.attempt_info order by 1")
    assert all((last - first).total_seconds() >= seconds for first, last in zip(starts, starts[count:], strict=False))
    assert [(row.ending, row.attempt_count) for row in deliveries(db)] == [("delivered", 1)] * 5 * count


def test_failed_attempts_count_towards_the_rate(db, worker):
    subscribe(db, rate_count=2, rate_seconds=60)
    publish_many(db, 2)
    assert len(worker.drain(500)) == 2
    db.advance(59)
    assert worker.claim() == []
    db.advance(1)
    assert len(worker.claim()) == 2


def test_lifting_a_rate_limit_releases_what_it_held(db, worker):
    subscription = subscribe(db, rate_count=1, rate_seconds=3600)
    publish_many(db, 10)
    assert len(worker.drain()) == 1
    change(db, subscription, rate_count=None, rate_seconds=None)
    assert len(worker.drain()) == 9


def test_a_rate_limit_opens_again_while_an_answer_is_outstanding(db, worker):
    subscribe(db, rate_count=1, rate_seconds=1)
    publish_many(db, 3)
    for _ in range(3):
        worker.claim_one()
        db.advance(1)
