"""PgBouncer between the component and a cluster."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator

from support.builds import output_of
from support.database import WORKER, WORKER_PASSWORD
from support.postgres import Cluster
from support.processes import Process, free_port, unprivileged


@contextlib.contextmanager
def pooled(cluster: Cluster) -> Iterator[None]:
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
{pooling(program)}
""")
    with Process([program, config], cluster.directory / "pgbouncer.log", **unprivileged()) as process:
        process.wait_for_output("process up")
        cluster.worker_port = port
        yield


def pooling(program: str) -> str:
    """Transaction mode needs the pooler to track prepared statements, which it can since 1.21."""
    version = tuple(int(part) for part in re.findall(r"\d+", output_of(program, "--version"))[:2])
    if version >= (1, 21):
        return "pool_mode = transaction\nmax_prepared_statements = 200"
    return "pool_mode = session\ndefault_pool_size = 64"
