"""Starting runs by a link, and stopping one instance's."""

from support.app import answer
from support.problems import problem
from support.waiting import wait_until

RUNS = "select count(*) from hookspin.runs"


def test_a_wake_link_starts_one_run_however_often_it_is_called_and_opens_nothing_else(
    start_app, db, cli, receiver, in_background
):
    app = start_app()
    link = cli("wake-link", app=app).stdout.strip()
    token = link.rpartition("/")[2]
    app.subscribe(receiver.url)
    app.publish()
    problem(app.http.get(link[:-1]), 404)
    problem(app.http.get(f"/wake/{app.worker_key}"), 404)
    problem(app.http.post("/dispatch", headers={"X-Webhook-Worker-Key": token}), 401)
    problem(app.client(token).get("/v1/caller"), 401)
    assert db.one(RUNS) == 0

    calls = [in_background(app.http.get, link) for _ in range(12)]
    wait_until(lambda: sum(call.done() for call in calls) >= 11, "the spare calls to end")
    receiver.wait_for(1)
    assert db.one(RUNS) == 1
    assert {(call.result().status_code, call.result().text) for call in calls if call.done()} == {(204, "")}
    assert token not in app.log and app.worker_key not in link


def test_a_wake_link_ends_with_its_key_and_tells_no_cause(start_app, cli):
    old = start_app()
    path = "/wake/" + cli("wake-link", app=old).stdout.strip().rpartition("/")[2]
    both = start_app(worker_key=f"{'n' * 32},{old.worker_key}", sealing_key="short")
    assert "sealing" not in problem(both.http.get(path), 503) and "sealing_key" in both.log
    problem(start_app(worker_key="n" * 32).http.get(path), 404)


def test_stopping_one_instance_leaves_the_others_sending(start_app, db, receiver, in_background):
    leaving, staying, nameless = start_app(instance="a"), start_app(instance="b"), start_app()
    headers = {"X-Webhook-Worker-Key": leaving.worker_key}
    problem(nameless.http.delete("/dispatch", headers=headers), 409, "instance")
    leaving.subscribe(receiver.url)
    run = in_background(leaving.dispatch, linger=True)
    wait_until(lambda: db.one(RUNS), "the run")
    wait_until(lambda: answer(leaving.http.delete("/dispatch", headers=headers), 200) == {"runs": 0}, "it to end")
    run.result()
    leaving.publish()
    assert (leaving.dispatch()["claimed"], staying.dispatch()["succeeded"]) == (0, 1)
