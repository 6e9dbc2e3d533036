"""scripts/dev, as a newcomer uses it."""

import os
import re
import shutil
import signal
import subprocess

import httpx
import pytest

from support import builds
from support.processes import Process, clean_environment
from support.waiting import wait_until


def is_gone(group):
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return True
    return False


@pytest.mark.parametrize("stop", ["Ctrl-C", "kill"])
def test_dev_shows_verified_deliveries_and_cleans_up(tmp_path, stop):
    # A copy keeps this from overwriting the files of a scripts/dev that is running in the checkout.
    checkout = tmp_path / "a checkout"
    shutil.copytree(builds.ROOT / "scripts", checkout / "scripts")
    shutil.copy(builds.ROOT / "spin.toml", checkout)
    built = {"HOOKSPIN_WASM": builds.component(), "HOOKSPIN_CLI": builds.cli(), "SPIN": builds.runtime()}
    environment = clean_environment() | {"PATH": f"{builds.postgres_bin()}:{os.environ['PATH']}"}

    def shell(script):
        command = ["bash", "-ec", script]
        return subprocess.run(
            command, cwd=checkout, env=environment, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    with Process([checkout / "scripts/dev"], tmp_path / "log", env=environment | built) as dev:
        try:
            dev.wait_for_output(r'^verified .*"invoice": 1', timeout=300)
            shell(dev.wait_for_output(r"set -a;.*\n.*psql.*")[0])
            dev.wait_for_output(r'^verified .*\{"n": 1\}')

            written = checkout / ".hookspin/env"
            assert written.stat().st_mode & 0o077 == 0
            names = {line.partition("=")[0] for line in written.read_text().splitlines()}
            assert names >= {"HOOKSPIN_URL", "HOOKSPIN_API_KEY", "WEBHOOK_WORKER_SECRET", "DATABASE_URL"}
            kinds = []
            for origin, token in re.findall(r"(http://\S+)/console#token=(\S+)", dev.output):
                with httpx.Client(
                    base_url=origin, headers={"authorization": f"Bearer {token}"}, trust_env=False
                ) as client:
                    assert client.get("/console").status_code == 200
                    kinds.append(client.get("/v1/caller").json()["kind"])
            assert kinds == ["operator", "workspace"]
            data = shell('. .hookspin/env; psql "$DATABASE_URL" -XAtc "show data_directory"').strip()
            assert os.path.isdir(data)
        finally:
            if stop == "Ctrl-C":
                dev.signal(signal.SIGINT)
            else:
                dev.popen.terminate()
            code = dev.popen.wait(60)

    assert code == 0
    assert not os.path.exists(data)
    assert not written.exists()
    wait_until(lambda: is_gone(dev.popen.pid), "everything that it started to end")
