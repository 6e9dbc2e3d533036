"""Random histories against a small model of what the ledger promises."""

import random
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

import pytest

from support.worker import DELIVERIES, Worker, change, publish, subscribe

LEASE = 60
OUTCOMES = [200, 200, 200, 500, 404, "timeout", "missing_configuration", "destination_rejected"]


@dataclass
class Subscription:
    id: UUID
    ordered: bool
    waits: list[int]
    rate: tuple[int, int] | None
    workspace: str
    max_in_flight: int
    state: str = "active"


@dataclass
class Delivery:
    subscription: Subscription
    key: str | None
    due: int
    attempts: int = 0
    cycle_attempts: int = 0
    replays: int = 0
    lease: UUID | None = None
    leased_at: int = 0
    cancelling: bool = False
    ending: str | None = None


class Model:
    """Deliveries are kept in the order of their joining the queue. Time is in whole seconds."""

    def __init__(self):
        self.now = 0
        self.deliveries: dict[tuple[UUID, UUID], Delivery] = {}
        self.starts: list[tuple[Subscription, int]] = []

    def unfinished(self, subscription):
        return [each for each in self.deliveries.values() if each.subscription is subscription and not each.ending]

    def sweep(self):
        for delivery in self.deliveries.values():
            if delivery.lease and self.now >= delivery.leased_at + LEASE:
                self.close(delivery, "interrupted", delivery.leased_at + LEASE)
            if delivery.subscription.state == "disabled" and not (delivery.lease or delivery.ending):
                delivery.ending = "subscription_disabled"

    def may_start(self, subscription):
        queue = self.unfinished(subscription)
        if subscription.state != "active" or sum(bool(each.lease) for each in queue) >= subscription.max_in_flight:
            return []
        if subscription.rate:
            count, seconds = subscription.rate
            if sum(whose is subscription and at > self.now - seconds for whose, at in self.starts) >= count:
                return []
        heads = {each.key: each for each in reversed(queue)}
        due = [each for each in queue if each.due <= self.now and not each.lease]
        return [each for each in due if each.key is None or heads[each.key] is each]

    def start(self, delivery, lease):
        delivery.lease, delivery.leased_at = lease, self.now
        delivery.attempts += 1
        delivery.cycle_attempts += 1
        self.starts.append((delivery.subscription, self.now))

    def close(self, delivery, outcome, at, retry_after=0):
        delivery.lease = None
        waits = delivery.subscription.waits
        if outcome == 200:
            delivery.ending = "delivered"
        elif delivery.cancelling:
            delivery.ending = "cancel_requested"
        elif delivery.subscription.state == "disabled":
            delivery.ending = "subscription_disabled"
        elif outcome == "destination_rejected":
            delivery.ending = "refused"
        elif delivery.cycle_attempts > len(waits):
            delivery.ending = "exhausted"
        else:
            delivery.due = at + max(waits[delivery.cycle_attempts - 1], retry_after)


