"""The ledgers of released versions, from the frozen files in tests/upgrade/releases."""

import json
from typing import Any

from support import builds
from support.database import OWNER, WORKER, Database

FOLDER = builds.ROOT / "tests/upgrade/releases"
VERSIONS = sorted(int(path.name) for path in FOLDER.iterdir())


def install(db: Database, version: int) -> None:
    with db.connect(OWNER) as owner:
        owner.execute((FOLDER / f"{version}/install.sql").read_text())
    db.execute(f"grant hookspin_worker to {WORKER}")


def load(db: Database, version: int, receiver_url: str) -> Any:
    """Installs a release and the data that it stored, aimed at another receiver. Returns what it showed of them."""
    install(db, version)
    recorded_url = json.loads((FOLDER / f"{version}/seen.json").read_text())["receiver"]
    data, seen = (
        (FOLDER / f"{version}/{name}").read_text().replace(recorded_url, receiver_url)
        for name in ("data.sql", "seen.json")
    )
    tables = db.column("select 'hookspin.' || tablename from pg_tables where schemaname = 'hookspin'")
    with db.connect() as connection:
        connection.execute(f"truncate {', '.join(tables)}; set session_replication_role = replica")
        connection.execute(data)
    return json.loads(seen)
