"""Hookspin with its default settings, on a database of its own."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from driver import seed
from driver.cpu import Meter
from driver.lab import Lab, settle
from driver.measures import Drain, Latency, time_arrivals, time_drain
from driver.traffic import EVENT_TYPE, Group, payload, relay
from support import builds, releases
from support.app import App
from support.command import Command
from support.processes import Process
from support.waiting import wait_until

# The component of the last release, which some cases measure beside this one.
BASELINE_WASM = os.environ.get("BASELINE_WASM")


class Deployment:
    def __init__(self, lab: Lab, app: App, cli: Command) -> None:
        self.lab = lab
        self.app = app
        self.db = app.db
        self.cli = cli
        self._is_baseline = self.db.one("select to_regclass('hookspin.claims') is null")
        self._waker: Process | None = None

    def subscribe(self, group: Group, name: str, workspaces: int = 1, each: int = 1) -> list[str]:
        """Makes workspaces with `each` subscriptions, and returns their ids."""
        made = [f"{name}-{number}" for number in range(workspaces)]
        for workspace in made:
            self.app.subscribe(group.url(workspace), workspace)
        seed.copy_subscriptions(self.db, made, each)
        return made

    def queue_usual_backlog(self, group: Group) -> tuple[list[str], int]:
        """Returns the workspaces and the number of deliveries."""
        tenants = self.subscribe(group, "tenant", self.lab.tenants)
        return tenants, seed.due(self.db, tenants, self.lab.deliveries // len(tenants))

    def wake(self) -> None:
        """Starts `hookspin wake`, unless it is running."""
        self._waker = self._waker or self.cli.start("wake", app=self.app)

    def stop_waking(self) -> None:
        """Also restarts the runtime, since a run outlasts its caller."""
        if self._waker:
            self._waker.kill()
            self._waker = None
        self.app.kill()
        self.app.start()

    def wake_and_wait(self) -> None:
        self.wake()
        wait_until(lambda: self.db.one("select hookspin.is_attended()"), "a run to start claiming")

    def meter(self) -> Meter:
        waker = {"wake": self._waker.popen.pid} if self._waker else {}
        return self.lab.meter(runtime=self.app.process.popen.pid, **waker)

    def drain(self, group: Group, workspaces: Sequence[str], count: int) -> Drain:
        """Counts from now, so the time includes starting `hookspin wake` and the first claim."""
        meter, began_at = self.meter(), time.time()
        self.wake()
        drain = time_drain(group, count, lambda: not self.has_queue(workspaces), meter, began_at)
        delivered = self.db.one(
            "select count(*) from hookspin.finished where workspace_id = any (%s) and ending = 'delivered'",
            [workspaces],
        )
        if delivered < count:
            raise RuntimeError(f"{count:,} deliveries arrived, but the ledger shows {delivered:,} as delivered")
        return drain

    def settle_and_drain(self, group: Group, workspaces: Sequence[str], count: int) -> Drain:
        settle(self.db)
        return self.drain(group, workspaces, count)

    def latency(self, group: Group, workspace: str, events: int) -> Latency:
        body = payload()
        return time_arrivals(group, events, lambda: self.app.publish(body, EVENT_TYPE, workspace), self.meter())

    def has_queue(self, workspaces: Sequence[str]) -> bool:
        """Retries do not count. The last release moves what is in flight to a stage of its own."""
        due = """select from unnest(%s::text[]) as name, lateral (
            select from hookspin.queue where stage = 'ready' and workspace_id = name order by subscription_id limit 1
        ) as ready"""
        if self._is_baseline:
            due += " union all select from hookspin.queue where stage = 'leased'"
        return bool(self.db.one(f"select exists ({due})", [workspaces]))


@contextlib.contextmanager
def deploy(
    lab: Lab,
    runtime_config: str = "",
    variables: Mapping[str, str] | None = None,
    *,
    is_baseline: bool = False,
    round_trip_ms: int = 0,
) -> Iterator[Deployment]:
    directory = lab.new_directory()
    config = directory / "runtime-config.toml"
    config.write_text(runtime_config)
    with contextlib.ExitStack() as cleanup:
        # The tests' template has a movable clock, which is slower than the real one.
        db = cleanup.enter_context(lab.cluster.create_database(migrated=False))
        manifest = None
        if is_baseline and BASELINE_WASM:
            releases.install(db, releases.VERSIONS[-1])
            manifest = directory / "baseline.toml"
            manifest.write_text(builds.manifest().replace(str(builds.component()), str(Path(BASELINE_WASM).absolute())))
        else:
            db.migrate()
        if round_trip_ms:
            port = cleanup.enter_context(relay(lab.cluster.port, round_trip_ms))
            db.worker_url = db.worker_url.replace(f":{lab.cluster.port}/", f":{port}/")
        app = cleanup.enter_context(
            App(db, directory, variables, runtime_config=config if runtime_config else None, manifest=manifest)
        )
        try:
            yield Deployment(lab, app, Command(directory, cleanup))
        except Exception as error:
            error.add_note(f"The end of the runtime's log:\n{app.log[-1500:]}")
            raise
