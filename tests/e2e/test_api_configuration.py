"""Wrong variables, an absent database, and changing keys."""

import secrets
import socket

from standardwebhooks import Webhook

from support import builds
from support.app import KEYS, answer
from support.problems import problem

SUBSCRIPTIONS = "/v1/workspaces/acme/subscriptions"


def restart(app, **variables):
    app.kill()
    app.variables |= variables
    app.start()


def wake(app, key):
    return app.http.post("/dispatch?linger=0", headers={"X-Webhook-Worker-Key": key})


def test_a_missing_or_weak_variable_is_named(start_app):
    app = start_app(worker_key=None, database_url=None, sealing_key=None)
    assert answer(app.http.get("/health"), 200) == {"status": "ok"}
    problem(wake(app, ""), 503, "SPIN_VARIABLE_WORKER_KEY")
    problem(app.api.get(SUBSCRIPTIONS), 503, "database_url (SPIN_VARIABLE_DATABASE_URL) is not set")
    problem(app.api.post(SUBSCRIPTIONS, json={"url": "https://example.com"}), 503, "sealing_key")

    restart(app, worker_key="x" * 31, operator_key=app.api_key)
    problem(wake(app, "x" * 31), 503, "under 32 characters")
    problem(app.api.get(SUBSCRIPTIONS), 503, "must differ from operator_key")

    restart(app, worker_key=app.api_key, operator_key="")
    problem(wake(app, app.api_key), 503, "must differ from api_key")


def test_a_database_that_is_down_gives_a_503_without_its_address(start_app):
    with socket.socket() as unanswered:
        # A port that is bound and not listening refuses connections, and no one else can take it.
        unanswered.bind(("127.0.0.1", 0))
        port = unanswered.getsockname()[1]
        app = start_app(database_url=f"postgres://someone:hunter2@127.0.0.1:{port}/books")
        for response in (app.api.get("/health"), app.api.get(SUBSCRIPTIONS), app.wake()):
            problem(response, 503, "cannot be reached")
            assert not any(part in response.text for part in ("someone", "hunter2", "127.0.0.1", str(port), "books"))
    assert answer(app.http.get("/health"), 200) == {"status": "ok"}
    assert "hunter2" not in app.log


def test_health_names_each_step_that_a_new_database_lacks(start_app, empty_db):
    app = start_app(db=empty_db)
    problem(app.api.get("/health"), 503, "hookspin migrate")
    empty_db.migrate()
    assert answer(app.api.get("/health"), 200)["lastRun"] is None
    empty_db.execute("revoke usage on schema hookspin from hookspin_worker")
    problem(app.api.get("/health"), 503, "hookspin_worker")


def test_variables_work_as_people_paste_them_and_health_shows_a_stopped_scheduler(app, db, receiver):
    restart(
        app,
        **{name: f' "{key}"\r\n' for name, key in KEYS.items()},
        database_url=f"psql '{db.worker_url}&pgbouncer=true&supa=base-pooler.x'\n",
        egress="'Open'\r",
    )
    app.subscribe(receiver.url)
    app.publish()
    assert app.dispatch()["succeeded"] == 1
    app.publish()
    db.advance(600)
    health = answer(app.http.get("/health", headers={"X-Webhook-Worker-Key": app.worker_key}), 200)
    assert health["backlog"]["due"] == 1 and health["backlog"]["oldestDueSeconds"] >= 600
    assert health["lastRun"]["succeeded"] == 1 and health["lastRun"]["endedAt"].endswith("Z")
    assert health["egress"] == "open" and "hookspin wake" in health["warnings"][1]


def test_a_quoted_allowlist_entry_is_named(app):
    restart(app, allowed_host='"http://127.0.0.1:*"')
    problem(app.api.get("/health"), 503, "allowed_")


def test_a_dotenv_file_saved_with_crlf_works(app, receiver):
    saved = {name: app.variables.pop(name) for name in [*KEYS, "database_url", "egress", "exempt_origins"]}
    saved["api_key"] = f'"{saved["api_key"]}"'
    lines = [f"SPIN_VARIABLE_{name.upper()}={value}\r\n" for name, value in saved.items()]
    (app.directory / ".env").write_bytes("".join(lines).encode())
    if builds.runtime().name == "stand-in":
        # It reads no .env, so it gets the values as a loader that splits at LF would pass them.
        app.variables |= {name: f"{value}\r" for name, value in saved.items()}
    restart(app)

    app.subscribe(receiver.url)
    app.publish()
    assert app.dispatch()["succeeded"] == 1


def test_every_key_can_change_while_old_and_new_replicas_overlap(start_app, db, receiver):
    old, new = KEYS, {name: secrets.token_urlsafe(32) for name in KEYS}
    both = start_app(**{name: f"{old[name]},{new[name]}" for name in KEYS})
    verifier = Webhook(both.subscribe(receiver.url, headers={"X-Tenant": "t"})["secret"])
    token = answer(both.api.post("/v1/workspaces/acme/tokens", json={"access": "read"}), 201)["token"]
    switched = start_app(**{name: f"{new[name]}, {old[name]}" for name in KEYS})
    final = start_app(**new)

    def delivers(app, key):
        event_id = app.publish()
        assert answer(wake(app, key), 200)["succeeded"] == 1
        request = receiver.requests[-1]
        verifier.verify(request.body, request.headers)
        return request.headers["webhook-id"] == event_id and request.headers["x-tenant"] == "t"

    # Dropping the old sealing key too early harms nothing, and says why.
    problem(final.wake(), 503, "sealing_key")
    problem(final.api.post(SUBSCRIPTIONS, json={"url": receiver.url}), 503, "sealing_key")

    assert answer(switched.api.post("/v1/sealing/reseal"), 200) == {"resealed": 2, "done": True}
    for app, keys in [(both, new), (switched, old)]:
        assert delivers(app, keys["worker_key"])
        for credential in (keys["api_key"], keys["operator_key"], token):
            answer(app.client(credential).get(SUBSCRIPTIONS), 200)

    assert delivers(final, new["worker_key"])
    problem(wake(final, old["worker_key"]), 401)
    for credential in (old["api_key"], old["operator_key"], token):
        problem(final.client(credential).get(SUBSCRIPTIONS), 401)

    db.execute("update hookspin.secrets set sealed = sealed || 'AAAA'")
    answer(both.api.post("/v1/sealing/reseal"), 200)
    problem(both.api.post("/v1/sealing/reseal"), 409, "rotate its secret")
