"""Other people's HTTP servers as receivers, on loopback."""

import contextlib
import os
import shutil
import socket
from collections.abc import Iterator
from pathlib import Path

from support.processes import Process, free_port
from support.tls import loopback_certificate
from support.waiting import wait_until

NGINX = """
daemon off;
master_process off;
pid {folder}/nginx.pid;
error_log stderr;
events {{ worker_connections 2048; }}
http {{
    {temporary_paths}
    log_format short '$msec $status $connection $server_protocol $http_webhook_id';
    access_log {folder}/access.log short;
    limit_req_zone $server_port zone=all:1m rate={rate}r/s;
    server {{
        listen 127.0.0.1:{port} ssl http2;
        ssl_certificate {folder}/server.pem;
        ssl_certificate_key {folder}/server.pem;
        {directives}
        location / {{ proxy_pass http://127.0.0.1:{application_port}; }}
    }}
    server {{
        listen 127.0.0.1:{application_port};
        access_log off;
        return 204;
    }}
}}
"""


@contextlib.contextmanager
def nginx(folder: Path, directives: str = "", rate: int = 1) -> Iterator[str]:
    """Yields the URL of an HTTP/2 proxy with nginx's defaults. The directive `limit_req zone=all` applies `rate`."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "nginx is not installed"
    loopback_certificate().private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    port, kinds = free_port(), ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    config = folder / "nginx.conf"
    config.write_text(
        NGINX.format(
            folder=folder,
            port=port,
            application_port=free_port(),
            directives=directives,
            rate=rate,
            temporary_paths=" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds),
        )
    )
    with Process([program, "-e", "stderr", "-c", config], folder / "nginx.log") as process:

        def is_listening() -> bool:
            assert process.popen.poll() is None, process.output
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_until(is_listening, "nginx to listen")
        yield f"https://127.0.0.1:{port}"


def nginx_log(folder: Path) -> list[list[str]]:
    """Each request's time, status, connection, protocol and webhook id."""
    return [line.split() for line in (folder / "access.log").read_text().splitlines()]


@contextlib.contextmanager
def node(folder: Path, script: str) -> Iterator[tuple[str, Process]]:
    """Runs a script that makes an HTTP `server`, and yields its URL and process."""
    listen = "server.listen(0, '127.0.0.1', () => console.log('port', server.address().port));"
    with Process(["node", "-e", script + listen], folder / "node.log") as process:
        yield "http://127.0.0.1:" + process.wait_for_output(r"^port (\d+)")[1], process
