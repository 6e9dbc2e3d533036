"""How fast a backlog goes out."""

import functools

from driver import ceiling, job_queue, seed, svix
from driver.deployment import deploy
from driver.lab import Lab, settle
from driver.measures import Drain
from driver.report import at_least
from driver.traffic import Scheme


def _drain_usual_backlog(lab: Lab, scheme: Scheme = "http", delay_ms: int = 0) -> Drain:
    group = lab.receiver.group(scheme, delay_ms)
    with deploy(lab) as hookspin:
        return hookspin.settle_and_drain(group, *hookspin.queue_usual_backlog(group))


def _best_ceiling(lab: Lab, scheme: Scheme = "http", delay_ms: int = 0) -> float:
    rates = []
    for instances in 1, 2:
        drain = ceiling.drain(lab, instances, scheme, delay_ms)
        print(f"  The ceiling with {instances} at once: {drain.rate:,.0f}/s; {drain}")
        rates.append(drain.rate)
    return max(rates)


@functools.cache
def usual(lab: Lab) -> float:
    """40,000 deliveries of 512 bytes to 100 subscriptions, each in its own workspace"""
    drain = _drain_usual_backlog(lab)
    lab.report.add("Drain", drain.rate, "/s", note=drain)
    return drain.rate


def report_against_usual(lab: Lab, name: str, drain: Drain, share: float) -> None:
    """Call `usual` before deploying, so that it is never measured beside another deployment."""
    lab.report.add(name, drain.rate, "/s", at_least(share, "Drain", usual(lab)), note=drain)


def against_ceiling(lab: Lab) -> None:
    """the drain against a component that only signs and sends"""
    lab.report.add("Drain", usual(lab), "/s", at_least(0.75, "the ceiling", _best_ceiling(lab)))


def against_job_queue(lab: Lab) -> None:
    """the drain against Graphile Worker"""
    ours, theirs = usual(lab), job_queue.drain(lab)
    lab.report.add("Drain", ours, "/s", at_least(1.25, "the job queue", theirs.rate), note=f"its {theirs}")


def against_svix(lab: Lab) -> None:
    """the drain against Svix"""
    ours, theirs = usual(lab), None
    if svix.is_available():
        with svix.install(lab) as server:
            filling_rate, drain = server.drain()
        lab.report.add("Svix's single publish, its worker off", filling_rate, "/s")
        print(f"  Svix drained {drain}")
        theirs = drain.rate
    lab.report.add("Drain", ours, "/s", at_least(5, "Svix", theirs))


def over_https(lab: Lab) -> None:
    """the drain over HTTPS, against its ceiling"""
    drain = _drain_usual_backlog(lab, "https")
    target = at_least(0.75, "its ceiling", _best_ceiling(lab, "https"))
    lab.report.add("Drain over HTTPS", drain.rate, "/s", target, note=drain)


def to_slow_receiver(lab: Lab) -> None:
    """the drain to a receiver that takes 100 ms, against its ceiling"""
    drain = _drain_usual_backlog(lab, delay_ms=100)
    target = at_least(0.6, "its ceiling", _best_ceiling(lab, delay_ms=100))
    lab.report.add("Drain to a receiver that takes 100 ms", drain.rate, "/s", target, note=drain)


def other_shapes(lab: Lab) -> None:
    """one subscription; one event to 10,000; 10,000 subscriptions in 100 workspaces with four each"""
    usual(lab)
    many = lab.size(10_000)
    for name, workspaces, subscriptions_each, events_each in [
        ("One subscription", 1, 1, lab.deliveries),
        (f"One event fanned out to {many:,}", 1, many, 1),
        (f"{many:,} subscriptions with four each", lab.tenants, many // lab.tenants, 4),
    ]:
        group = lab.receiver.group()
        with deploy(lab) as hookspin:
            tenants = hookspin.subscribe(group, "tenant", workspaces, subscriptions_each)
            drain = hookspin.settle_and_drain(group, tenants, seed.due(hookspin.db, tenants, events_each))
        report_against_usual(lab, name, drain, 0.6)


def with_stale_statistics(lab: Lab) -> None:
    """the drain when every table was last analysed while empty"""
    usual(lab)
    group = lab.receiver.group()
    with deploy(lab) as hookspin:
        for table in hookspin.db.column("select tablename from pg_tables where schemaname = 'hookspin'"):
            hookspin.db.execute(f"alter table hookspin.{table} set (autovacuum_enabled = false)")
        settle(hookspin.db)
        tenants, count = hookspin.queue_usual_backlog(group)
        hookspin.db.execute("checkpoint")
        drain = hookspin.drain(group, tenants, count)
    report_against_usual(lab, "Drain with the statistics of empty tables", drain, 0.85)
