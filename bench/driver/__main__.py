"""Measures Hookspin against its targets.

Svix is compared when SVIX_SERVER names its server, and the last release when BASELINE_WASM names its component.
"""

import argparse
import os
import platform
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from driver import svix
from driver.cases import (
    batches,
    cost,
    distance,
    draining,
    fairness,
    features,
    latency,
    operating,
    options,
    publishing,
    size,
)
from driver.lab import POSTGRES_SETTINGS, Lab
from driver.report import Report
from driver.traffic import Receiver
from support import builds
from support.postgres import Cluster

CASES: dict[str, Callable[[Lab], None]] = {
    "drain": draining.usual,
    "ceiling": draining.against_ceiling,
    "job-queue": draining.against_job_queue,
    "svix": draining.against_svix,
    "https": draining.over_https,
    "slow": draining.to_slow_receiver,
    "shapes": draining.other_shapes,
    "stale": draining.with_stale_statistics,
    "batches": batches.drain,
    "one-key": batches.one_ordering_key,
    "distant": distance.distant_database,
    "publish-http": publishing.over_http,
    "publish-sql": publishing.in_sql,
    "row-changes": publishing.row_changes,
    "latency": latency.steady,
    "idle": latency.after_quiet,
    "hanging": fairness.beside_hanging,
    "backlog": fairness.beside_backlog,
    "crowds": fairness.beside_crowds,
    "cost": cost.of_a_delivery,
    "paused": cost.beside_paused,
    "prune": cost.pruning,
    "history": size.large_ledger,
    "snapshot": size.open_snapshot,
    "bodies": size.large_bodies,
    "upgrade": operating.upgrade,
    "health": operating.health,
    "disk": operating.disk,
    "filters": options.filters,
    "options": options.each_option,
    "features": features.everything_else,
}
PARTS_OF_FEATURES = {"filters", "options"}


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:14}{case.__doc__}" for name, case in CASES.items())
    parser = argparse.ArgumentParser(
        "scripts/bench",
        description=__doc__,
        epilog=f"cases:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="all by default; a case also runs its baselines")
    parser.add_argument("--scale", type=float, default=1, help="multiplies sizes and times; 0.01 makes a smoke run")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"no such case: {', '.join(unknown)} (choose from {', '.join(CASES)})")
    if not 0 < arguments.scale <= 10:
        parser.error("--scale must be above 0 and at most 10")
    return arguments


def describe_equipment(scale: float) -> str:
    settings = ", ".join(f"{name}={value}" for name, value in POSTGRES_SETTINGS.items())
    lines = [
        f"Runtime: {builds.output_of(builds.runtime(), '--version').strip()}",
        f"Database: {builds.output_of(builds.postgres_bin() / 'postgres', '--version').strip()}; {settings}",
        f"Machine: {os.cpu_count()} cores, {platform.system()} {platform.machine()}, load {os.getloadavg()[0]:.1f}",
    ]
    if not svix.is_available():
        lines.append("Svix is not compared, because SVIX_SERVER is not set.")
    if scale != 1:
        lines.append(f"Scale: {scale:g}. The targets are meant for scale 1.")
    return "\n".join(f"- {line}" for line in lines)


def main() -> int:
    arguments = parse_arguments()
    # Leaving by an exception stops the servers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    equipment, report = describe_equipment(arguments.scale), Report()
    print(equipment)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="hookspin-bench-") as directory,
            Cluster(POSTGRES_SETTINGS) as cluster,
            Receiver(Path(directory)) as receiver,
        ):
            lab = Lab(cluster, receiver, Path(directory), arguments.scale, report)
            began = time.monotonic()
            for name in arguments.cases or [name for name in CASES if name not in PARTS_OF_FEATURES]:
                print(f"\n[{time.monotonic() - began:.0f} s] {name}")
                try:
                    CASES[name](lab)
                except Exception:
                    report.add_failure(name, traceback.format_exc())
    except KeyboardInterrupt:
        report.add_failure("The run", "it was interrupted")
    print(f"\n{equipment}\n\n{report.tables()}")
    return int(report.has_failures)


sys.exit(main())
