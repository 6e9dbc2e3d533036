"""Svix's server with Redis, driven through its API. Apart from addresses, its settings are its defaults."""

import contextlib
import http.client
import json
import os
import secrets
import shutil
import socket
import subprocess
from collections.abc import Iterator

from driver.cpu import Meter
from driver.lab import Lab, settle
from driver.measures import Drain, Latency, time_arrivals, time_drain
from driver.traffic import EVENT_TYPE, PATIENCE, Group, payload, post_rate
from support.database import Database
from support.processes import Process, clean_environment, free_port
from support.waiting import wait_until

MESSAGE = f'{{"eventType":"{EVENT_TYPE}","payload":{payload()}}}'


def is_available() -> bool:
    return bool(os.environ.get("SVIX_SERVER"))


def _wait_for_port(port: int, process: Process) -> None:
    def is_open() -> bool:
        if process.popen.poll() is not None:
            raise RuntimeError(f"{process.popen.args!r} ended:\n{process.output[-1500:]}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(is_open, f"port {port} to open", PATIENCE)


class Svix:
    def __init__(self, lab: Lab, db: Database, cleanup: contextlib.ExitStack) -> None:
        program = shutil.which(os.environ["SVIX_SERVER"])
        if not program:
            raise FileNotFoundError("SVIX_SERVER does not name a program")
        self._program = os.path.abspath(program)
        self._lab = lab
        self._db = db
        self._directory = lab.new_directory()
        self._port, redis_port = free_port(), free_port()
        # Svix advises persistence for a queue in Redis. This kind syncs once a second.
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(redis_port), "--appendonly", "yes", "--save", ""]
        self._redis = cleanup.enter_context(Process(redis, self._directory / "redis.log", cwd=self._directory))
        _wait_for_port(redis_port, self._redis)
        inherited = {name: value for name, value in clean_environment().items() if not name.startswith("SVIX_")}
        self._environment = inherited | {
            "SVIX_LISTEN_ADDRESS": f"127.0.0.1:{self._port}",
            "SVIX_DB_DSN": db.url,
            "SVIX_REDIS_DSN": f"redis://127.0.0.1:{redis_port}",
            "SVIX_JWT_SECRET": secrets.token_hex(32),
            "SVIX_WHITELIST_SUBNETS": "[127.0.0.1/32]",
            # This names its headers webhook-id and so on, as the receiver expects.
            "SVIX_WHITELABEL_HEADERS": "true",
        }
        self._run("migrate")
        self._token = self._run("jwt", "generate").split()[-1]

    @contextlib.contextmanager
    def serving(self, *, delivering: bool = True) -> Iterator[None]:
        environment = self._environment | {"SVIX_WORKER_ENABLED": str(delivering).lower()}
        self._api = http.client.HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE)
        self._server = Process([self._program], self._directory / "svix.log", env=environment, cwd=self._directory)
        with self._server, contextlib.closing(self._api):
            _wait_for_port(self._port, self._server)
            yield

    def meter(self) -> Meter:
        return self._lab.meter(Svix=self._server.popen.pid, Redis=self._redis.popen.pid)

    def subscribe(self, group: Group, tenants: int) -> list[str]:
        """Makes applications with one endpoint each, and returns the paths that publish to them."""
        applications = ["/api/v1/app/" + self._post("/api/v1/app", '{"name":"tenant"}') for _ in range(tenants)]
        for number, application in enumerate(applications):
            self._post(f"{application}/endpoint", json.dumps({"url": group.url(number)}))
        return [f"{application}/msg" for application in applications]

    def publish_rate(self, paths: list[str], count: int) -> float:
        return post_rate(self._port, self._token, paths, MESSAGE, count)

    def drain(self) -> tuple[float, Drain]:
        """Fills the queue with the worker off. Returns the rate of that too."""
        group, count = self._lab.receiver.group(), self._lab.deliveries
        with self.serving(delivering=False):
            filling_rate = self.publish_rate(self.subscribe(group, self._lab.tenants), count)
        settle(self._db)

        def is_recorded() -> bool:
            return bool(self._db.one("select count(*) from messageattempt") >= count)

        with self.serving():
            return filling_rate, time_drain(group, count, is_recorded, self.meter())

    def latency(self, warm_up: int, events: int) -> Latency:
        group = self._lab.receiver.group()
        with self.serving():
            [path] = self.subscribe(group, 1)
            time_arrivals(group, warm_up, lambda: self._post(path, MESSAGE), self.meter())
            return time_arrivals(group, events, lambda: self._post(path, MESSAGE), self.meter())

    def _post(self, path: str, body: str) -> str:
        """Returns the id of what was made."""
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        self._api.request("POST", path, body.encode(), headers)
        response = self._api.getresponse()
        answer = response.read()
        if response.status >= 300:
            raise RuntimeError(f"Svix answered {path} with {response.status}: {answer!r}")
        return str(json.loads(answer)["id"])

    def _run(self, *arguments: str) -> str:
        command = [self._program, *arguments]
        return subprocess.check_output(command, env=self._environment, cwd=self._directory, text=True, timeout=PATIENCE)


@contextlib.contextmanager
def install(lab: Lab) -> Iterator[Svix]:
    with lab.cluster.create_database(migrated=False) as db, contextlib.ExitStack() as cleanup:
        yield Svix(lab, db, cleanup)


def drain(lab: Lab) -> Drain:
    with install(lab) as server:
        filling_rate, drained = server.drain()
    lab.report.add("Svix's single publish, its worker off", filling_rate, "/s")
    return drained