class History:
    """Each step acts on both the ledger and the model."""

    def __init__(self, db, seed):
        self.db, self.random, self.model = db, random.Random(seed), Model()
        db.execute("update hookspin.contracts set jitter = 0")
        db.freeze(db.now().replace(microsecond=0))
        self.subscriptions = []
        for workspace, max_in_flight, ordered, waits, rate in [
            ("a", 3, False, [5, 30], None),
            ("a", 1, True, [10, 1], None),
            ("b", 2, True, [], (2, 30)),
            ("b", 3, True, [10, 1], None),
            ("c", 2, False, [1], (3, 10)),
        ]:
            count, seconds = rate or (None, None)
            limits = {"max_in_flight": max_in_flight, "rate_count": count, "rate_seconds": seconds}
            subscription = subscribe(db, workspace, ordered=ordered, wait_seconds=waits, **limits)
            self.subscriptions.append(Subscription(subscription, ordered, waits, rate, workspace, max_in_flight))
        self.workers = [Worker(db), Worker(db)]
        self.handed_out = []
        self.seen = Counter()

    def publish(self):
        key = self.random.choice([None, "a", "a", "b"])
        # Events of one microsecond have no order, and a seed must always give the same history.
        self.wait(2)
        workspace = self.random.choice("aabbc")
        event = publish(self.db, workspace, ordering_key=key)
        for subscription in self.subscriptions:
            if subscription.workspace == workspace and subscription.state != "disabled":
                delivery = Delivery(subscription, key if subscription.ordered else None, self.model.now)
                self.model.deliveries[event, subscription.id] = delivery

    def wait(self, seconds=None):
        # A run sweeps at most once a second.
        seconds = seconds or self.random.choice([2, 3, 5, 10, 28, 30, 58, 60])
        self.db.advance(timedelta(seconds=seconds))
        self.model.now += seconds

    def claim(self):
        claimed = self.random.choice(self.workers).claim()
        self.model.sweep()
        for attempt in sorted(claimed, key=lambda each: (each.event_id, self.order_of(each.subscription_id))):
            delivery = self.model.deliveries[attempt.event_id, attempt.subscription_id]
            allowed = self.model.may_start(delivery.subscription)
            assert any(delivery is each for each in allowed), f"{delivery} is not among {allowed}"
            self.model.start(delivery, attempt.lease)
            self.handed_out.append(attempt)
        for subscription in self.subscriptions:
            assert self.model.may_start(subscription) == []
            self.seen["several in flight"] += sum(bool(each.lease) for each in self.model.unfinished(subscription)) > 1

    def order_of(self, subscription_id):
        return [subscription.id for subscription in self.subscriptions].index(subscription_id)

    def report(self):
        for attempt in self.handed_out[-8:]:
            if self.random.random() < 0.6:
                outcome, retry_after = self.random.choice(OUTCOMES), self.random.choice([0, 0, 3, 40])
                self.random.choice(self.workers).report(attempt, outcome, retry_after_seconds=retry_after)
                delivery = self.model.deliveries[attempt.event_id, attempt.subscription_id]
                if delivery.lease == attempt.lease and self.model.now < delivery.leased_at + LEASE:
                    self.model.close(delivery, outcome, self.model.now, retry_after)
                else:
                    self.seen["stale result"] += 1
        # The breaker and the share have tests of their own.
        self.db.execute("update hookspin.lanes set failures = 0, share = 4")

    def change_state(self):
        subscription = self.random.choice(self.subscriptions)
        subscription.state = self.random.choice(["active"] * 5 + ["paused", "paused", "disabled"])
        change(self.db, subscription.id, state=subscription.state)

    def cancel_or_replay(self):
        event, subscription = names = self.random.choice(list(self.model.deliveries))
        delivery = self.model.deliveries[names]
        if delivery.ending and delivery.subscription.state == "disabled":
            return
        action = "replay_delivery" if delivery.ending else "cancel_delivery"
        arguments = [delivery.subscription.workspace, event, subscription]
        self.db.execute(f"select hookspin.{action}('api', %s, hookspin.delivery_id(%s, %s))", arguments)
        if delivery.ending:
            del self.model.deliveries[names]
            self.model.deliveries[names] = Delivery(
                delivery.subscription, delivery.key, self.model.now, delivery.attempts, replays=delivery.replays + 1
            )
        elif delivery.lease:
            delivery.cancelling = True
        else:
            delivery.ending = "cancel_requested"

    def compare(self):
        assert {
            (row.event_id, row.subscription_id): (
                row.ending,
                row.stage == "leased",
                row.attempt_count,
                row.replay_count,
            )
            for row in self.db.rows(DELIVERIES)
        } == {
            names: (each.ending, bool(each.lease), each.attempts, each.replays)
            for names, each in self.model.deliveries.items()
        }


@pytest.mark.parametrize("seed", range(3))
def test_the_ledger_does_what_the_model_does(db, seed):
    history = History(db, seed)
    steps = {
        history.publish: 6,
        history.wait: 3,
        history.claim: 8,
        history.report: 6,
        history.change_state: 1,
        history.cancel_or_replay: 2,
    }
    for step in [history.publish, *history.random.choices(list(steps), list(steps.values()), k=500)]:
        step()
        history.compare()
    assert history.seen["several in flight"] > 0

    model = history.model.deliveries.values()
    closed = sum(delivery.attempts - bool(delivery.lease) for delivery in model)
    assert db.one("select count(*) from hookspin.attempt_info where category is not null") == closed
    assert {"delivered", "exhausted", "refused"} <= {delivery.ending for delivery in model}
    assert history.seen["stale result"] > 0
