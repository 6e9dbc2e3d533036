"""One test's database, and its clock."""

import collections
import functools
import re
import tempfile
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Self

import psycopg
from psycopg.rows import RowMaker
from psycopg.sql import SQL, Identifier

from support import builds
from support.waiting import wait_until

if TYPE_CHECKING:
    from support.postgres import Cluster

SUPERUSER = "postgres"
# Migrates, with CREATEROLE and nothing more.
OWNER = "migrator"
# The component's login, a member of hookspin_worker and nothing more.
WORKER = "component"
WORKER_PASSWORD = "password-of-the-component"

Parameters = Sequence[Any] | Mapping[str, Any] | None

# The time is in sequences because they ignore snapshots: a transaction that is under way sees it move.
CLOCK = """
create schema if not exists test_clock;
create sequence if not exists test_clock.ahead minvalue -9223372036854775807 start 0;
create sequence if not exists test_clock.frozen_at minvalue 0;
grant usage on schema test_clock to public;
grant select on all sequences in schema test_clock to public;
create or replace function hookspin.clock() returns timestamptz language plpgsql volatile as $$
begin
    return (
        select case frozen_at.last_value
            when 0 then clock_timestamp()
            else timestamptz 'epoch' + frozen_at.last_value * interval '1 microsecond'
        end + ahead.last_value * interval '1 microsecond'
        from test_clock.ahead, test_clock.frozen_at
    );
end $$;
"""
MICROSECOND = timedelta(microseconds=1)


class Database:
    """`execute`, `rows`, `one` and `column` run as the superuser and commit at once. Rows are named tuples."""

    def __init__(self, cluster: "Cluster", name: str) -> None:
        self.cluster = cluster
        self.name = name
        self.url = f"postgres://{SUPERUSER}@127.0.0.1:{cluster.port}/{name}?sslmode=disable"
        self.owner_url = f"postgres://{OWNER}@127.0.0.1:{cluster.port}/{name}?sslmode=disable"
        mode = "require" if cluster.require_tls else "disable"
        self.worker_url = f"postgres://{WORKER}:{WORKER_PASSWORD}@127.0.0.1:{cluster.worker_port}/{name}?sslmode={mode}"
        self._connections: list[psycopg.Connection[Any]] = []
        self._shared: psycopg.Connection[Any] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self.cluster.execute(f"drop database {self.name} with (force)")

    def connect(self, role: str | None = None, *, autocommit: bool = True) -> psycopg.Connection[Any]:
        """A new connection, closed when the test ends."""
        connection = psycopg.connect(self.url, autocommit=True, row_factory=_named_rows)
        self._connections.append(connection)
        if role:
            connection.execute(SQL("set role {}").format(Identifier(role)))
        connection.autocommit = autocommit
        return connection

    def log_in(self, login: str) -> psycopg.Connection[Any]:
        """Unlike `connect`, this gets the login's own settings and leaves no superuser behind the session."""
        connection = psycopg.connect(self.url, user=login, autocommit=True, client_encoding="UTF8")
        self._connections.append(connection)
        return connection

    def close(self) -> None:
        """Closes every connection. Call it after restarting the cluster; the next statement connects again."""
        while self._connections:
            self._connections.pop().close()

    def execute(self, sql: str, parameters: Parameters = None) -> psycopg.Cursor[Any]:
        if self._shared is None or self._shared.closed:
            self._shared = self.connect()
        return self._shared.execute(sql, parameters)

    def rows(self, sql: str, parameters: Parameters = None) -> list[Any]:
        return self.execute(sql, parameters).fetchall()

    def column(self, sql: str, parameters: Parameters = None) -> list[Any]:
        return [row[0] for row in self.rows(sql, parameters)]

    def one(self, sql: str, parameters: Parameters = None) -> Any:
        """The only row, or its value if it has one column."""
        rows = self.rows(sql, parameters)
        assert len(rows) == 1, f"expected one row, got {rows}"
        return rows[0][0] if len(rows[0]) == 1 else rows[0]

    def migrate(self, *options: str) -> None:
        with self.log_in(OWNER) as owner:
            owner.execute(builds.install_sql(*options))
        self.execute(f"grant hookspin_worker to {WORKER}")

    def dump(self, *options: str) -> str:
        # Recent versions of pg_dump put a random key on two lines.
        return re.sub(
            r"(?m)^\\(un)?restrict .*", "", builds.output_of(self.cluster.bin / "pg_dump", *options, self.url)
        )

    def restore(self, source: "Database", *options: str) -> None:
        """Copies another database's ledger here with pg_dump and pg_restore, which takes the options."""
        with tempfile.NamedTemporaryFile() as archive:
            source.dump("--format=custom", "--schema=hookspin", f"--file={archive.name}")
            command = [self.cluster.bin / "pg_restore", "--exit-on-error", f"--dbname={self.owner_url}", *options]
            builds.output_of(*command, archive.name)

    def wait_until_blocked(self, connection: psycopg.Connection[Any]) -> None:
        pid = connection.info.backend_pid
        wait_until(lambda: self.one("select pg_blocking_pids(%s) <> '{}'", [pid]), "a wait for a lock")

    def install_clock(self) -> None:
        """Migrating puts the real clock back, so whatever moves the time calls this first."""
        if "test_clock" not in self.one("select pg_get_functiondef('hookspin.clock'::regproc)"):
            self.execute(CLOCK)

    def now(self) -> datetime:
        now: datetime = self.one("select hookspin.clock()")
        return now

    def advance(self, seconds: float | timedelta) -> None:
        span = seconds if isinstance(seconds, timedelta) else timedelta(seconds=seconds)
        self.install_clock()
        self.execute("select setval('test_clock.ahead', last_value + %s) from test_clock.ahead", [span // MICROSECOND])

    def freeze(self, at: datetime | None = None) -> datetime:
        """Stops the clock, by default where it stands. From then on only `advance` and `freeze` move it."""
        at = at or self.now()
        self.install_clock()
        self.execute(
            "select setval('test_clock.frozen_at', %s - last_value) from test_clock.ahead",
            [(at - datetime.fromtimestamp(0, UTC)) // MICROSECOND],
        )
        return at


def _named_rows(cursor: psycopg.Cursor[Any]) -> RowMaker[Any]:
    """Unlike psycopg's namedtuple_row, this takes repeated and unnamed columns."""
    return _row_maker(tuple(column.name for column in cursor.description or ()))


@functools.cache
def _row_maker(names: tuple[str, ...]) -> RowMaker[Any]:
    return collections.namedtuple("Row", names, rename=True)._make
