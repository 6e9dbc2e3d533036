"""A host's limits, and the ways in which Spin's versions differ."""

import json
import re
import socket
from uuid import uuid4

import pytest

from support import builds
from support.app import answer
from support.problems import problem
from support.receiver import Reply
from support.waiting import wait_until
from support.worker import publish_many

ACME = "/v1/workspaces/acme"
SMALL_MEMORY = {"SPIN_MAX_INSTANCE_MEMORY": str(20 << 20)}
OUTCOMES = "select number, category, count(*) from hookspin.attempt_info group by 1, 2"


def publish_sized(db, count, size):
    db.execute(
        "select hookspin.publish('acme', 'a', to_json(repeat('x', %s))) from generate_series(1, %s)",
        [size - 2, count],
    )


@pytest.mark.parametrize("form", ["record", "message", "printed"])
def test_a_refusal_keeps_its_status_and_words_however_the_host_reports_errors(start_app, db, form):
    """Only the stand-in reads this variable. Spin has the form of its own version."""
    app = start_app(environment={"STAND_IN_ERRORS": form})
    problem(app.api.post(f"{ACME}/events", json={"type": "no spaces", "payload": 1}), 422, "type")
    problem(app.api.post(f"{ACME}/events", json={"type": "a", "payload": 1, "orderingKey": "\0"}), 422, "NUL")
    problem(app.api.get(f"{ACME}/deliveries/{'0' * 32}"), 404, "delivery")
    db.execute("insert into hookspin.sealing_keys values ('lost')")
    problem(app.wake(), 503, "sealing_key")
    db.execute("revoke execute on all routines in schema hookspin from hookspin_worker")
    problem(app.wake(), 503, "grant it the role hookspin_worker")


@pytest.mark.parametrize(("count", "size"), [(1000, 120_000), (40, 1 << 20), (5000, 4096)])
def test_a_default_run_fits_in_20_mib(start_app, db, receiver, count, size):
    app = start_app(environment=SMALL_MEMORY)
    app.subscribe(receiver.url, maxInFlight=1000)
    publish_sized(db, count, size)
    wait_until(lambda: app.dispatch()["claimed"] == 0, "the drain")
    assert db.rows(OUTCOMES) == [(1, "success", count)]
    assert {len(request.body) for request in receiver.requests} == {size}


def test_a_large_body_is_read_again_when_its_connection_breaks(app, db, receiver):
    receiver.script(Reply(reset=True))
    app.subscribe(receiver.url, retrySchedule=[])
    publish_sized(db, 1, 100_000)
    assert app.dispatch()["succeeded"] == 1
    assert [len(request.body) for request in receiver.requests] == [100_000] * 2


def test_a_stated_memory_limit_refuses_a_batch_that_would_pass_it(start_app):
    app = start_app(environment=SMALL_MEMORY, memory_mib=20)
    event = {"type": "a", "payload": "x" * 1_000_000}
    answer(app.api.post(f"{ACME}/events/batch", json={"events": [event] * 4}), 202)
    problem(app.api.post(f"{ACME}/events/batch", json={"events": [event] * 5}), 413, "4000 KiB")


def test_a_run_that_has_used_its_processor_time_leaves_the_rest_for_the_next(start_app, db, receiver):
    app = start_app(cpu_ms=100)
    app.subscribe(receiver.url)
    publish_sized(db, 1000, 120_000)
    assert 0 < app.dispatch(linger=True)["claimed"] < 1000
    wait_until(lambda: app.dispatch()["claimed"] == 0, "the drain", 180)
    assert db.rows(OUTCOMES) == [(1, "success", 1000)]


def test_a_run_of_15_seconds_sends_and_cuts_a_hanging_attempt_to_fit(start_app, db, receiver):
    app = start_app(run_seconds=15)
    receiver.reply(Reply(hang=True), "/hangs")
    app.subscribe(f"{receiver.url}/hangs"), app.subscribe(receiver.url)
    app.publish()
    assert app.dispatch(linger=True) == {"claimed": 2, "succeeded": 1, "failed": 1}
    assert db.one("select duration_ms from hookspin.attempts where category = 'timeout'") <= 12_000
    assert json.loads(wait_until(lambda: re.search(r'{"event":"run".*', app.log), "the log")[0])["durationMs"] < 15_000


