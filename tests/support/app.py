"""The component, served by a runtime, with clients for its API."""

import secrets
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import httpx

from support import builds, tls
from support.database import OWNER, Database
from support.processes import Process, clean_environment
from support.waiting import wait_until

WORKSPACE = "acme"
RUNTIME_CONFIG = builds.ROOT / "runtime-config.toml"

KEYS = {
    name: secrets.token_urlsafe(32) for name in ("worker_key", "api_key", "operator_key", "publish_key", "sealing_key")
}

# The allowlist admits loopback only, so no test can send to another machine.
LOOPBACK = {
    "egress": "open",
    "exempt_origins": "http://127.0.0.1:*,https://127.0.0.1:*",
    "allowed_host": "http://127.0.0.1:*",
    "allowed_host2": "https://127.0.0.1:*",
}

# Spin 3 reads SSL_CERT_FILE only for Postgres.
TRUST_AUTHORITY = """
[[client_tls]]
component_ids = ["hookspin"]
hosts = ["127.0.0.1"]
ca_roots_file = "{}"
"""


class App:
    """Use as `with App(db, directory) as app`. A variable given as None is left to the manifest's default."""

    def __init__(
        self,
        db: Database,
        directory: Path,
        variables: Mapping[str, object] | None = None,
        *,
        runtime_config: Path | None = None,
        manifest: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._environment = dict(environment or {})
        self.db = db
        self.directory = directory
        chosen = {"database_url": db.worker_url, **KEYS, **LOOPBACK, **(variables or {})}
        self.variables = {name: str(value) for name, value in chosen.items() if value is not None}
        self.worker_key = self.variables.get("worker_key", "")
        self.api_key = self.variables.get("api_key", "")
        self.operator_key = self.variables.get("operator_key", "")
        self.port = 0
        self._clients: list[httpx.Client] = []
        if manifest is None:
            manifest = directory / "spin.toml"
            manifest.write_text(builds.manifest())
        self._command: list[str | Path] = [builds.runtime(), "up", "--from", manifest, "--state-dir", ""]
        if builds.runtime_version().startswith("spin 3."):
            given = runtime_config.read_text() if runtime_config else ""
            runtime_config = directory / "with-authority.toml"
            runtime_config.write_text(given + TRUST_AUTHORITY.format(tls.authority_file()))
        if runtime_config:
            self._command += ["--runtime-config-file", runtime_config]

    def __enter__(self) -> Self:
        self.start()
        # With several keys in a variable, the clients use the first.
        api_key, operator_key = (keys.split(",")[0].strip() for keys in (self.api_key, self.operator_key))
        self.http = self.client()
        self.api = self.client(api_key)
        self.operator = self.client(operator_key)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        for client in self._clients:
            client.close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self) -> str:
        """All that the runtime and the component have printed, over every start."""
        return (self.directory / "runtime.log").read_text(errors="replace")

    def start(self) -> None:
        """After `kill`, starts again on the same port, with `variables` as they are now."""
        environment = clean_environment() | {"SSL_CERT_FILE": str(tls.authority_file()), "NO_COLOR": "1"}
        environment.pop("SSL_CERT_DIR", None)
        environment |= self._environment
        environment |= {f"SPIN_VARIABLE_{name.upper()}": value for name, value in self.variables.items()}
        command = [*self._command, "--listen", f"127.0.0.1:{self.port}"]
        self.process = Process(command, self.directory / "runtime.log", env=environment, cwd=self.directory)
        try:
            # A component's first start compiles it.
            self.port = int(self.process.wait_for_output(r"Serving.* http://127\.0\.0\.1:(\d+)\s", timeout=600)[1])
        except BaseException:
            self.process.kill()
            raise

    def kill(self) -> None:
        def is_closed() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) != 0

        self.process.kill()
        wait_until(is_closed, "the runtime's port to close")

    def client(self, token: str = "") -> httpx.Client:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # Plain HTTP needs no roots, and loading them is most of a client's cost.
        client = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)
        self._clients.append(client)
        return client

    def wake(self, *, linger: bool = False) -> httpx.Response:
        headers = {"X-Webhook-Worker-Key": self.worker_key.split(",")[0].strip()}
        return self.http.post("/dispatch", params={} if linger else {"linger": 0}, headers=headers)

    def dispatch(self, *, linger: bool = False) -> Any:
        """Makes one run, by default until nothing is due, and returns its counts."""
        return answer(self.wake(linger=linger), 200)

    def subscribe(self, url: str, workspace: str = WORKSPACE, **fields: object) -> Any:
        return answer(self.api.post(f"/v1/workspaces/{workspace}/subscriptions", json={"url": url, **fields}), 201)

    def publish(
        self,
        payload: str = "{}",
        type: str = "test.event",
        workspace: str = WORKSPACE,
        idempotency_key: str | None = None,
        ordering_key: str | None = None,
    ) -> str:
        """Publishes JSON text in SQL, which starts no run, and returns the event's id."""
        arguments = [workspace, type, payload, idempotency_key, ordering_key]
        statement = "select hookspin.publish(%s::pg_catalog.text, %s, %s::pg_catalog.text, %s, %s)"
        if not self.db.cluster.is_unfriendly:
            return str(self.db.one(statement, arguments))
        with self.db.log_in(OWNER) as application:
            [(event,)] = application.execute(statement, arguments)
        return str(event)

    def deliveries(self, workspace: str = WORKSPACE, **filters: str | int) -> Any:
        return answer(self.api.get(f"/v1/workspaces/{workspace}/deliveries", params=filters), 200)["data"]

    def attempts(self, delivery_id: str, workspace: str = WORKSPACE) -> Any:
        return answer(self.api.get(f"/v1/workspaces/{workspace}/deliveries/{delivery_id}/attempts"), 200)["data"]


def answer(response: httpx.Response, status: int) -> Any:
    assert response.status_code == status, f"{response.request.url.path}: {response.status_code} {response.text}"
    return response.json()
