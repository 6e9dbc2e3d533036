"""Slow steps run beside the application, and again after an interruption."""

import pytest

from support.agents import sqlstate
from support.app import answer
from support.waiting import wait_until
from support.worker import publish, publish_many

INDEX = "create index concurrently if not exists events_by_size on hookspin.events (size)"
BATCH = """
-- The rows that are left.
with moved as (
    update hookspin.events set size = length(body)
    where (workspace_id, id) in (select workspace_id, id from hookspin.events where size is null limit 10)
    returning 1
)
select count(*) from moved
"""
IS_VALID = "select indisvalid from pg_index where indexrelid = to_regclass('hookspin.events_by_size')"
BUILDERS = "select pid from pg_stat_activity where datname = current_database() and wait_event = 'virtualxid'"


@pytest.fixture
def slow_release(db, release):
    publish_many(db, 35)
    release.add_migration("alter table hookspin.events add size integer, alter size set default 0")
    release.write("online/1_index.sql", INDEX)
    release.write("online/2_sizes.sql", BATCH)
    return release


def is_finished(db):
    return (
        db.column(IS_VALID) == [True]
        and db.one("select count(*) from hookspin.events where size is null") == 0
        and not db.one("select bool_or(is_unfinished) from hookspin.migrations")
    )


def old_snapshot(db):
    """An index build cannot finish while this is open."""
    reader = db.connect()
    reader.execute("begin isolation level repeatable read; select 1")
    return reader


def test_publishers_go_on_during_an_index_build_and_an_interrupted_one_is_redone(db, slow_release):
    reader = old_snapshot(db)
    migrator = slow_release.start(db)
    [builder] = wait_until(lambda: db.column(BUILDERS), "the build to wait")
    db.execute("set lock_timeout = '10s'")
    publish(db)
    db.execute("select pg_terminate_backend(%s)", [builder])
    assert migrator.popen.wait() != 0
    assert db.column(IS_VALID) == [False]
    assert db.one("select bool_or(is_unfinished) from hookspin.migrations")
    reader.close()
    slow_release.apply(db)
    assert is_finished(db)


def test_a_failed_batch_keeps_those_before_it(db, slow_release):
    slow_release.write("online/2_sizes.sql", BATCH.replace("count(*)", "count(*) + 0 / (count(*) - 5)"))
    assert "run this again" in slow_release.try_on(db).stderr
    assert db.one("select count(size) from hookspin.events") == 30
    slow_release.write("online/2_sizes.sql", BATCH)
    slow_release.apply(db)
    assert is_finished(db)


def test_two_migrators_take_turns_at_the_slow_steps(db, slow_release):
    reader = old_snapshot(db)
    first = slow_release.start(db)
    wait_until(lambda: db.column(BUILDERS), "the build to wait")
    second = slow_release.start(db)
    asking = "select count(*) from pg_stat_activity where datname = current_database() and query ~ '^select pg_try_adv'"
    wait_until(lambda: db.one(asking), "the second to ask for its turn")
    reader.close()
    assert [first.popen.wait(), second.popen.wait()] == [0, 0], second.output
    assert is_finished(db)


def test_somebody_elses_unfinished_index_is_left_alone(db, slow_release):
    assert sqlstate(db.execute, "create unique index concurrently theirs on hookspin.events (type)") == "23505"
    db.execute("update pg_index set indisready = false where indexrelid = 'hookspin.theirs'::regclass")
    slow_release.apply(db)
    assert db.one("select to_regclass('hookspin.theirs')")


def test_a_printed_script_does_the_steps_in_its_transaction(db, slow_release):
    assert sqlstate(db.execute, "create unique index concurrently events_by_size on hookspin.events (type)") == "23505"
    db.connect("migrator").execute(slow_release.apply(db, "--print").stdout)
    assert is_finished(db)


def test_health_says_that_steps_are_left(app, db):
    db.execute("update hookspin.migrations set is_unfinished = true")
    assert any("hookspin migrate" in warning for warning in answer(app.api.get("/health"), 200)["warnings"])
