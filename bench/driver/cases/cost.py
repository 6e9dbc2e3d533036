"""What a delivery costs the database, and how fast its history goes."""

import statistics
import time
from functools import partial
from typing import Literal, NamedTuple

from driver import seed
from driver.cases import draining
from driver.deployment import BASELINE_WASM, deploy
from driver.lab import Lab, settle
from driver.measures import ROUNDS, Drain, in_turn
from driver.report import at_least, at_most
from support.waiting import wait_until

Hindrance = Literal["", "after a pause", "under a rate limit"]


class Cost(NamedTuple):
    cpu_microseconds: float
    wal_bytes: float
    rate: float


def _measure_cost(lab: Lab, hindrance: Hindrance, is_baseline: bool) -> Cost:
    group = lab.receiver.group()
    with deploy(lab, is_baseline=is_baseline) as hookspin:
        db = hookspin.db
        # A checkpoint after this would add an image of each queue page, which steady traffic does not pay.
        db.execute("checkpoint")
        tenants, count = hookspin.queue_usual_backlog(group)
        db.execute("vacuum analyze")
        before, meter = db.one("select pg_current_wal_lsn()"), lab.meter()
        if hindrance == "after a pause":
            db.execute("update hookspin.subscriptions set state = 'paused'")
            hookspin.app.dispatch()
            db.execute("update hookspin.subscriptions set state = 'active'")
        elif hindrance == "under a rate limit":
            limit = max(1, count // len(tenants) // 4)
            db.execute("update hookspin.subscriptions set rate_count = %s, rate_seconds = 3", [limit])
        drain = hookspin.drain(group, tenants, count)
        wal = db.one("select pg_current_wal_lsn() - %s", [before])
        return Cost(meter.read()["Postgres"] * 1e6 / count, float(wal) / count, drain.rate)


def of_a_delivery(lab: Lab) -> None:
    """Postgres's CPU and WAL for each delivery: plainly, after a pause and under a rate limit"""
    hindrances: dict[Hindrance, int] = {"": 600, "after a pause": 720, "under a rate limit": 720}
    for hindrance, wal_limit in hindrances.items():
        sides = [False, True] if BASELINE_WASM else [False]
        rounds = [[_measure_cost(lab, hindrance, side) for side in sides] for _ in range(1 if hindrance else ROUNDS)]
        ours, *baselines = (
            Cost(*map(statistics.median, zip(*side, strict=True))) for side in zip(*rounds, strict=True)
        )
        baseline = next(iter(baselines), None)
        if not hindrance:
            target = at_most(0.5, "the last release", baseline.cpu_microseconds if baseline else None)
            lab.report.add("Postgres CPU for each delivery", ours.cpu_microseconds, "µs", target, note=rounds)
        name = f"WAL for each delivery {hindrance}".strip()
        lab.report.add(name, ours.wal_bytes, "bytes", at_most(wal_limit), note=f"the last release: {baseline}")


def _drain_beside_paused(lab: Lab, is_baseline: bool) -> Drain:
    group = lab.receiver.group()
    with deploy(lab, is_baseline=is_baseline) as hookspin:
        tenants = hookspin.subscribe(group, "tenant", lab.tenants)
        paused = [f"{tenants[number % len(tenants)]}-paused-{number}" for number in range(lab.size(10_000))]
        seed.idle_subscriptions(hookspin.db, paused, 1, group.url("paused"))
        hookspin.db.execute("update hookspin.subscriptions set state = 'paused' where workspace_id ~ 'paused'")
        seed.due(hookspin.db, paused, 4)
        # Runs have been going while that work gathered.
        hookspin.app.dispatch()
        return hookspin.settle_and_drain(group, tenants, seed.due(hookspin.db, tenants, lab.deliveries // len(tenants)))


def beside_paused(lab: Lab) -> None:
    """the drain beside 10,000 paused subscriptions that all have work queued"""
    sides = [False, True] if BASELINE_WASM else [False]
    plain, ours, *theirs = in_turn(
        partial(draining.drain_usual_backlog, lab), *(partial(_drain_beside_paused, lab, side) for side in sides)
    )
    note = f"the last release: {[round(drain.rate) for drain in theirs]}"
    lab.report.add("Drain beside 10,000 paused", ours.rate, "/s", at_least(0.85, "Drain", plain.rate), note=note)


def _prune_rate(lab: Lab, is_baseline: bool) -> float:
    """Events a second, each with one delivery, until all are gone or 15 s have passed."""
    with deploy(lab, is_baseline=is_baseline) as hookspin:
        tenants = hookspin.subscribe(lab.receiver.group(), "tenant", lab.tenants)
        count = seed.history(hookspin.db, tenants, lab.size(200_000) // len(tenants))
        settle(hookspin.db)
        hookspin.app.api.put("/v1/retention", json={"days": 1}).raise_for_status()
        began = time.monotonic()
        hookspin.wake()
        is_empty = "select max(workspace_id) is null from hookspin.events"
        wait_until(lambda: time.monotonic() > began + 15 or hookspin.db.one(is_empty), "pruning")
        seconds = time.monotonic() - began
        return float(count - hookspin.db.one("select count(*) from hookspin.events")) / seconds


def pruning(lab: Lab) -> None:
    """how fast runs prune 200,000 old events"""
    drain, rate = draining.drain_usual_backlog(lab), _prune_rate(lab, False)
    note = f"the last release: {_prune_rate(lab, True):,.0f}/s" if BASELINE_WASM else ""
    lab.report.add("Pruning", rate, "/s", at_least(2, "Drain", drain.rate), note=note)
