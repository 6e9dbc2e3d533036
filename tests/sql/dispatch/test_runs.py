import psycopg
import pytest

from support.history import History
from support.waiting import wait_until
from support.worker import Worker, change, only_delivery, publish, publish_many, subscribe

SLEEPERS = "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"


def begin_run(worker, *, unless_attended_ms=None):
    arguments = [worker.schema_version, worker.key_ids, unless_attended_ms]
    [(run,)] = worker.connection.execute("select hookspin.worker_begin_run(%s, %s, 27000, 27000, %s)", arguments)
    return run["id"]


@pytest.mark.parametrize(
    ("unfit", "fix"),
    [
        ({"key_ids": ["another-key"]}, "sealing_key"),
        ({"key_ids": None}, "sealing_key"),
        ({"schema_version": 0}, "deploy the newer component"),
        ({"schema_version": 1000}, "hookspin migrate"),
    ],
)
def test_an_unfit_worker_claims_nothing_but_may_still_report(db, worker, unfit, fix):
    subscribe(db)
    publish(db)
    flying = worker.claim_one()
    subscribe(db, "other")
    publish(db, "other")
    vars(worker).update(unfit)
    for call in (worker.claim, lambda: begin_run(worker)):
        with pytest.raises(psycopg.Error, match=fix) as refusal:
            call()
        assert refusal.value.sqlstate == ("HS002" if "key_ids" in unfit else "HS001")
    worker.report(flying)
    assert (only_delivery(db).ending, only_delivery(db, "other").attempt_count) == ("delivered", 0)


def test_an_exchange_with_nothing_to_do_still_returns_a_row(worker):
    # Spin never answers a query that has no rows.
    for slots in 0, 10:
        arguments = [worker.run_id, worker.schema_version, worker.key_ids, slots]
        rows = worker.connection.execute(
            "select more from hookspin.worker_exchange(%s, %s, %s, '[]', %s, 0, 0)", arguments
        )
        assert rows.fetchall() == [(False,)]


@pytest.mark.parametrize("work", ["a new event", "a retry", "a resumed subscription"])
def test_an_exchange_that_waits_reports_new_work_and_leaves_it_for_a_run_that_lives(db, worker, in_background, work):
    subscription = subscribe(db)
    worker.claim()
    if work == "a retry":
        publish(db)
        worker.drain(500)
    elif work == "a resumed subscription":
        change(db, subscription, state="paused")
        publish(db)
        assert worker.claim() == []

    # So new a run cannot know that it is far away.
    worker.round_trip_ms = 60_000
    waiting = in_background(worker.exchange, [], 10, [], 600_000)
    wait_until(lambda: db.one(SLEEPERS), "the exchange to wait")
    if work == "a new event":
        publish(db)
    elif work == "a retry":
        db.advance(6)
    else:
        change(db, subscription, state="active")
    assert (waiting.result(), worker.more) == ([], True)
    assert len(worker.exchange(slots=10, max_wait_ms=600_000)) == 1


def test_an_exchange_gives_up_when_its_wait_ends(worker):
    assert worker.exchange(slots=10, max_wait_ms=5) == []


def test_a_spare_run_starts_only_when_none_is_claiming(db, worker):
    running = begin_run(worker, unless_attended_ms=0)
    assert running is not None
    assert begin_run(worker, unless_attended_ms=0) is None
    worker.connection.execute("select hookspin.worker_end_run(%s)", [running])
    assert begin_run(worker, unless_attended_ms=0) is not None
    # That one is killed, and so never ends.
    db.advance(4)
    assert begin_run(worker, unless_attended_ms=0) is not None


def test_the_counts_of_ended_and_killed_runs_reach_the_totals_once(db, worker):
    subscribe(db, wait_seconds=[86400])
    publish_many(db, 3)
    worker.drain()
    worker.connection.execute("select hookspin.worker_end_run(%s)", [worker.run_id])
    publish_many(db, 2)
    Worker(db).drain(500)
    for _ in range(2):
        db.advance(3600)
        Worker(db)
    for table in "totals", "activity":
        assert db.one(f"select sum(succeeded) as a, sum(failed) as b from hookspin.{table}") == (3, 2)
    assert db.one("select count(*) from hookspin.runs") == 1


