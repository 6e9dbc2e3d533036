"""When runs fail, every way of asking says so and names the cause."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.app import answer
from support.pgbouncer import pooled
from support.postgres import Cluster
from support.problems import problem
from support.waiting import wait_until

BREAK_CLAIMS = "alter table hookspin.claims add constraint theirs check (false)"


def assert_all_say(app, cli, cause, words):
    problem(app.api.get("/health"), 503, words)
    assert answer(app.http.get("/health"), 200) == {"status": "ok"}
    metrics = app.operator.get("/metrics").text.splitlines()
    assert {"hookspin_healthy 0", f'hookspin_fault{{cause="{cause}"}} 1'} <= set(metrics)
    status, doctor = cli("status", app=app), cli("doctor", app=app)
    assert (status.returncode, words in status.stderr) == (6, True), status
    assert any(line.startswith("FAIL") and words in line for line in doctor.stdout.splitlines()), doctor.stdout


def test_a_fault_that_only_a_run_meets(db, app, cli, receiver):
    app.subscribe(receiver.url)
    app.publish()
    db.execute(BREAK_CLAIMS)
    problem(app.wake(), 503, "theirs")
    assert_all_say(app, cli, "database", 'violates check constraint "theirs"')
    assert answer(app.api.get("/v1/overview"), 200)["fault"]["cause"] == "database"

    db.execute("alter table hookspin.claims drop constraint theirs")
    assert app.dispatch()["succeeded"] == 1
    answer(app.api.get("/health"), 200)
    metrics = app.operator.get("/metrics").text
    assert "hookspin_healthy 1" in metrics and "hookspin_fault" not in metrics


def test_a_fault_in_recording_is_told_at_once_and_no_idle_run_clears_it(db, app, receiver, in_background):
    app.subscribe(receiver.url)
    app.publish()
    db.execute("alter table hookspin.finished add constraint theirs check (false)")
    run = in_background(app.wake)
    wait_until(lambda: app.api.get("/health").status_code == 503, "health to fail")
    assert not run.done()
    app.kill()
    app.start()
    db.advance(10)
    assert app.dispatch()["claimed"] == 0
    problem(app.api.get("/health"), 503, "theirs")


@pytest.mark.parametrize(
    ("damage", "cause", "words"),
    [
        ("insert into hookspin.migrations values (999)", "schema", "deploy the newer component"),
        ("insert into hookspin.sealing_keys values ('lost')", "sealing_key", "sealing_key variable"),
        ("select hookspin.set_workers('migrator')", "privileges", "set_workers"),
        ("grant execute on all routines in schema hookspin to public", "privileges", "hookspin migrate"),
        ("revoke usage on schema hookspin from hookspin_worker", "privileges", "hookspin migrate"),
    ],
)
def test_a_ledger_that_this_component_cannot_serve(db, app, cli, damage, cause, words):
    db.execute(damage)
    problem(app.wake(), 503, words)
    assert_all_say(app, cli, cause, words)


def test_a_pooler_that_loses_prepared_statements(start_app):
    with Cluster() as cluster, pooled(cluster, "forgetful"), cluster.create_database() as db:
        app = start_app(db=db)
        with ThreadPoolExecutor(4) as threads:
            runs = lambda: [response.text for response in threads.map(lambda _: app.wake(), range(4))]  # noqa: E731
            wait_until(lambda: "pooler" in "".join(runs()), "a run to fail")
        for _ in range(5):
            problem(app.api.get("/health"), 503, "loses prepared statements")
        assert 'hookspin_fault{cause="pooler"} 1' in app.api.get("/metrics").text
