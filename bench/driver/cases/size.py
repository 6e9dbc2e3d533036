"""Large ledgers, long transactions and large bodies."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from driver import seed
from driver.cases import draining, lists
from driver.deployment import Deployment, deploy
from driver.lab import Lab, settle
from driver.measures import Drain, in_turn
from driver.report import at_least, at_most
from driver.traffic import PATIENCE, payload

KIB, MIB = 1024, 1024 * 1024
MEMORY_CAP_MIB = 128


def large_ledger(lab: Lab) -> None:
    """the drain and the lists with 2 million finished, 100,000 idle subscriptions and 400,000 retries"""
    group = lab.receiver.group()
    with deploy(lab) as hookspin:
        db = hookspin.db
        tenants = hookspin.subscribe(group, "tenant", lab.tenants)
        # These names sort among the draining tenants', so that their rows lie in the claims' way.
        idle = [f"{tenants[number % len(tenants)]}-idle-{number}" for number in range(lab.size(9000))]
        seed.idle_subscriptions(db, [*idle, lists.LONG_HISTORY], 10, group.url("idle"))
        seed.idle_subscriptions(db, [lists.MANY_SUBSCRIPTIONS], lab.size(10_000), group.url("idle"))
        with ThreadPoolExecutor() as threads:
            long = threads.submit(seed.history, db, [lists.LONG_HISTORY], lab.size(110_000))
            short = threads.submit(seed.history, db, idle, 10)
            waiting = seed.retries(db, tenants, lab.size(400_000) // len(tenants))
            finished = long.result() + short.result()
        print(f"  The ledger held {finished:,} finished deliveries and {waiting:,} retries not yet due")
        usual, drain = in_turn(partial(draining.drain_usual_backlog, lab), partial(_drain_again, hookspin, tenants))
        lab.report.add("Drain on a large ledger", drain.rate, "/s", at_least(0.85, "Drain", usual.rate), note=drain)
        lists.time_pages(hookspin, with_retries=tenants[0])
        lists.time_actions(hookspin, with_retries=tenants[0])


def _drain_again(hookspin: Deployment, tenants: list[str]) -> Drain:
    """A new group counts this drain's arrivals alone."""
    lab, db = hookspin.lab, hookspin.db
    group = lab.receiver.group()
    db.execute(
        "update hookspin.subscriptions set url = %s || workspace_id where workspace_id = any (%s)",
        [group.url(""), tenants],
    )
    drain = hookspin.settle_and_drain(group, tenants, seed.due(db, tenants, lab.deliveries // len(tenants)))
    hookspin.stop_waking()
    return drain


def open_snapshot(lab: Lab) -> None:
    """400,000 deliveries while an old snapshot keeps every dead row"""
    group = lab.receiver.group()
    with deploy(lab) as hookspin, hookspin.db.connect() as reader:
        tenants = hookspin.subscribe(group, "tenant", lab.tenants)
        count = seed.due(hookspin.db, tenants, lab.size(400_000) // len(tenants))
        settle(hookspin.db)
        reader.execute("begin isolation level repeatable read; select from hookspin.queue limit 1")
        meter, deadline = hookspin.meter(), time.monotonic() + 2.5 * PATIENCE
        hookspin.wake()
        for tenth in range(1, 11):
            began = time.monotonic()
            group.wait_for(count * tenth // 10, deadline - began)
            print(f"  Tenth {tenth} took {time.monotonic() - began:.1f} s")
        cpu = meter.read()
    # Polling is too coarse for the figure itself.
    times = sorted(group.arrivals().values())
    tenth = count // 10
    first, last = (tenth / (end - start) for start, end in [(times[0], times[tenth]), (times[-1 - tenth], times[-1])])
    target = at_least(0.5, "the first tenth", first)
    lab.report.add(f"The last tenth of {count:,} under an open snapshot", last, "/s", target, note=cpu)


def large_bodies(lab: Lab) -> None:
    """bodies of 64 KiB and 1 MiB, with the runtime capping each instance at 128 MiB"""
    rates = []
    for name, size in ("64 KiB", 64 * KIB), ("1 MiB", MIB):
        group = lab.receiver.group()
        with deploy(lab, f"max_instance_memory = {MEMORY_CAP_MIB * MIB}") as hookspin:
            tenants = hookspin.subscribe(group, "tenant", lab.size(10), each=10)
            # Either size makes about 500 MiB, several times what one instance may hold.
            events_each = max(1, lab.size(500) * MIB // size // (10 * len(tenants)))
            count = seed.due(hookspin.db, tenants, events_each, payload(size))
            drain = hookspin.settle_and_drain(group, tenants, count)
            # An instance that passes the cap traps, and its deliveries need another attempt.
            lost = hookspin.db.one("select count(*) from hookspin.finished where attempt_count > 1")
        if (received := group.summary().bytes) < count * size:
            raise RuntimeError(f"{count * size:,} bytes were due and {received:,} arrived")
        rates.append(drain.rate * size / MIB)
        target = at_least(0.8, "the rate at 64 KiB", rates[0]) if size == MIB else None
        lab.report.add(f"Bodies of {name}", rates[-1], "MiB/s", target, note=drain)
        lab.report.add(f"Attempts lost at {name} under a {MEMORY_CAP_MIB} MiB cap", lost, "", at_most(0))