def test_a_short_run_that_is_slow_to_start_still_sends(start_app, db, receiver):
    app = start_app(run_seconds=15)
    app.subscribe(receiver.url)
    app.publish()
    db.execute("create or replace function hookspin.lock_run_starts() returns void return pg_sleep(2.5)")
    assert app.dispatch()["succeeded"] == 1


@pytest.mark.parametrize(("every", "runs"), [(10, 1), (60, 2)])
def test_a_long_run_claims_for_most_of_a_minute_and_frequent_calls_add_none(start_app, db, every, runs):
    app = start_app(run_seconds=75)
    headers = {"X-Webhook-Worker-Key": app.worker_key}
    answer(app.http.post("/dispatch", headers=headers | {"Prefer": "respond-async"}), 202)
    claiming = "select extract(epoch from claiming_until - started_at) from hookspin.runs"
    assert 50 < wait_until(lambda: db.column(claiming), "the run")[0] < 60
    answer(app.http.post("/dispatch", params={"every": every, "linger": 0}, headers=headers), 200)
    assert len(db.column(claiming)) == runs


def test_a_failure_at_commit_keeps_its_code_and_is_in_the_databases_log(app, db):
    db.execute(
        """create function public.theirs() returns trigger language plpgsql as 'begin perform 1 / 0; end';
        create constraint trigger theirs after insert on hookspin.events initially deferred
        for each row execute function public.theirs()"""
    )
    problem(app.api.post(f"{ACME}/events", json={"type": "a", "payload": 1}), 503, "22012: see its log")
    assert "hookspin.publish_one failed with SQLSTATE 22012" in db.cluster.log


def test_publishing_under_any_contract_starts_no_run_beside_one_that_claims(app, db):
    headers = {"X-Webhook-Worker-Key": app.worker_key, "Prefer": "respond-async"}
    db.freeze()
    answer(app.http.post("/dispatch", headers=headers), 202)
    wait_until(lambda: db.column("select id from hookspin.runs"), "the run")
    db.execute(
        """create or replace function hookspin.lock_run_starts() returns void language sql
        as 'select hookspin.refuse(''PT500'', ''a needless run'')'"""
    )
    id = str(uuid4())
    task = {"type": "task.updated", "taskId": id, "taskVersion": 1, "actorId": id}
    run = {"type": "run.failed", "appId": id, "subjectId": id, "resourceVersion": 1, "state": "FAILED"}
    for path, body in [("task-events", task), ("run-events", run), ("events", {"type": "a", "payload": 1})] * 5:
        answer(app.api.post(f"/v1/workspaces/{id}/{path}", json=body), 202)
    assert "a needless run" not in app.log


def test_the_hermes_pages_runtime_config_starts_and_turns_pooling_off(start_app, db, receiver, tmp_path):
    [snippet] = re.findall(r"```toml\n(.*?)```", (builds.ROOT / "docs/hermes.md").read_text(), re.DOTALL)
    (tmp_path / "runtime.toml").write_text(snippet)
    app = start_app(runtime_config=tmp_path / "runtime.toml")
    app.subscribe(receiver.url, maxInFlight=1)
    publish_many(db, 3)
    assert (app.dispatch()["succeeded"], receiver.connections) == (3, 3)


def test_a_connection_outlives_a_request_that_was_answered_before_its_body_came(app):
    body = json.dumps({"confirm": "acme"}).encode()
    with socket.create_connection(("127.0.0.1", app.port)) as peer:
        peer.sendall(b"PUT /health HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % len(body))
        assert b" 405 " in peer.recv(65536)
        peer.sendall(body + b"GET /health HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n")
        assert b" 200 " in peer.makefile("rb").read()
