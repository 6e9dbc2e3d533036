"""A database that is not on the component's network."""

from functools import partial

from driver.cases.latency import WARM_UP, event_count
from driver.deployment import deploy
from driver.lab import Lab
from driver.measures import Drain, in_turn
from driver.report import at_least, at_most

# A round trip's milliseconds, and the share of the local drain that is wanted there.
SHARES = {20: 0.75, 80: 0.4}


def _drain(lab: Lab, round_trip_ms: int) -> Drain:
    group = lab.receiver.group()
    with deploy(lab, round_trip_ms=round_trip_ms) as hookspin:
        return hookspin.settle_and_drain(group, *hookspin.queue_usual_backlog(group))


def distant_database(lab: Lab) -> None:
    """the drain with the database 20 and 80 ms away, and commit to arrival at 20 ms"""
    local, *drains = in_turn(*(partial(_drain, lab, distance) for distance in (0, *SHARES)))
    for (distance, share), drain in zip(SHARES.items(), drains, strict=True):
        target = at_least(share, "Drain", local.rate)
        lab.report.add(f"Drain with the database {distance} ms away", drain.rate, "/s", target, note=drain)

    group, distance = lab.receiver.group(), min(SHARES)
    with deploy(lab, round_trip_ms=distance) as hookspin:
        [workspace] = hookspin.subscribe(group, "tenant")
        hookspin.wake_and_wait()
        hookspin.latency(group, workspace, WARM_UP)
        latency = hookspin.latency(group, workspace, event_count(lab))
    name = f"Commit to arrival, p50, with the database {distance} ms from the component"
    lab.report.add(name, latency.medians["start"], "ms", at_most(2, "a round trip", distance), note=latency)
