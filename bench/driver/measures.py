"""The two measurements that every sender gets: how fast it drains, and how soon it delivers."""

import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from driver.cpu import Meter, Usage
from driver.traffic import PATIENCE, Group
from support.waiting import wait_until

EVENTS_A_SECOND = 50
ROUNDS = 3


@dataclass(frozen=True)
class Drain:
    count: int
    seconds: float
    repeats: int
    cpu: Usage

    @property
    def rate(self) -> float:
        return self.count / self.seconds

    def __str__(self) -> str:
        repeats = f", {self.repeats:,} sent twice" if self.repeats else ""
        return f"{self.count:,} in {self.seconds:.2f} s{repeats}; {self.cpu}"


def time_drain(
    group: Group, count: int, is_recorded: Callable[[], bool], meter: Meter, began_at: float | None = None
) -> Drain:
    """Runs until the last result is recorded. With no `began_at` it counts from the first arrival."""
    summary = group.wait_for(count)
    wait_until(is_recorded, "the last results to be recorded", PATIENCE)
    ended_at = time.time()
    began_at = began_at or summary.first_at
    assert began_at
    return Drain(count, ended_at - began_at, summary.arrivals - summary.distinct, meter.read())


def median_of(drains: Sequence[Drain]) -> Drain:
    print("  Rates: " + ", ".join(f"{drain.rate:,.0f}" for drain in drains))
    return sorted(drains, key=lambda drain: drain.rate)[len(drains) // 2]


def in_turn(*measures: Callable[[], Drain]) -> list[Drain]:
    """The median of each. Taking them in turn spreads a machine's drift over all of them."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [median_of(drains) for drains in zip(*rounds, strict=True)]


def around(measure: Callable[[], Drain], long_measure: Callable[[], Drain]) -> tuple[Drain, Drain]:
    """The same beside a measure that takes too long to repeat."""
    first, long = measure(), long_measure()
    return median_of([first, *(measure() for _ in range(ROUNDS - 1))]), long


def percentile(values: Sequence[float], percent: float) -> float:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


@dataclass(frozen=True)
class Latency:
    """Milliseconds to arrival. A commit lies somewhere inside its publishing call, so both ends are kept."""

    since_call: list[float]
    since_return: list[float]
    cpu: Usage

    @property
    def medians(self) -> dict[str, float]:
        return {"start": percentile(self.since_call, 50), "return": percentile(self.since_return, 50)}

    @property
    def p99(self) -> float:
        """From the start, so it cannot read low when a busy machine is late to see the call return."""
        return percentile(self.since_call, 99)

    def __str__(self) -> str:
        spread = ", ".join(f"p{percent} {percentile(self.since_call, percent):.1f}" for percent in (50, 90, 99, 100))
        return f"{len(self.since_call)} events, ms from the start of the call: {spread}; {self.cpu}"


def time_arrivals(group: Group, count: int, publish: Callable[[], str], meter: Meter) -> Latency:
    """`publish` returns the id of an event that goes to one endpoint of the group."""
    arrived_before = group.summary().distinct
    # Even gaps could fall into step with a sender's polling.
    gaps = random.Random(count)
    calls: dict[str, tuple[float, float]] = {}
    due_at = time.time()
    for _ in range(count):
        time.sleep(max(0, due_at - time.time()))
        called_at = time.time()
        event_id = publish()
        calls[event_id] = called_at, time.time()
        due_at += gaps.expovariate(EVENTS_A_SECOND)
    group.wait_for(arrived_before + count)
    arrivals = group.arrivals()
    return Latency(
        [(arrivals[event_id] - called_at) * 1000 for event_id, (called_at, _) in calls.items()],
        [(arrivals[event_id] - returned_at) * 1000 for event_id, (_, returned_at) in calls.items()],
        meter.read(),
    )
