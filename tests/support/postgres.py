"""A private PostgreSQL cluster on a free loopback port."""

import itertools
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any, Self

import psycopg

from support import builds, tls, unfriendly
from support.database import OWNER, SUPERUSER, WORKER, Database
from support.processes import clean_environment, free_port, hand_over, server_directory, unprivileged

SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "max_connections": "200",
    "shared_buffers": "64MB",
    # The tests stop Postgres but never the machine, so what was written survives.
    "fsync": "off",
    "timezone": "UTC",
}


class Cluster:
    """Use as `with Cluster({"name": "value"}) as cluster`. With `require_tls`, the component's login needs TLS.

    With `is_unfriendly`, every login but the tests' own superuser gets the settings in unfriendly.py.
    """

    def __init__(
        self, settings: Mapping[str, object] | None = None, *, require_tls: bool = False, is_unfriendly: bool = False
    ) -> None:
        self.bin = builds.postgres_bin()
        self.port = free_port()
        # A pooler takes this over.
        self.worker_port = self.port
        self.require_tls = require_tls
        self.is_unfriendly = is_unfriendly
        self.directory = server_directory()
        self._data = self.directory / "data"
        self._settings = {
            **SETTINGS,
            **(unfriendly.SERVER_SETTINGS if is_unfriendly else {}),
            "port": self.port,
            **(settings or {}),
        }
        self._numbers = itertools.count(1)
        self._template: Database | None = None

    def __enter__(self) -> Self:
        try:
            self._initialise()
            self.start()
            self.execute(f"create role {OWNER} login createrole; create role {WORKER} login")
            if self.is_unfriendly:
                self._make_unfriendly()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop("immediate")
        shutil.rmtree(self.directory)

    @property
    def log(self) -> str:
        path = self.directory / "log"
        return path.read_text(errors="replace") if path.exists() else ""

    def start(self) -> None:
        self._run("pg_ctl", "start", "--timeout=180", f"--log={self.directory / 'log'}")

    def stop(self, mode: str = "fast") -> None:
        if (self._data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", f"--mode={mode}")

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def execute(self, sql: str) -> None:
        """Runs as the superuser, outside any test's database."""
        with psycopg.connect(f"postgres://{SUPERUSER}@127.0.0.1:{self.port}/postgres", autocommit=True) as connection:
            connection.execute(sql)

    def create_database(self, name: str | None = None, *, migrated: bool = True) -> Database:
        """A migrated database has a clock that tests can move. The other kind is empty."""
        template = self._migrated_template().name if migrated else "template1"
        name = name or f"test_{next(self._numbers)}"
        self.execute(f"create database {name} owner {OWNER} template {template}")
        return Database(self, name)

    def _migrated_template(self) -> Database:
        if self._template is None:
            template = self.create_database(f"template_{next(self._numbers)}", migrated=False)
            template.migrate()
            template.install_clock()
            template.close()
            self._template = template
        return self._template

    def _make_unfriendly(self) -> None:
        template = Database(self, "template1")
        template.execute(unfriendly.traps())
        is_17 = int(template.one("show server_version_num")) >= 170000
        for name, value in (unfriendly.SETTINGS | (unfriendly.SETTINGS_SINCE_17 if is_17 else {})).items():
            for role in OWNER, WORKER:
                template.execute(f"alter role {role} set {name} = {value if name == 'search_path' else repr(value)}")
        template.execute(f"alter role {WORKER} connection limit {unfriendly.WORKER_CONNECTIONS}")
        template.close()

    def _initialise(self) -> None:
        locale = unfriendly.LOCALE if self.is_unfriendly else []
        self._run(
            "initdb", f"--username={SUPERUSER}", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync", *locale
        )
        if self.require_tls:
            self._settings["ssl"] = "on"
            for name in "server.crt", "server.key":
                (self._data / name).touch(0o600)
            certificate = tls.loopback_certificate()
            certificate.cert_chain_pems[0].write_to_path(hand_over(self._data / "server.crt"))
            certificate.private_key_pem.write_to_path(hand_over(self._data / "server.key"))
            rules = self._data / "pg_hba.conf"
            rules.write_text(f"hostnossl all {WORKER} all reject\n{rules.read_text()}")
        with (self._data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in self._settings.items())

    def _run(self, program: str, *arguments: str) -> None:
        options: dict[str, Any] = {"env": clean_environment() | {"LC_ALL": "C"}, **unprivileged()}
        command = [str(self.bin / program), f"--pgdata={self._data}", *arguments]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        if result.returncode:
            raise RuntimeError(f"{program} failed:\n{result.stderr}{self.log[-2000:]}")
