"""How soon an event arrives when nothing is in its way, and what being ready costs."""

import time

from driver import seed, svix
from driver.deployment import deploy
from driver.lab import Lab
from driver.measures import Latency
from driver.report import at_most

WARM_UP = 10


def event_count(lab: Lab) -> int:
    """Fifteen seconds' worth, which spans a hand-over from one run to the next."""
    return lab.size(750, least=10)


def _trickle(lab: Lab, hanging_workspaces: int, **variables: str) -> Latency:
    group = lab.receiver.group()
    with deploy(lab, variables=variables) as hookspin:
        if hanging_workspaces:
            stuck = hookspin.subscribe(lab.receiver.group(delay_ms="hang"), "hanging", hanging_workspaces)
            seed.due(hookspin.db, stuck, 100)
        [workspace] = hookspin.subscribe(group, "tenant")
        hookspin.wake_and_wait()
        hookspin.latency(group, workspace, WARM_UP)
        return hookspin.latency(group, workspace, event_count(lab))


def steady(lab: Lab) -> None:
    """commit to arrival at 50 events a second, and what that costs Postgres, also beside endpoints that hang"""
    theirs = None
    if svix.is_available():
        with svix.install(lab) as server:
            theirs = server.latency(WARM_UP, event_count(lab))
        lab.report.add("Svix's commit to arrival, p99", theirs.p99, "ms", note=theirs)

    ours = _trickle(lab, 0)
    for end, median in ours.medians.items():
        name = f"Commit to arrival, p50, from the {end} of the publishing call"
        lab.report.add(name, median, "ms", at_most(1, "Svix's", theirs.medians[end] if theirs else None))
    lab.report.add("Commit to arrival, p99", ours.p99, "ms", at_most(50), note=ours)
    target = at_most(1.5, "Svix's", _postgres_ms_an_event(theirs) if theirs else None)
    for name, latency in {"": ours, " beside endpoints that hang": _trickle(lab, lab.size(50))}.items():
        lab.report.add(f"Postgres CPU for each of those events{name}", _postgres_ms_an_event(latency), "ms", target)
    eager = _trickle(lab, 0, pause_ms="0")
    lab.report.add("Commit to arrival, p50, with pause_ms at 0", eager.medians["start"], "ms", note=eager)


def _postgres_ms_an_event(latency: Latency) -> float:
    return latency.cpu["Postgres"] * 1000 / len(latency.since_call)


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
