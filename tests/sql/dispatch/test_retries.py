from datetime import timedelta

import pytest

from support.worker import deliveries, only_delivery, publish, publish_many, subscribe

MINUTE, HOUR, DAY = 60, 3600, 86400
CONTRACTS = ["standard", "automcp", "hermes"]
RETRY, FAIL, SUCCEED = None, "refused", "delivered"
FAULTS = ["timeout", "network", "tls", "protocol_error", "dns_unavailable", "missing_configuration"]

OUTCOMES = {
    **dict.fromkeys([200, 202, 204, 299], (SUCCEED, SUCCEED, SUCCEED)),
    **dict.fromkeys([429, 500, 503, 599, *FAULTS, "no result"], (RETRY, RETRY, RETRY)),
    408: (RETRY, FAIL, RETRY),
    **dict.fromkeys([300, 301, 307, 400, 401, 404, 409, 422, 499], (RETRY, FAIL, FAIL)),
    **dict.fromkeys([410, "destination_rejected"], (FAIL, FAIL, FAIL)),
}


def wait_seconds(db, workspace="acme"):
    return (only_delivery(db, workspace).due_at - db.now()).total_seconds()


@pytest.mark.parametrize("contract", CONTRACTS)
def test_what_each_outcome_leads_to(db, worker, contract):
    outcomes = {str(outcome): outcome for outcome in OUTCOMES}
    for workspace in outcomes:
        subscribe(db, workspace, contract=contract)
        publish_many(db, 1, workspace, contract)
    reported = [attempt for attempt in worker.claim() if attempt.workspace_id != "no result"]
    worker.exchange(attempt.result(outcomes[attempt.workspace_id]) for attempt in reported)
    db.advance(60)
    worker.claim()

    expected = {outcome: endings[CONTRACTS.index(contract)] for outcome, endings in OUTCOMES.items()}
    seen = {outcome: only_delivery(db, workspace).ending for workspace, outcome in outcomes.items()}
    assert seen == expected
    disabled = db.column("select workspace_id from hookspin.subscriptions where state = 'disabled'")
    assert disabled == (["410"] if contract == "standard" else [])
    assert db.one("select count(*) from hookspin.attempt_info where category is not null") == len(OUTCOMES)


@pytest.mark.parametrize(
    ("columns", "waits", "jitter", "budget_ms"),
    [
        ({}, [5, 5 * MINUTE, 30 * MINUTE, *(hours * HOUR for hours in (2, 5, 10, 14, 20, 24))], 0.1, 15_000),
        ({"wait_seconds": [1, DAY, 7]}, [1, DAY, 7], 0.1, 15_000),
        ({"wait_seconds": []}, [], 0, 15_000),
        ({"contract": "automcp"}, [30 * 3**n for n in range(7)], 0.2, 10_000),
        ({"contract": "hermes"}, [30, 2 * MINUTE, 10 * MINUTE, 30 * MINUTE, 2 * HOUR, 6 * HOUR, DAY], 0, 10_000),
    ],
    ids=["standard", "custom", "no retries", "automcp", "hermes"],
)
def test_a_cycle_follows_its_schedule_and_then_ends(db, worker, columns, waits, jitter, budget_ms):
    subscribe(db, **columns)
    publish_many(db, 1, contract=columns.get("contract", "standard"))
    for wait in waits:
        worker.report(worker.claim_one(), 500)
        assert wait <= wait_seconds(db) <= min(wait * (1 + jitter), DAY)
        db.freeze(only_delivery(db).due_at - timedelta(microseconds=1))
        assert worker.claim() == []
        db.advance(timedelta(microseconds=1))
    last = worker.claim_one()
    worker.report(last, 500, retry_after_seconds=1)
    db.advance(2 * DAY)
    assert worker.claim() == []
    assert (only_delivery(db).ending, only_delivery(db).attempt_count) == ("exhausted", len(waits) + 1)
    assert last.budget_ms == budget_ms


def test_jitter_spreads_retries_that_failed_together(db, worker):
    subscribe(db, wait_seconds=[1000])
    publish_many(db, 15)
    worker.drain(500)
    waits = [(row.due_at - db.now()).total_seconds() for row in deliveries(db)]
    assert 1000 <= min(waits) < max(waits) - 10 <= 1090


def test_retry_after_lengthens_a_wait_up_to_a_day_and_never_shortens_it(db, worker):
    for asked, granted in [(120, 120), (31, 31), (29, 30), (0, 30), (-1, 30), (DAY + 1, DAY), (2**63 - 1, DAY)]:
        subscribe(db, str(asked), contract="hermes")
        publish_many(db, 1, str(asked), "hermes")
        worker.drain(429, retry_after_seconds=asked)
        assert wait_seconds(db, str(asked)) == granted


def test_a_worker_cannot_talk_its_way_round_the_policy(db, worker):
    lies = [
        {"status": 500, "retry_after_seconds": -(2**63), "due_at": "2000-01-01", "backoff": 0, "attempt_count": 0},
        {"status": 500, "duration_ms": -1_000_000},
        {"status": 500, "failure": "success"},
        {"status": None, "failure": "success"},
        {"status": None, "failure": "interrupted"},
        {"status": None, "failure": "http_error"},
        {"status": 199},
    ]
    subscribe(db, contract="hermes")
    publish_many(db, 1, contract="hermes")
    for lie, wait in zip(lies, [30, 120, 600, 1800, 7200, 21600, DAY], strict=True):
        worker.exchange([worker.claim_one().result() | lie])
        assert wait_seconds(db) == wait, lie
        db.advance(wait)
    worker.exchange([worker.claim_one().result() | lies[0]])
    assert only_delivery(db).ending == "exhausted"


def test_an_attempt_keeps_only_its_category_status_and_timing(db, worker):
    subscribe(db)
    publish(db)
    claimed_at = db.now()
    attempt = worker.claim_one()
    db.advance(2)
    worker.report(attempt, 302, response="MARKER", location="MARKER", error="MARKER", durations_ms=[1500])
    kept = db.one("select category::text, status, started_at, duration_ms from hookspin.attempt_info")
    assert kept == ("http_error", 302, claimed_at, 1500)
    assert "MARKER" not in db.dump("--data-only")


def test_capture_keeps_the_start_of_failed_responses_only(db, worker):
    subscribe(db, capture_responses=True)
    publish(db)
    worker.drain(500, response="x" * 5000)
    db.advance(10)
    worker.drain(200, response="thanks")
    assert db.column("select response from hookspin.attempts order by number") == ["x" * 1024]
    assert "thanks" not in db.dump("--data-only")


def test_history_stays_while_no_retention_is_set(db, worker):
    subscribe(db)
    event = publish(db, idempotency_key="key")
    worker.drain()
    db.advance(3650 * DAY)
    worker.claim()
    worker.connection.execute("select hookspin.worker_prune_history()")
    assert only_delivery(db).ending == "delivered"
    assert db.one("select count(*) from hookspin.attempt_info") == 1
    assert publish(db, idempotency_key="key") == event
