"""Woken lanes go at once while none waits, and a wide fan-out waits among the wakeups."""

import pytest

from support.worker import Worker, crowd, publish, publish_many, subscribe, subscribe_many

LANE_VERSIONS = "select array_agg(ctid::text) from hookspin.lanes"
READY = "select count(ready_at) from hookspin.lanes"


def test_claiming_all_that_an_idle_lane_has_does_not_write_it(db, worker):
    subscribe(db)
    publish_many(db, 2)
    before = db.one(LANE_VERSIONS)
    assert len(worker.claim()) == 2
    assert db.one(LANE_VERSIONS) == before


def test_an_untried_lane_that_hangs_on_single_events_comes_to_count_as_slow(db, worker):
    subscribe(db)
    speeds = []
    for _ in range(2):
        publish(db)
        worker.claim_one()
        speeds.append(db.one("select speed::text from hookspin.lanes"))
    assert speeds == ["untried", "slow"]


def test_an_event_between_two_wide_fan_outs_goes_in_the_next_exchange(db, worker):
    subscribe(db)
    subscribe_many(db, 1200, "wide")
    publish(db, "wide")
    event = publish(db)
    publish(db, "wide")
    assert event in [attempt.event_id for attempt in worker.exchange(slots=256)]


def test_a_fan_out_that_met_a_full_run_goes_at_once_again_when_there_is_room(db, worker):
    subscribe_many(db, 1500, "wide")
    publish(db, "wide")
    flying = worker.exchange(slots=256)
    assert (len(flying), db.one(READY)) == (128, 0)
    for _ in range(4):
        flying += worker.exchange(slots=256, flying=flying)
    assert db.one(READY) > 0
    sent = len(flying)
    for _ in range(5):
        worker.report(flying)
        flying = worker.exchange(slots=256)
        sent += len(flying)
    assert (len(flying), db.one(READY)) == (128, 0)
    assert sent + len(worker.drain()) == 1500


def test_two_runs_share_a_fan_out(db, worker):
    subscribe_many(db, 1000, "wide")
    publish(db, "wide")
    other = Worker(db)
    with worker.connection.transaction():
        first, second = worker.exchange(slots=256), other.exchange(slots=256)
    assert len({attempt.subscription_id for attempt in first + second}) == 256


def test_untried_endpoints_get_only_part_of_what_a_run_claims_ahead(db, worker):
    subscribe_many(db, 2000, "wide")
    publish(db, "wide")
    worker.ahead_slots = 1024
    assert 256 < len(worker.claim()) <= 128 + 384


@pytest.mark.parametrize("queued", [0, 1, 4, 5])
@pytest.mark.parametrize(
    ("slots", "before", "allowed"), [(1, "", 4), (9, "", 4), (9, "in flight", 3), (9, "a retry", 4), (9, "a probe", 1)]
)
def test_the_survey_offers_what_packing_would(db, worker, queued, slots, before, allowed):
    lane = subscribe(db)
    if before:
        publish(db)
        attempt = worker.claim_one()
        if before != "in flight":
            worker.report(attempt, 500)
        if before == "a probe":
            db.execute("update hookspin.lanes set probe_at = hookspin.clock()")
    publish_many(db, queued)
    surveyed, packed = db.one(
        """select to_jsonb(offer) as a,
            to_jsonb(hookspin.pack_requests(id, cursor, in_flight > 0, max_requests, max_slots, hookspin.clock())) as b
        from hookspin.survey_turns(
            array[(%s, null, %s, hookspin.least_id())::hookspin.turn], null, false, null, hookspin.clock())""",
        [lane, slots],
    )
    assert surveyed["requests"] == min(queued, slots, allowed)
    if not queued:
        del surveyed["parts"], packed["parts"]
    assert surveyed == packed


def test_a_flood_of_newcomers_does_not_take_a_steady_tenants_place(db, worker):
    subscribe(db)
    db.execute("update hookspin.lanes set share = 16, answered_at = hookspin.clock(), speed = 'prompt'")
    crowd(db, 1500, 8)
    for _ in range(5):
        event = publish(db)
        attempts = worker.exchange(slots=256)
        assert event in [attempt.event_id for attempt in attempts]
        worker.report(attempts)


def test_a_small_fan_out_goes_whole_behind_many_wide_ones(db, worker):
    subscribe_many(db, 600, "wide")
    subscribe_many(db, 40, "acme")
    for workspace in ["wide"] * 10 + ["acme"] + ["wide"] * 10:
        publish(db, workspace)
    served = []
    for _ in range(2):
        attempts = worker.exchange(slots=256)
        worker.report(attempts)
        served += [attempt.workspace_id for attempt in attempts]
    assert served.count("acme") == 40


def test_a_slow_lane_gets_its_turn_while_the_run_claims_far_ahead(db, worker):
    subscribe(db)
    db.execute("update hookspin.lanes set speed = 'slow', has_more = true, failures = 1")
    db.execute("update hookspin.runs set turn_cursors = array['', 'acme', '']")
    publish(db)
    worker.ahead_slots = 1024
    assert len(worker.exchange(slots=256)) == 1


@pytest.mark.parametrize("speed", ["prompt", "untried"])
def test_many_quiet_tenants_get_through_beside_a_wide_fan_out_that_hangs(db, worker, speed):
    subscribe_many(db, 1000, "wide")
    crowd(db, 20, 0)
    db.execute("update hookspin.lanes set speed = %s", [speed])
    publish(db, "wide")
    hanging = worker.claim()
    assert len(hanging) == {"prompt": 224, "untried": 128}[speed]

    db.execute("select hookspin.publish(workspace_id, 'a', '1') from hookspin.subscriptions where url ~ 'crowd'")
    served = []
    for _ in range(10):
        attempts = worker.exchange(slots=256, flying=hanging)
        worker.report(attempts)
        served += [attempt.workspace_id for attempt in attempts]
    assert len(set(served)) == len(served) == 20


def test_one_workspace_does_not_use_up_the_first_tries(db, worker):
    subscribe_many(db, 1000, "wide")
    publish(db, "wide")
    hanging = worker.claim()
    subscribe(db)
    publish_many(db, 40)
    assert [attempt.workspace_id for attempt in worker.exchange(slots=256, flying=hanging)] == ["acme"]
