"""What all cases share: one Postgres, one receiver, the sizes and the report."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from driver.cpu import Meter
from driver.report import Report
from driver.traffic import Receiver
from support.database import Database
from support.postgres import Cluster

POSTGRES_SETTINGS = {"fsync": "on", "shared_buffers": "1GB", "max_wal_size": "8GB", "max_connections": "300"}


@dataclass(frozen=True, eq=False)
class Lab:
    cluster: Cluster
    receiver: Receiver
    directory: Path
    scale: float
    report: Report

    def size(self, full: int, least: int = 2) -> int:
        return max(least, round(full * self.scale))

    @property
    def tenants(self) -> int:
        return self.size(100)

    @property
    def deliveries(self) -> int:
        """The usual backlog, which divides evenly among the tenants."""
        return self.tenants * max(1, self.size(40_000) // self.tenants)

    def new_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.directory))

    def meter(self, **leaders: int) -> Meter:
        postmaster = int((self.cluster.directory / "data/postmaster.pid").read_text().split()[0])
        return Meter({**leaders, "Postgres": postmaster, "receiver": self.receiver.process.pid})


def settle(db: Database) -> None:
    """Does the upkeep that seeding has earned, so that it does not fall inside a measurement."""
    db.execute("vacuum analyze")
    db.execute("checkpoint")
