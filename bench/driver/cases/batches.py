"""Several events to a request."""

from functools import partial

from driver import ceiling, seed, svix
from driver.deployment import BASELINE_WASM, deploy
from driver.lab import Lab
from driver.measures import Drain, around, in_turn
from driver.report import at_least
from driver.traffic import EVENT_TYPE, payload

BATCH = 100


def _drain_in_batches(lab: Lab) -> Drain:
    group = lab.receiver.group()
    with deploy(lab) as hookspin:
        tenants = hookspin.subscribe(group, "tenant", lab.tenants)
        hookspin.db.execute("update hookspin.subscriptions set batch_events = %s", [BATCH])
        return hookspin.settle_and_drain(group, tenants, seed.due(hookspin.db, tenants, lab.size(3000)))


def drain(lab: Lab) -> None:
    """300,000 deliveries in batches of 100, against the ceiling for single events and against Svix"""
    name = f"Drain in batches of {BATCH}"
    ours, theirs = in_turn(partial(_drain_in_batches, lab), partial(ceiling.drain, lab, 2, "http", 0))
    lab.report.add(name, ours.rate, "/s", at_least(3, "the ceiling", theirs.rate), note=ours)
    if svix.is_available():
        ours, theirs = around(partial(_drain_in_batches, lab), partial(svix.drain, lab))
        lab.report.add(name, ours.rate, "/s", at_least(30, "Svix", theirs.rate), note=ours)


def _drain_one_key(lab: Lab, count: int, batch: int | None, is_baseline: bool = False) -> Drain:
    group = lab.receiver.group()
    with deploy(lab, is_baseline=is_baseline) as hookspin:
        [tenant] = hookspin.subscribe(group, "tenant")
        hookspin.db.execute("update hookspin.subscriptions set ordered = true")
        if batch:
            hookspin.db.execute("update hookspin.subscriptions set batch_events = %s", [batch])
        hookspin.db.execute(
            "select count(hookspin.publish(%s::text, %s, %s::text, null, 'key')) from generate_series(1, %s)",
            [tenant, EVENT_TYPE, payload(), count],
        )
        return hookspin.settle_and_drain(group, [tenant], count)


def one_ordering_key(lab: Lab) -> None:
    """one ordering key, in batches of 100 and without"""
    sides = {"one event to a request": False} | ({"the last release": True} if BASELINE_WASM else {})
    batched, *singles = in_turn(
        partial(_drain_one_key, lab, lab.size(30_000), BATCH),
        *(partial(_drain_one_key, lab, lab.size(800), None, side) for side in sides.values()),
    )
    for name, single in zip(sides, singles, strict=True):
        target = at_least(25, name, single.rate)
        lab.report.add(f"One ordering key, in batches of {BATCH}", batched.rate, "/s", target, note=batched)
