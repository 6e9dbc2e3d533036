"""Faults on our side: they lose nothing, and they do not use up the queue."""

import collections
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from standardwebhooks import Webhook

from support.app import answer
from support.outcomes import deliveries, delivery
from support.receiver import Reply


def test_killing_the_runtime_in_mid_flight_loses_nothing(app, db, receiver):
    subscription = app.subscribe(receiver.url)
    receiver.reply(Reply(hang=True))
    db.freeze()
    events = [app.publish() for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        run = pool.submit(app.dispatch)
        receiver.wait_for(3)
        app.kill()
        with pytest.raises(httpx.TransportError):
            run.result()
    receiver.release()
    app.start()

    # The lease lasts 60 s, and the first wait 5 s or a little more.
    for seconds in 0, 64:
        db.advance(seconds)
        assert app.dispatch()["claimed"] == 0
    db.advance(2)
    assert app.dispatch() == {"claimed": 3, "succeeded": 3, "failed": 0}

    assert collections.Counter(request.headers["webhook-id"] for request in receiver.requests) == dict.fromkeys(
        events, 2
    )
    assert [item.attempts for item in deliveries(db, subscription)] == [[["interrupted", None], ["success", 200]]] * 3
    assert [(item["state"], item["attemptCount"]) for item in app.deliveries()] == [("succeeded", 2)] * 3


def test_a_bad_row_affects_only_its_own_delivery(start_app, db, receiver):
    not_in_the_allowlist = f"http://localhost:{receiver.port}"
    app = start_app(exempt_origins=f"{receiver.url},{not_in_the_allowlist}")
    names = ["healthy", "secret", "headers", "url", "denied"]
    healthy, bad_secret, bad_headers, bad_url, denied = (
        app.subscribe(f"{receiver.url}/{name}", headers={"x-name": name}) for name in names
    )
    db.execute("update hookspin.secrets set sealed = left(sealed, -8) where subscription_id = %s", [bad_secret["id"]])
    change = "update hookspin.subscriptions set {} where id = %s"
    db.execute(change.format("sealed_headers = left(sealed_headers, -8)"), [bad_headers["id"]])
    # On Spin this name would reach the application itself, and trap the instance.
    db.execute(change.format("url = 'https://x.spin.internal/'"), [bad_url["id"]])
    db.execute(change.format("url = %s"), [not_in_the_allowlist, denied["id"]])
    db.freeze()
    app.publish()

    assert app.dispatch() == {"claimed": 5, "succeeded": 1, "failed": 4}

    assert [request.path for request in receiver.requests] == ["/healthy"]
    results = [delivery(db, each) for each in (healthy, bad_secret, bad_headers, bad_url, denied)]
    assert [(result.standing, result.attempts[0][0]) for result in results] == [
        ("delivered", "success"),
        ("waiting", "missing_configuration"),
        ("waiting", "missing_configuration"),
        ("refused", "destination_rejected"),
        ("waiting", "missing_configuration"),
    ]


def test_a_run_that_cannot_send_claims_nothing_and_says_why(app, start_app, db, receiver):
    subscription = app.subscribe(receiver.url)
    app.publish()

    with_another_key = start_app(sealing_key="a key that sealed nothing in this ledger")
    assert "sealing_key" in answer(with_another_key.wake(), 503)["detail"]
    db.execute("insert into hookspin.migrations (version) values (1000)")
    assert "version 1000" in answer(app.wake(), 503)["detail"]
    db.execute("delete from hookspin.migrations where version = 1000")
    db.execute("alter schema hookspin rename to elsewhere")
    assert "hookspin migrate" in answer(app.wake(), 503)["detail"]
    db.execute("alter schema elsewhere rename to hookspin")

    assert (delivery(db, subscription).attempt_count, receiver.connections) == (0, 0)
    assert app.dispatch()["succeeded"] == 1


def test_two_runs_and_a_slow_receiver_make_no_duplicate(app, db, receiver):
    subscription = app.subscribe(receiver.url)
    receiver.reply(Reply(delay=9))
    events = [app.publish() for _ in range(50)]

    def keep_running():
        while len(receiver.requests) < len(events):
            app.dispatch(linger=True)

    with ThreadPoolExecutor() as pool:
        for runs in [pool.submit(keep_running) for _ in range(2)]:
            runs.result()

    assert sorted(request.headers["webhook-id"] for request in receiver.requests) == sorted(events)
    assert [item.attempts for item in deliveries(db, subscription)] == [[["success", 200]]] * 50


def test_the_largest_bodies_are_sent_within_the_memory_limit(app, db, receiver):
    """Together they are larger than the 128 MiB that the stand-in and hosted runtimes allow."""
    for number in range(40):
        app.subscribe(f"{receiver.url}/{number}", f"tenant-{number % 8}")
    db.execute("""
        select hookspin.publish('tenant-' || n % 8, 'large', to_json(repeat('"', 524287)))
        from generate_series(1, 32) as n
    """)

    while app.dispatch()["claimed"]:
        pass

    assert [len(request.body) for request in receiver.requests] == [2**20] * 160
    assert db.one("select count(*) from hookspin.finished where ending = 'delivered' and attempt_count = 1") == 160


def test_after_a_kill_all_but_the_interrupted_attempts_go_on_within_seconds(db, app, receiver, in_background):
    db.freeze()
    receiver.script(*[Reply(hang=True)] * 4)
    app.subscribe(receiver.url)
    for _ in range(20):
        app.publish()
    in_background(app.wake)
    receiver.wait_for(4)
    app.kill()
    app.start()
    db.advance(4)
    assert app.dispatch() == {"claimed": 16, "succeeded": 16, "failed": 0}


def test_an_old_secret_that_does_not_open_leaves_the_current_one_to_sign(db, app, receiver):
    subscription = app.subscribe(receiver.url)
    rotated = app.api.post(f"/v1/workspaces/acme/subscriptions/{subscription['id']}/rotate-secret", json={})
    db.execute("update hookspin.secrets set sealed = left(sealed, -8) where expires_at is not null")
    app.publish()
    app.dispatch()
    [request] = receiver.requests
    Webhook(rotated.json()["secret"]).verify(request.body, request.headers)
