"""Drives bench/traffic, the receiver and the load generator."""

import contextlib
import itertools
import json
import os
import random
import subprocess
import time
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import httpx

from support import tls

EVENT_TYPE = "invoice.paid"
CONNECTIONS = 32
# No single measurement waits longer than this many seconds, unless it says so.
PATIENCE = 120

Scheme = Literal["http", "https"]
Delay = int | Literal["hang", "fail"]


def built(name: str) -> Path:
    """A file in the target directory of the benchmarks' own crates."""
    return Path(os.environ["HOOKSPIN_BENCH_TARGET"]) / name


def payload(size: int = 512) -> str:
    """JSON of exactly this many bytes that does not compress."""
    filler = b64encode(random.Random(size).randbytes(size)).decode()
    return '{"data":"' + filler[: size - len('{"data":""}')] + '"}'


@dataclass(frozen=True)
class Summary:
    distinct: int
    arrivals: int
    bytes: int
    first_at: float | None


@dataclass(frozen=True)
class Group:
    """Endpoints that behave alike and whose deliveries are counted together."""

    _prefix: str
    _reports: httpx.Client

    def url(self, endpoint: object) -> str:
        return f"{self._prefix}/{endpoint}"

    def summary(self) -> Summary:
        return Summary(**self._reports.get("summary").json())

    def arrivals(self) -> dict[str, float]:
        """When each event arrived, in Unix seconds."""
        return dict(self._reports.get("arrivals").json())

    def wait_for(self, count: int, patience: float = PATIENCE) -> Summary:
        began = time.monotonic()
        while (summary := self.summary()).distinct < count:
            waited = time.monotonic() - began
            if waited > patience:
                raise TimeoutError(f"{summary.distinct:,} of {count:,} deliveries arrived in {waited:.0f} s")
            # Asking costs CPU that the sender needs, so ask often only near the end.
            time.sleep(0.1 if summary.distinct < count - 2000 else 0.01)
        return summary


class Receiver:
    def __init__(self, directory: Path) -> None:
        certificate, key = directory / "receiver.crt", directory / "receiver.key"
        issued = tls.loopback_certificate()
        issued.cert_chain_pems[0].write_to_path(certificate)
        issued.private_key_pem.write_to_path(key)
        self._command = [built("release/traffic"), Path("receive"), certificate, key]
        self._numbers = itertools.count(1)

    def __enter__(self) -> Self:
        self.process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdout
        self._ports: dict[Scheme, int] = json.loads(self.process.stdout.readline())
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def group(self, scheme: Scheme = "http", delay_ms: Delay = 0) -> Group:
        name = f"group-{next(self._numbers)}"
        reports = plain_client(f"http://127.0.0.1:{self._ports['http']}/{name}")
        return Group(f"{scheme}://127.0.0.1:{self._ports[scheme]}/{name}/{delay_ms}", reports)


@contextlib.contextmanager
def relay(port: int, round_trip_ms: int) -> Iterator[int]:
    """Yields a port that leads to this one, with a delay."""
    command = [str(part) for part in (built("release/traffic"), "relay", port, round_trip_ms)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield int(process.stdout.readline())


def plain_client(base_url: str) -> httpx.Client:
    return httpx.Client(base_url=base_url, timeout=PATIENCE, trust_env=False, verify=False)


def post_rate(port: int, token: str, paths: Sequence[str], body: str, count: int) -> float:
    """Posts the body `count` times, to each path in turn, and returns the requests a second."""
    plan = json.dumps({"paths": paths, "authorization": f"Bearer {token}", "body": body})
    command = [str(part) for part in (built("release/traffic"), "load", port, CONNECTIONS, count)]
    result = subprocess.run(command, input=plan, stdout=subprocess.PIPE, text=True, check=True, timeout=2 * PATIENCE)
    return count / float(result.stdout)
