"""What health checks learn of runs that fail."""

from support.history import History
from support.worker import Worker, publish, subscribe


def cause(db, worker):
    fitness = History(db).call("check_fitness", schema_version=worker.schema_version, key_ids=worker.key_ids)
    return fitness["fault"] and fitness["fault"]["cause"]


def test_a_fault_stands_until_a_later_run_works(db, worker):
    db.advance(1)
    History(db).call("record_run_fault", cause="database", message="It failed.")
    worker.claim()
    assert cause(db, worker) == "database"
    Worker(db).claim()
    assert cause(db, worker) is None


def test_one_good_run_does_not_clear_a_pooler(db, worker):
    History(db).call("record_run_fault", cause="pooler", message="It failed.")
    db.advance(5)
    later = Worker(db)
    later.claim()
    assert cause(db, worker) == "pooler"
    db.advance(60)
    later.claim()
    assert cause(db, worker) is None


def begin(db, worker):
    arguments = {"schema_version": worker.schema_version, "key_ids": worker.key_ids}
    return History(db).call("begin_run", **arguments, max_budget_ms=27000, linger_ms=27000, unless_attended_ms=0)["id"]


def test_runs_that_keep_dying_are_the_hosts_fault_but_one_death_is_not(db, worker):
    History(db).call("end_run", run_id=worker.run_id)
    for expected in None, "host":
        assert begin(db, worker)
        db.advance(4)
        assert cause(db, worker) == expected
    History(db).call("end_run", run_id=begin(db, worker))
    assert cause(db, worker) is None


def test_runs_and_deliveries_go_on_after_the_clock_steps_back(db, worker):
    subscribe(db, rate_count=1, rate_seconds=10)
    assert begin(db, worker)
    publish(db)
    worker.claim_one()
    db.advance(-3600)
    assert History(db).call("run_status")["claiming"] == 0
    assert begin(db, worker)
    event = publish(db)
    assert event in [attempt.event_id for attempt in Worker(db).drain()]
