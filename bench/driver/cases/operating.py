"""What upgrading, watching and storing a ledger cost."""

import functools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from driver import seed
from driver.deployment import Deployment, deploy
from driver.lab import Lab, settle
from driver.report import at_most
from driver.stopwatch import median_milliseconds, milliseconds
from driver.traffic import EVENT_TYPE, payload
from support import releases
from support.command import Command
from support.database import Database

PUBLISH = "select hookspin.publish(%s::text, %s, '{}'::text)"
SIZE = """
select sum(pg_total_relation_size(oid))::bigint from pg_class
where relnamespace = 'hookspin'::regnamespace and relkind = 'r'
"""


def _longest_publish(db: Database, workspace: str, stop: threading.Event) -> float:
    longest = 0.0
    with db.connect() as application:
        while not stop.wait(0.002):
            longest = max(longest, milliseconds(lambda: application.execute(PUBLISH, [workspace, EVENT_TYPE])))
    return longest


def upgrade(lab: Lab) -> None:
    """publishing while `migrate` upgrades the oldest release's ledger of two million deliveries"""
    with lab.cluster.create_database(migrated=False) as db, ThreadPoolExecutor() as threads, ExitStack() as cleanup:
        releases.load(db, releases.VERSIONS[0], "http://127.0.0.1:1")
        tenants = [f"tenant-{number}" for number in range(lab.tenants)]
        seed.idle_subscriptions(db, tenants, 1, "http://127.0.0.1:1")
        count = seed.history(db, tenants, lab.size(1_600_000) // len(tenants))
        count += seed.retries(db, tenants, lab.size(400_000) // len(tenants))
        settle(db)

        # A report that is still open makes the migration wait for its locks.
        report = db.connect(autocommit=False)
        report.execute("select from hookspin.delivery_info limit 1")
        stop = threading.Event()
        cleanup.callback(stop.set)
        publisher = threads.submit(_longest_publish, db, tenants[0], stop)
        migrator = Command(lab.new_directory(), cleanup).start("migrate", env={"DATABASE_URL": db.owner_url})
        migrator.wait_for_output("Waiting for another transaction")
        time.sleep(3)
        report.close()
        migrator.wait_for_output("Upgraded the ledger", timeout=3600)
        stop.set()
        lab.report.add(f"The longest publish during an upgrade of {count:,}", publisher.result(), "ms", at_most(1000))


def _get(hookspin: Deployment, path: str) -> None:
    hookspin.app.api.get(path).raise_for_status()


def health(lab: Lab) -> None:
    """health, the metrics and the overview with 400,000 due"""
    for subscriptions in lab.tenants, lab.size(10_000):
        with deploy(lab) as hookspin:
            tenants = hookspin.subscribe(lab.receiver.group(), "tenant", lab.tenants, each=subscriptions // lab.tenants)
            count = seed.due(hookspin.db, tenants, lab.size(400_000) // subscriptions)
            settle(hookspin.db)
            times = {
                path: median_milliseconds(functools.partial(_get, hookspin, path))
                for path in ("/health", "/metrics", "/v1/overview")
            }
        name = f"Health, metrics or overview with {count:,} due to {subscriptions:,} subscriptions"
        lab.report.add(
            name, max(times.values()), "ms", at_most(250), note={path: round(ms) for path, ms in times.items()}
        )


def disk(lab: Lab) -> None:
    """the space that an event of 512 bytes takes, and each delivery of it"""
    with deploy(lab) as hookspin:
        db, group = hookspin.db, lab.receiver.group()
        empty, events = db.one(SIZE), lab.deliveries
        db.execute(
            "select hookspin.publish(n %% %s, %s, %s::text) from generate_series(1, %s) as n",
            [lab.tenants, EVENT_TYPE, payload(), events],
        )
        lab.report.add("Disk for an event of 512 bytes", (db.one(SIZE) - empty) / events, "bytes")
        tenants, count = hookspin.queue_usual_backlog(group)
        queued = db.one("select pg_total_relation_size('hookspin.queue')")
        lab.report.add("Disk for a queued delivery", queued / count, "bytes")
        hookspin.drain(group, tenants, count)
        history = db.one(
            "select pg_total_relation_size('hookspin.finished') + pg_total_relation_size('hookspin.attempts')"
        )
        lab.report.add("Disk for a finished delivery with one attempt", history / count, "bytes")
