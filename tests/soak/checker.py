"""Holds the publishers' and the receivers' logs against the ledger. Each check yields what breaks its rule."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from soak import audit
from soak.endpoints import RETRY_AFTER, WAITS, Arrival, Endpoint
from soak.events import Event
from support import invariants

LEASE = 60
MOST_RESENDS = 2
# Times are floats, which hold an epoch to a quarter of a microsecond.
ROUNDING = 1e-6


@dataclass
class Owed:
    """One committed event and one endpoint of its workspace."""

    event: Event = field(repr=False)
    endpoint: Endpoint = field(repr=False)
    delivery: Any
    attempts: list[Any]
    arrivals: list[Arrival] = field(repr=False)


class Evidence:
    def __init__(self, db, transactions, endpoints):
        attempts = audit.attempts_by_delivery(db)
        deliveries = {(str(row.event_id), str(row.subscription_id)): row for row in db.rows(audit.DELIVERIES)}
        subscription_at = {f"/{endpoint.name}": endpoint.id for endpoint in endpoints.all}
        arrivals = defaultdict(list)
        for arrival in sorted(endpoints.log, key=lambda arrival: arrival.request.received_at):
            arrivals[arrival.event_id, subscription_at.get(arrival.request.path)].append(arrival)

        self.owed: list[Owed] = []
        for event in (event for transaction in transactions for event in transaction.kept):
            for endpoint in (endpoint for endpoint in endpoints.all if endpoint.workspace == event.workspace):
                names = str(event.id), endpoint.id
                delivery = deliveries.pop(names, None)
                if not (delivery or endpoint.exists_throughout(event)):
                    continue
                tried = attempts[delivery.id] if delivery else []
                self.owed.append(Owed(event, endpoint, delivery, tried, arrivals.pop(names, [])))
        self.stray_deliveries = list(deliveries.values())
        self.stray_arrivals = list(arrivals.values())
        self.endpoints = endpoints.all
        self.gone_paths = {arrival.request.path for arrival in endpoints.log if arrival.status == 410}
        self.broken_invariants = invariants.violations(db)


def every_committed_event_arrived_or_failed_by_its_policy(evidence):
    for owed in evidence.owed:
        last = owed.attempts[-1] if owed.attempts else None
        match owed.delivery and owed.delivery.ending:
            case "delivered":
                is_right = last and last.category == "success" and 200 <= last.status < 300
            case "exhausted":
                is_right = (
                    len(owed.attempts) == len(WAITS) + 1 and last.category != "success" and last.request_size == 1
                )
            case "refused":
                is_right = last and (last.status == 410 or last.category == "destination_rejected")
            case "subscription_disabled":
                is_right = f"/{owed.endpoint.name}" in evidence.gone_paths
            case "subscription_deleted":
                is_right = owed.endpoint.deleted_at < math.inf
            case _:
                is_right = False
        if not is_right:
            yield owed


def only_what_was_committed_arrived(evidence):
    yield from evidence.stray_deliveries
    yield from evidence.stray_arrivals
    for owed in evidence.owed:
        yield from (arrival for arrival in owed.arrivals if arrival.body != owed.event.body.encode())


def every_request_had_an_attempt_committed_before_it(evidence):
    for owed in evidence.owed:
        # Nobody knows how often an interrupted attempt sent.
        resends = [MOST_RESENDS if it.category == "interrupted" else it.resends or 0 for it in owed.attempts]
        sends = [attempt for attempt, count in zip(owed.attempts, resends, strict=True) for _ in range(1 + count)]
        pairs = zip(sends, owed.arrivals, strict=False)
        if (
            max(resends, default=0) > MOST_RESENDS
            or len(owed.arrivals) > len(sends)
            or any(attempt.claim_committed_at > arrival.request.received_at for attempt, arrival in pairs)
        ):
            yield owed


def every_attempt_was_counted_and_closed_once(evidence):
    yield from evidence.broken_invariants.items()
    for owed in evidence.owed:
        counted = list(range(1, owed.delivery.attempt_count + 1)) if owed.delivery else []
        if [attempt.number for attempt in owed.attempts if attempt.category] != counted:
            yield owed


def every_recorded_status_was_given_during_its_attempt(evidence):
    for owed in evidence.owed:
        for attempt in (attempt for attempt in owed.attempts if attempt.status):
            if not any(
                arrival.status == attempt.status
                and attempt.claim_committed_at <= arrival.request.received_at <= attempt.closing_committed_at
                for arrival in owed.arrivals
            ):
                yield owed


def every_duplicate_follows_a_recorded_interruption_or_failure(evidence):
    # No request lacks an attempt, so it is enough that nothing follows a final outcome.
    for owed in evidence.owed:
        if any(
            attempt.category in ("success", "destination_rejected") or attempt.status == 410
            for attempt in owed.attempts[:-1]
        ):
            yield owed


def results_count_within_their_lease_and_interruptions_after_it(evidence):
    for owed in evidence.owed:
        for attempt in owed.attempts:
            expiry = attempt.started_at + LEASE
            if attempt.category == "interrupted":
                if attempt.closed_not_after + ROUNDING < expiry:
                    yield attempt
            elif attempt.closed_not_before >= expiry:
                yield attempt


def no_retry_came_early_or_beyond_the_limit(evidence):
    for owed in evidence.owed:
        if len(owed.attempts) > len(WAITS) + 1:
            yield owed
        for wait, (attempt, retry) in zip(WAITS, itertools.pairwise(owed.attempts), strict=False):
            since = attempt.started_at + LEASE if attempt.category == "interrupted" else attempt.closed_not_before
            if retry.started_at + ROUNDING < since + max(wait, RETRY_AFTER if attempt.status == 429 else 0):
                yield owed


def no_rate_or_in_flight_limit_was_passed(evidence):
    for endpoint in evidence.endpoints:
        name, settings = endpoint.name, endpoint.settings
        attempts = [attempt for owed in evidence.owed if owed.endpoint is endpoint for attempt in owed.attempts]
        # A batch counts once.
        attempts = [attempt for attempt in attempts if attempt.place == 1 or "batch" not in settings]
        starts = sorted(attempt.started_at for attempt in attempts)
        for since, until, rate in endpoint.rates():
            limited = [start for start in starts if since < start < until]
            for first, last in zip(limited, limited[rate["count"] :], strict=False):
                if last - first + ROUNDING < rate["perSeconds"]:
                    yield f"{name} passed its rate at {last}"
        if limit := settings.get("maxInFlight"):
            closings = sorted(attempt.closed_not_after for attempt in attempts)
            for closing, start in zip(closings, starts[limit:], strict=False):
                if start < closing:
                    yield f"{name} had more than {limit} in flight at {start}"


def each_ordering_key_went_in_order(evidence):
    keys = defaultdict(list)
    for owed in evidence.owed:
        if owed.endpoint.settings.get("ordered") and owed.attempts:
            keys[owed.endpoint.name, owed.event.ordering_key].append(owed)
    for line in keys.values():
        line.sort(key=lambda owed: (owed.attempts[0].started_at, owed.attempts[0].place))
        # Transactions that overlap have no order. Any other two have, as have the events of one.
        latest_start, last_numbers = 0, {}
        for event in (owed.event for owed in line):
            if event.acknowledged_at < latest_start or event.number < last_numbers.get(event.began_at, -math.inf):
                yield event
            latest_start, last_numbers[event.began_at] = max(latest_start, event.began_at), event.number
    for earlier, later in (pair for line in keys.values() for pair in itertools.pairwise(line)):
        # A request whose lease ran out cannot be recalled, so the measure is the ledger's last word.
        finished = earlier.attempts[-1]
        shared = {attempt.request for attempt in earlier.attempts}
        if any(it.started_at < finished.closed_not_after and it.request not in shared for it in later.attempts) or any(
            arrival.request.received_at < finished.closing_committed_at
            and str(earlier.event.id) not in arrival.event_ids[: arrival.event_ids.index(arrival.event_id)]
            for arrival in later.arrivals
        ):
            yield earlier, later


CHECKS = [
    every_committed_event_arrived_or_failed_by_its_policy,
    only_what_was_committed_arrived,
    every_request_had_an_attempt_committed_before_it,
    every_attempt_was_counted_and_closed_once,
    every_recorded_status_was_given_during_its_attempt,
    every_duplicate_follows_a_recorded_interruption_or_failure,
    results_count_within_their_lease_and_interruptions_after_it,
    no_retry_came_early_or_beyond_the_limit,
    no_rate_or_in_flight_limit_was_passed,
    each_ordering_key_went_in_order,
]


def violations(evidence):
    """The first few breaches of each rule that was broken."""
    return {check.__name__: found for check in CHECKS if (found := list(itertools.islice(check(evidence), 3)))}
