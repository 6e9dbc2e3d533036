import contextlib
import copy
from collections import Counter
from dataclasses import replace

import pytest

from soak import checker, faults
from soak.rig import Rig


@pytest.fixture
def start_rig(db, proxy, start_app, start_receiver, pytestconfig):
    with contextlib.ExitStack() as cleanup:

        def start(deliveries):
            rig = Rig(db, proxy, start_app, start_receiver, pytestconfig.getoption("soak_seed"), deliveries)
            return cleanup.enter_context(contextlib.closing(rig))

        yield start


# The rig has a deadline of its own, which grows with the work.
@pytest.mark.timeout(0)
def test_no_fault_loses_or_misplaces_a_delivery(start_rig, pytestconfig):
    deliveries = pytestconfig.getoption("soak_deliveries")
    rig = start_rig(deliveries)
    planned = faults.ALL * max(1, deliveries // 30_000)
    rig.random.shuffle(planned)
    evidence = rig.work_through(planned)

    endings = Counter(owed.delivery and owed.delivery.ending for owed in evidence.owed)
    categories = Counter(attempt.category for owed in evidence.owed for attempt in owed.attempts)
    repeats = sum(sum(arrival.status in (200, 204) for arrival in owed.arrivals) > 1 for owed in evidence.owed)
    print(f"\n{len(planned)} faults\nendings: {endings}\nattempts: {categories}\naccepted more than once: {repeats}")
    assert checker.violations(evidence) == {}
    assert endings["delivered"] > 0.95 * deliveries
    assert endings["exhausted"] and categories["interrupted"]
    assert rig.db.one("select count(*) from hookspin.finished") < endings.total(), "nothing was pruned"
    assert "deadlock detected" not in rig.db.cluster.log
    assert_that_each_check_notices_tampering(evidence)


def test_the_checker_fails_when_the_lease_check_is_taken_out(db, start_rig):
    definition = db.one("select pg_get_functiondef('hookspin.accept_reports'::regproc)")
    check = "leased_at + hookspin.lease_duration() > at"
    assert definition.count(check) == 1
    definition = definition.replace(check, "true")
    db.execute(definition)

    evidence = start_rig(300).work_through([faults.hold_up_results_past_their_leases] * 3)
    assert checker.results_count_within_their_lease_and_interruptions_after_it.__name__ in checker.violations(evidence)


def assert_that_each_check_notices_tampering(evidence):
    def with_attempts(owed, **changes):
        return replace(owed, attempts=[attempt._replace(**changes) for attempt in owed.attempts])

    def twice(owed):
        return replace(owed, attempts=owed.attempts * 2)

    tamperings = {
        checker.every_committed_event_arrived_or_failed_by_its_policy: lambda owed: replace(owed, delivery=None),
        checker.only_what_was_committed_arrived: lambda owed: replace(owed, event=replace(owed.event, body="{}")),
        checker.every_request_had_an_attempt_committed_before_it: lambda owed: with_attempts(
            owed, claim_committed_at=1e12
        ),
        checker.every_attempt_was_counted_and_closed_once: twice,
        checker.every_recorded_status_was_given_during_its_attempt: lambda owed: replace(owed, arrivals=[]),
        checker.every_duplicate_follows_a_recorded_interruption_or_failure: twice,
        checker.results_count_within_their_lease_and_interruptions_after_it: lambda owed: with_attempts(
            owed, started_at=0
        ),
        checker.no_retry_came_early_or_beyond_the_limit: lambda owed: with_attempts(owed, started_at=0),
        checker.no_rate_or_in_flight_limit_was_passed: twice,
        checker.each_ordering_key_went_in_order: lambda owed: with_attempts(owed, started_at=0),
    }
    for check in checker.CHECKS:
        tampered = copy.copy(evidence)
        tampered.owed = [tamperings[check](owed) for owed in evidence.owed[:3000]]
        assert next(check(tampered), None) is not None, check.__name__
