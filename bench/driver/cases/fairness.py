"""What a tenant feels of its neighbours."""

import time
from typing import Literal

from driver import seed
from driver.cases import draining
from driver.cases.latency import event_count
from driver.deployment import BASELINE_WASM, deploy
from driver.lab import Lab, settle
from driver.measures import Drain, Latency
from driver.report import at_most
from driver.traffic import Delay

Behaviour = Delay | Literal["disabled"]
SLOW_MS = 10_000

# How they answer, how many workspaces there are, and what each has queued.
NEIGHBOURS: dict[str, tuple[Behaviour, int, int]] = {
    "30 workspaces that answer after 10 s": (SLOW_MS, 30, 500),
    "500 healthy workspaces with 120,000 queued": (0, 500, 240),
    "5,000 failing subscriptions": ("fail", 5000, 20),
    "300 workspaces that hang": ("hang", 300, 50),
    "700 that are disabled with 1,000 queued each": ("disabled", 700, 1000),
}


def beside_hanging(lab: Lab) -> None:
    """a healthy tenant beside 50 workspaces whose endpoints hang, with 100,000 due among them"""
    name = f"A healthy tenant's drain beside {lab.size(50)} that hang"
    draining.compare_with_usual(lab, name, 0.7, lambda: _measure_beside_hanging(lab))


def _measure_beside_hanging(lab: Lab) -> Drain:
    hanging, steady, busy = lab.receiver.group(delay_ms="hang"), lab.receiver.group(), lab.receiver.group()
    with deploy(lab) as hookspin:
        stuck = hookspin.subscribe(hanging, "hanging", lab.size(50))
        seed.due(hookspin.db, stuck, lab.size(100_000) // len(stuck))
        [workspace] = hookspin.subscribe(steady, "steady")
        draining_tenant = hookspin.subscribe(busy, "busy", each=lab.tenants)
        settle(hookspin.db)
        hookspin.wake()
        hanging.wait_for(1)

        # The drain comes first, while the hanging attempts still hold all the slots that they can get.
        count = seed.due(hookspin.db, draining_tenant, lab.deliveries // lab.tenants)
        drain = hookspin.drain(busy, draining_tenant, count)
        latency = hookspin.latency(steady, workspace, event_count(lab))
    print(f"  {hanging.summary().arrivals:,} requests hung")
    lab.report.add(
        f"A healthy tenant's p99 beside {len(stuck)} that hang", latency.p99, "ms", at_most(250), note=latency
    )
    return drain


def beside_backlog(lab: Lab) -> None:
    """a tenant beside a healthy one with 400,000 due"""
    busy, steady = lab.receiver.group(), lab.receiver.group()
    with deploy(lab) as hookspin:
        big_tenant = hookspin.subscribe(busy, "busy", each=lab.tenants)
        count = seed.due(hookspin.db, big_tenant, lab.size(400_000) // lab.tenants)
        [workspace] = hookspin.subscribe(steady, "steady")
        settle(hookspin.db)
        hookspin.wake()
        busy.wait_for(1)
        latency = hookspin.latency(steady, workspace, event_count(lab))
        note = f"{count - busy.summary().distinct:,} were still due at the end; {latency}"
    lab.report.add(f"A tenant's p99 beside one with {count:,} due", latency.p99, "ms", at_most(250), note=note)


def _latency_beside(lab: Lab, behaviour: Behaviour, workspaces: int, events_each: int, is_baseline: bool) -> Latency:
    crowd, steady = lab.receiver.group(delay_ms=0 if behaviour == "disabled" else behaviour), lab.receiver.group()
    with deploy(lab, is_baseline=is_baseline) as hookspin:
        seed.due(hookspin.db, hookspin.subscribe(crowd, "neighbour", lab.size(workspaces)), events_each)
        if behaviour == "disabled":
            hookspin.db.execute("update hookspin.subscriptions set state = 'disabled', disabled_reason = 'requested'")
        [workspace] = hookspin.subscribe(steady, "neighbour-25-quiet")
        settle(hookspin.db)
        hookspin.wake()
        time.sleep(1)
        # Slow receivers take the most once several rounds of answers have let their shares grow.
        return hookspin.latency(steady, workspace, event_count(lab) * (3 if behaviour == SLOW_MS else 1))


def beside_crowds(lab: Lab) -> None:
    """a quiet tenant beside crowds that are slow, busy, failing, hanging or disabled, from the first second on"""
    for name, crowd in NEIGHBOURS.items():
        latency = _latency_beside(lab, *crowd, is_baseline=False)
        theirs = (
            f"; the last release: {_latency_beside(lab, *crowd, is_baseline=True).p99:,.0f}" if BASELINE_WASM else ""
        )
        lab.report.add(
            f"A quiet tenant's p99 beside {name}", latency.p99, "ms", at_most(250), note=f"{latency}{theirs}"
        )
