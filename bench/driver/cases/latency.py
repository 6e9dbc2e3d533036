"""How soon an event arrives when nothing is in its way, and what being ready costs."""

import time

from driver import svix
from driver.deployment import deploy
from driver.lab import Lab
from driver.report import at_most

WARM_UP = 10


def event_count(lab: Lab) -> int:
    """Fifteen seconds' worth, which spans a hand-over from one run to the next."""
    return lab.size(750, least=10)


def steady(lab: Lab) -> None:
    """commit to arrival at 50 events a second"""
    theirs: dict[str, float] = {}
    if svix.is_available():
        with svix.install(lab) as server:
            latency = server.latency(WARM_UP, event_count(lab))
        lab.report.add("Svix's commit to arrival, p99", latency.p99, "ms", note=latency)
        theirs = latency.medians

    group = lab.receiver.group()
    with deploy(lab) as hookspin:
        [workspace] = hookspin.subscribe(group, "tenant")
        hookspin.wake_and_wait()
        hookspin.latency(group, workspace, WARM_UP)
        latency = hookspin.latency(group, workspace, event_count(lab))
    for end, median in latency.medians.items():
        name = f"Commit to arrival, p50, from the {end} of the publishing call"
        lab.report.add(name, median, "ms", at_most(1, "Svix's", theirs.get(end)))
    lab.report.add("Commit to arrival, p99", latency.p99, "ms", at_most(50), note=latency)


def after_quiet(lab: Lab) -> None:
    """the cost of a quiet minute, and how soon the one event after it arrives"""
    group, seconds = lab.receiver.group(), lab.size(60)
    with deploy(lab) as hookspin:
        [workspace] = hookspin.subscribe(group, "tenant")
        hookspin.wake_and_wait()
        meter = hookspin.meter()
        time.sleep(seconds)
        cpu = meter.read()
        latency = hookspin.latency(group, workspace, 1)
    lab.report.add(
        "Idle cost, Postgres included", 100 * sum(cpu.values()) / seconds, "% of a core", at_most(2), note=cpu
    )
    lab.report.add(f"Commit to arrival after {seconds} quiet seconds", latency.p99, "ms", at_most(250))
