"""PgBouncer between the component and a cluster."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from typing import Literal

from support.builds import output_of
from support.database import WORKER, WORKER_PASSWORD
from support.postgres import Cluster
from support.processes import Process, free_port, unprivileged

Kind = Literal["usual", "one shared session", "forgetful"]


@contextlib.contextmanager
def pooled(cluster: Cluster, kind: Kind = "usual") -> Iterator[None]:
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "pgbouncer is not installed"
    port = free_port()
    users = cluster.directory / "pgbouncer.users"
    users.write_text(f'"{WORKER}" "{WORKER_PASSWORD}"\n')
    config = cluster.directory / "pgbouncer.ini"
    config.write_text(f"""\
[databases]
* = host=127.0.0.1 port={cluster.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {users}
{pooling(program, kind)}
""")
    with Process([program, config], cluster.directory / "pgbouncer.log", **unprivileged()) as process:
        process.wait_for_output("process up")
        cluster.worker_port = port
        yield


def pooling(program: str, kind: Kind) -> str:
    """Transaction mode needs the pooler to track prepared statements, which it can since 1.21."""
    can_track = tuple(int(part) for part in re.findall(r"\d+", output_of(program, "--version"))[:2]) >= (1, 21)
    if kind == "usual" and not can_track:
        return "pool_mode = session\ndefault_pool_size = 64"
    settings = {
        "usual": "",
        "one shared session": "default_pool_size = 1",
        "forgetful": "server_round_robin = 1",
    }
    tracked = f"max_prepared_statements = {0 if kind == 'forgetful' else 200}" if can_track else ""
    return f"pool_mode = transaction\n{settings[kind]}\n{tracked}"
