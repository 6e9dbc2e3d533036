"""How fast events go in."""

import re
import subprocess
import time

from driver import svix
from driver.deployment import BASELINE_WASM, Deployment, deploy
from driver.lab import Lab, settle
from driver.report import at_least, at_most
from driver.traffic import EVENT_TYPE, PATIENCE, payload, post_rate
from support.processes import clean_environment

BATCH = 100
CLIENTS = 8

# Extending a table takes a brief lock that a bare insert takes too.
LOCK_WAITS = """
select count(*) from pg_stat_activity
where application_name = 'pgbench' and wait_event_type = 'Lock' and wait_event <> 'extend'
"""


def over_http(lab: Lab) -> None:
    """publishing over HTTP, singly and in batches, while the events are being delivered"""
    singles, theirs = lab.size(4000), None
    if svix.is_available():
        with svix.install(lab) as server, server.serving():
            paths, meter = server.subscribe(lab.receiver.group(), lab.tenants), server.meter()
            theirs = server.publish_rate(paths, singles)
            lab.report.add("Svix's single publish, while delivering", theirs, "/s", note=meter.read())

    event = f'{{"type":"{EVENT_TYPE}","payload":{payload()}}}'
    batch = '{"events":[' + ",".join([event] * BATCH) + "]}"
    for name, route, body, events_each, requests, factor in [
        ("singly", "events", event, 1, singles, 2),
        (f"{BATCH} to a request", "events/batch", batch, BATCH, lab.size(400), 20),
    ]:
        with deploy(lab) as hookspin:
            tenants = hookspin.subscribe(lab.receiver.group(), "tenant", lab.tenants)
            hookspin.wake_and_wait()
            paths, meter = [f"/v1/workspaces/{tenant}/{route}" for tenant in tenants], hookspin.meter()
            rate = events_each * post_rate(hookspin.app.port, hookspin.app.api_key, paths, body, requests)
            cpu = meter.read()
            if (stored := hookspin.db.one("select count(*) from hookspin.events")) != events_each * requests:
                raise RuntimeError(f"{events_each * requests:,} events were accepted, but {stored:,} were stored")
        target = at_least(factor, "Svix's single publish", theirs)
        lab.report.add(f"Publish over HTTP, {name}, while delivering", rate, "/s", target, note=cpu)


def _pgbench(hookspin: Deployment, statement: str) -> tuple[float, int]:
    """Returns the transactions a second, and how often a client was seen waiting for a lock."""
    script = hookspin.lab.new_directory() / "script.sql"
    script.write_text(statement)
    command = [
        str(hookspin.lab.cluster.bin / "pgbench"),
        *("--no-vacuum", "--protocol=prepared", f"--client={CLIENTS}", f"--time={hookspin.lab.size(5, least=1)}"),
        *(f"--file={script}", f"--define=body={payload()}", hookspin.db.url),
    ]
    environment = clean_environment() | {"PGOPTIONS": f"-c lock_timeout={PATIENCE // 10}s"}
    waits = 0
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as pgbench:
        while pgbench.poll() is None:
            waits += hookspin.db.one(LOCK_WAITS)
            time.sleep(0.05)
        output, _ = pgbench.communicate()
    rate = re.search(r"^tps = ([\d.]+)", output, re.MULTILINE)
    if pgbench.returncode or not rate:
        raise RuntimeError(f"pgbench failed:\n{output}")
    return float(rate[1]), waits


def in_sql(lab: Lab) -> None:
    """hookspin.publish from 8 clients against a bare insert, with nothing delivering"""
    with deploy(lab) as hookspin:
        [workspace] = hookspin.subscribe(lab.receiver.group(), "tenant")
        hookspin.db.execute("create table bare (id bigint generated always as identity primary key, body text)")
        bare_rate, _ = _pgbench(hookspin, "insert into bare (body) values (:body)")
        # Sampling could miss a brief wait, but not one for a publisher that never commits.
        with hookspin.db.connect(autocommit=False) as unfinished:
            unfinished.execute("select hookspin.publish(%s::text, %s, '{}'::text)", [workspace, EVENT_TYPE])
            meter = lab.meter()
            rate, waits = _pgbench(hookspin, f"select hookspin.publish('{workspace}', '{EVENT_TYPE}', :body::text)")
            cpu = meter.read()
    lab.report.add(
        f"Publish in SQL, {CLIENTS} clients", rate, "/s", at_least(0.5, "a bare insert", bare_rate), note=cpu
    )
    lab.report.add("Lock waits seen among those clients", waits, "", at_most(0))


def _update_seconds(lab: Lab, rows: int, watch: str, *, is_baseline: bool = False) -> float:
    with deploy(lab, is_baseline=is_baseline) as hookspin:
        hookspin.subscribe(lab.receiver.group(), "tenant", lab.tenants)
        hookspin.db.execute(
            f"""create table orders as
            select id, 'tenant-' || id % {lab.tenants} as team, 'open' as status, id * 1.5 as total,
                repeat('x', 200) as note
            from generate_series(1, {rows}) as id; {watch}"""
        )
        settle(hookspin.db)
        began = time.perf_counter()
        hookspin.db.execute("update orders set status = 'paid'")
        seconds = time.perf_counter() - began
        if watch and (queued := hookspin.db.one("select count(*) from hookspin.queue")) != rows:
            raise RuntimeError(f"{rows:,} rows changed, but {queued:,} deliveries were queued")
    return seconds


def row_changes(lab: Lab) -> None:
    """one update of 100,000 rows in 100 workspaces, under each kind of trigger"""
    rows, arguments = lab.size(100_000), "'order', 'team', 'id', 'status', 'total'"
    by_row = f"""create trigger webhooks after update on orders
        for each row execute function hookspin.publish_row_change({arguments})"""
    released = _update_seconds(lab, rows, by_row, is_baseline=True) if BASELINE_WASM else None
    for name, watch, target in [
        (
            "under watch_table",
            f"select hookspin.watch_table('orders', {arguments})",
            at_most(0.5, "the last release", released),
        ),
        ("under a trigger for each row", by_row, at_most(2, "the last release", released)),
        ("with no trigger", "", None),
    ]:
        lab.report.add(f"Update {rows:,} rows, {name}", _update_seconds(lab, rows, watch), "s", target)