def test_a_long_timeout_waits_for_a_younger_run_and_holds_up_nobody(db, worker):
    subscribe(db, "patient", timeout_seconds=25)
    subscribe(db)
    publish(db, "patient"), publish(db)
    worker.max_budget_ms = 24_999
    assert [(attempt.workspace_id, attempt.budget_ms) for attempt in worker.claim()] == [("acme", 15_000)]
    # This asks the waker for another run, and leaves nothing for this one to spin on.
    assert db.one("select saturated_at is not null, hookspin.has_ready_lanes() from hookspin.runs") == (True, False)
    db.advance(0.25)
    assert Worker(db).claim_one().budget_ms == 25_000


@pytest.mark.parametrize(
    ("is_sending", "other_lingers_ms", "other_is_stopping", "gives_way"),
    [(False, 9000, False, True), (True, 9000, False, False), (False, 0, False, False), (False, 9000, True, False)],
)
def test_an_empty_run_too_old_for_a_lane_gives_way_to_one_that_outlasts_it(
    db, worker, is_sending, other_lingers_ms, other_is_stopping, gives_way
):
    subscribe(db, timeout_seconds=25)
    publish(db)
    db.execute("update hookspin.runs set claiming_until = hookspin.clock() + interval '5 s'")
    version = [worker.schema_version, worker.key_ids]
    db.execute("select hookspin.begin_run(%s, %s, 27000, 1000 + %s, 60000)", [*version, other_lingers_ms])
    db.execute("update hookspin.runs set is_stopping = %s where id <> %s", [other_is_stopping, worker.run_id])
    exchange = "select is_stopping from hookspin.exchange(%s, %s, %s, '[]', 256, %s, 0, max_budget_ms => 24000)"
    assert db.one(exchange, [worker.run_id, *version, int(is_sending)]) == gives_way


def test_a_distant_run_is_handed_what_comes_while_it_waits(db, worker, in_background):
    subscribe(db)
    publish_many(db, 10)
    worker.drain()
    worker.round_trip_ms = 60_000
    waiting = in_background(worker.exchange, [], 10, [], 600_000)
    wait_until(lambda: db.one(SLEEPERS), "the exchange to wait")
    event = publish(db)
    assert [attempt.event_id for attempt in waiting.result()] == [event]


def test_a_run_claims_ahead_only_for_prompt_endpoints(db, worker):
    for number in range(20):
        subscribe(db, str(number))
        publish_many(db, 100, str(number))
    db.advance(2)
    worker.ahead_slots = 500
    db.execute("update hookspin.lanes set share = 100, answered_at = hookspin.clock(), speed = 'slow'")
    slow = worker.claim()
    assert len(slow) == 128
    worker.report(slow)
    db.execute("update hookspin.lanes set speed = 'prompt'")
    assert len(worker.claim()) == 256 - 32 + 500


def test_a_schedulers_call_adds_a_run_beside_one_that_does_not_keep_up(db, worker):
    db.freeze()
    running = begin_run(worker)
    assert begin_run(worker, unless_attended_ms=11_000) is None
    db.execute("update hookspin.runs set saturated_at = hookspin.clock() where id = %s", [running])
    assert begin_run(worker, unless_attended_ms=0) is None
    assert begin_run(worker, unless_attended_ms=11_000) is not None


def test_a_stopping_instance_waits_for_a_run_that_has_not_been_seen_lately(db, worker):
    db.execute("update hookspin.runs set instance = 'a'")
    db.advance(20)
    assert History(db).call("stop_instance", instance="a") == 1
    History(db).call("end_run", run_id=worker.run_id)
    assert History(db).call("stop_instance", instance="a") == 0
