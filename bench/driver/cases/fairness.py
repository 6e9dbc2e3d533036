"""What a tenant feels of its neighbours."""

from driver import seed
from driver.cases import draining
from driver.cases.latency import event_count
from driver.deployment import deploy
from driver.lab import Lab, settle
from driver.measures import Drain
from driver.report import at_most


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
    print(f"  {hanging.summary().requests:,} requests hung")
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
