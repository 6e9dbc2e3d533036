"""Whatever hangs, a run keeps some slots for other workspaces."""

import json

import pytest

from support.worker import Worker, crowd, publish, publish_many, subscribe, subscribe_many


def hang(db, worker, exchanges=12, flying=()):
    flying = list(flying)
    for _ in range(exchanges):
        flying += worker.exchange(slots=256, flying=flying)
        db.advance(0.03)
    return flying


def served_beside(db, worker, hanging, exchanges=40):
    served = []
    for _ in range(exchanges):
        attempts = worker.exchange(slots=256, flying=hanging)
        worker.report(attempts)
        served += [attempt.workspace_id for attempt in attempts]
        db.advance(0.03)
    return sorted(served)


def make_prompt(db):
    db.execute("update hookspin.lanes set speed = 'prompt', share = 8, answered_at = hookspin.clock()")


def just_answered(db, worker):
    subscribe_many(db, 60, "wide")
    make_prompt(db)
    publish_many(db, 10, "wide")
    return hang(db, worker)


def woken_one_by_one(db, worker):
    for number in range(70):
        subscribe(db, "wide", event_types=[f"type{number}"])
    make_prompt(db)
    flying = worker.claim()
    for number in range(70):
        for _ in range(4 if number else 3):
            publish(db, "wide", f"type{number}")
        flying += worker.exchange(slots=256, flying=flying)
    return flying


def large_bodies(db, worker):
    subscribe_many(db, 100, "wide")
    publish(db, "wide", payload=json.dumps("x" * 1_000_000))
    return hang(db, worker)


def two_wide_workspaces(db, worker):
    flying = []
    for workspace in "wide", "wider":
        subscribe_many(db, 200, workspace)
        publish(db, workspace)
        flying = hang(db, worker, flying=flying)
    return flying


def second_in_the_reserve(db, worker):
    flying = just_answered(db, worker)
    subscribe_many(db, 40, "second")
    publish(db, "second")
    return hang(db, worker, flying=flying)


def large_bodies_in_the_reserve(db, worker):
    flying = just_answered(db, worker)
    subscribe_many(db, 10, "second")
    for _ in range(16):
        publish(db, "second", payload=json.dumps("x" * 400_000))
    return hang(db, worker, flying=flying)


@pytest.mark.parametrize(
    ("hog", "events"),
    [
        (just_answered, 1),
        (woken_one_by_one, 1),
        (large_bodies, 40),
        (two_wide_workspaces, 40),
        (second_in_the_reserve, 1),
        (large_bodies_in_the_reserve, 1),
    ],
)
def test_a_newcomer_is_tried_beside_a_workspace_that_hangs(db, worker, hog, events):
    flying = hog(db, worker)
    subscribe(db, "new")
    publish_many(db, events, "new")
    assert "new" in {attempt.workspace_id for attempt in hang(db, worker, 3, flying)}


# With one event for each lane, the second workspace takes quiet turns too, and leaves two slots instead of four.
@pytest.mark.parametrize(("second_events", "exchanges"), [(0, 40), (1, 60), (20, 40)])
def test_a_burst_of_quiet_tenants_is_served_while_prompt_endpoints_hang(db, worker, second_events, exchanges):
    subscribe_many(db, 300, "wide")
    crowd(db, 100, 0)
    make_prompt(db)
    publish(db, "wide")
    hanging = worker.claim()
    subscribe_many(db, 40, "second")
    publish_many(db, second_events, "second")
    hanging = hang(db, worker, flying=hanging)
    quiet = db.column("select workspace_id from hookspin.subscriptions where url ~ 'crowd'")
    for workspace in quiet:
        publish(db, workspace)
    assert served_beside(db, worker, hanging, exchanges) == sorted(quiet)


def test_new_tenants_are_tried_while_prompt_endpoints_of_many_workspaces_hang(db, worker):
    crowd(db, 40, 0)
    make_prompt(db)
    db.execute("select hookspin.publish(workspace_id, 'a', '{}') from hookspin.subscriptions, generate_series(1, 20)")
    hanging = hang(db, worker)
    new = [f"new{number}" for number in range(50)]
    for workspace in new:
        subscribe(db, workspace)
        publish(db, workspace)
    assert served_beside(db, worker, hanging) == sorted(new)


@pytest.mark.parametrize(("workspaces", "each"), [(10, 1), (4, 8)])
def test_a_backlog_goes_on_beside_workspaces_that_hang_in_another_run(db, worker, workspaces, each):
    subscribe(db, "good")
    subscribe_many(db, 300, "wide")
    for number in range(workspaces):
        subscribe_many(db, each, f"hanging{number}")
    make_prompt(db)
    publish(db, "wide")
    hanging = worker.claim()
    for number in range(workspaces):
        publish_many(db, 20, f"hanging{number}")
    db.execute("update hookspin.lanes set share = 64 where workspace_id like 'hanging%'")
    other = Worker(db)
    elsewhere = other.claim(1024)
    for number in range(workspaces):
        publish_many(db, 20, f"hanging{number}")
    hanging = hang(db, worker, flying=hanging)
    assert len({attempt.workspace_id for attempt in elsewhere} - {"wide"}) == workspaces
    publish_many(db, 40, "good")
    assert served_beside(db, worker, hanging).count("good") == 40


def test_an_endpoint_that_does_not_answer_gets_one_try_from_the_reserve(db, worker):
    subscribe_many(db, 300, "wide")
    subscribe(db, "hanging")
    make_prompt(db)
    publish(db, "wide")
    flying = worker.claim()
    publish_many(db, 20, "hanging")
    assert [attempt.workspace_id for attempt in hang(db, worker, flying=flying)].count("hanging") == 1
