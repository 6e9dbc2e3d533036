"""How fast a backlog goes out."""

from collections.abc import Callable
from functools import partial

from driver import ceiling, job_queue, seed, svix
from driver.deployment import deploy
from driver.lab import Lab, settle
from driver.measures import Drain, around, in_turn
from driver.report import at_least
from driver.traffic import Scheme


def drain_usual_backlog(lab: Lab, scheme: Scheme = "http", delay_ms: int = 0) -> Drain:
    group = lab.receiver.group(scheme, delay_ms)
    with deploy(lab) as hookspin:
        return hookspin.settle_and_drain(group, *hookspin.queue_usual_backlog(group))


def _report(lab: Lab, name: str, ours: Drain, factor: float, of: str, baseline: Drain) -> None:
    lab.report.add(name, ours.rate, "/s", at_least(factor, of, baseline.rate), note=f"{ours}; against {baseline}")


def _compare_with_ceiling(lab: Lab, name: str, share: float, scheme: Scheme = "http", delay_ms: int = 0) -> None:
    ours, *ceilings = in_turn(
        partial(drain_usual_backlog, lab, scheme, delay_ms),
        *(partial(ceiling.drain, lab, instances, scheme, delay_ms) for instances in (1, 2)),
    )
    _report(lab, name, ours, share, "its ceiling", max(ceilings, key=lambda drain: drain.rate))


def compare_with_usual(lab: Lab, name: str, share: float, long_measure: Callable[[], Drain]) -> None:
    baseline, drain = around(partial(drain_usual_backlog, lab), long_measure)
    _report(lab, name, drain, share, "Drain", baseline)


def usual(lab: Lab) -> None:
    """40,000 deliveries of 512 bytes to 100 subscriptions, each in its own workspace"""
    drain = drain_usual_backlog(lab)
    lab.report.add("Drain", drain.rate, "/s", note=drain)


def against_ceiling(lab: Lab) -> None:
    """the drain against a component that only signs and sends"""
    _compare_with_ceiling(lab, "Drain", 0.75)


def against_job_queue(lab: Lab) -> None:
    """the drain against Graphile Worker"""
    ours, theirs = in_turn(partial(drain_usual_backlog, lab), partial(job_queue.drain, lab))
    _report(lab, "Drain", ours, 1.5, "the job queue", theirs)


def against_svix(lab: Lab) -> None:
    """the drain against Svix"""
    if svix.is_available():
        ours, theirs = around(partial(drain_usual_backlog, lab), partial(svix.drain, lab))
        _report(lab, "Drain", ours, 6, "Svix", theirs)


def over_https(lab: Lab) -> None:
    """the drain over HTTPS, against its ceiling"""
    _compare_with_ceiling(lab, "Drain over HTTPS", 0.75, "https")


def to_slow_receiver(lab: Lab) -> None:
    """the drain to a receiver that takes 100 ms, against its ceiling"""
    _compare_with_ceiling(lab, "Drain to a receiver that takes 100 ms", 0.6, delay_ms=100)


def _drain_shape(lab: Lab, workspaces: int, subscriptions_each: int, events_each: int) -> Drain:
    group = lab.receiver.group()
    with deploy(lab) as hookspin:
        tenants = hookspin.subscribe(group, "tenant", workspaces, subscriptions_each)
        return hookspin.settle_and_drain(group, tenants, seed.due(hookspin.db, tenants, events_each))


def other_shapes(lab: Lab) -> None:
    """one subscription; one event to 10,000; 10,000 subscriptions in 100 workspaces with four each"""
    many = lab.size(10_000)
    shapes = {
        "One subscription": partial(_drain_shape, lab, 1, 1, lab.deliveries),
        f"One event fanned out to {many:,}": partial(_drain_shape, lab, 1, many, 1),
        f"{many:,} subscriptions with four each": partial(_drain_shape, lab, lab.tenants, many // lab.tenants, 4),
    }
    baseline, *drains = in_turn(partial(drain_usual_backlog, lab), *shapes.values())
    for name, drain in zip(shapes, drains, strict=True):
        _report(lab, name, drain, 0.6, "Drain", baseline)


def _drain_with_stale_statistics(lab: Lab) -> Drain:
    group = lab.receiver.group()
    with deploy(lab) as hookspin:
        for table in hookspin.db.column("select tablename from pg_tables where schemaname = 'hookspin'"):
            hookspin.db.execute(f"alter table hookspin.{table} set (autovacuum_enabled = false)")
        settle(hookspin.db)
        tenants, count = hookspin.queue_usual_backlog(group)
        hookspin.db.execute("checkpoint")
        return hookspin.drain(group, tenants, count)


def with_stale_statistics(lab: Lab) -> None:
    """the drain when every table was last analysed while empty"""
    baseline, drain = in_turn(partial(drain_usual_backlog, lab), partial(_drain_with_stale_statistics, lab))
    _report(lab, "Drain with the statistics of empty tables", drain, 0.85, "Drain", baseline)
