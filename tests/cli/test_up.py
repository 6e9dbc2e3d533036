"""`hookspin up`, from the archive, outside the checkout."""

import contextlib
import os
import resource
import signal
import subprocess
import tarfile
from collections import Counter

import psutil
import pytest

from support import builds
from support.app import LOOPBACK
from support.processes import Process, clean_environment, free_port
from support.receiver import Reply
from support.waiting import wait_until
from support.worker import publish, publish_many


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    built = {"HOOKSPIN_WASM": str(builds.component()), "HOOKSPIN_CLI": str(builds.cli())}
    archive = subprocess.check_output(
        [builds.ROOT / "scripts/package", folder], env=clean_environment() | built, text=True
    )
    with tarfile.open(archive.strip()) as opened:
        opened.extractall(folder, filter="data")
    return next(folder.glob("*/hookspin"))


class Installation:
    def __init__(self, program, folder, db, cleanup):
        self.program, self.folder, self._cleanup = program, folder, cleanup
        self.environment = clean_environment() | {"SPIN": str(builds.runtime())}
        self.address = f"127.0.0.1:{free_port()}"
        assert self.run("init", DATABASE_URL=db.owner_url).returncode == 0
        self.file = folder / "hookspin.env"
        self.file.write_text(self.file.read_text().replace("127.0.0.1:3000", self.address))

    def allow_loopback(self):
        with self.file.open("a") as file:
            file.writelines(f"SPIN_VARIABLE_{name.upper()}={value}\n" for name, value in LOOPBACK.items())

    def run(self, *arguments, **variables):
        command, environment = [self.program, *arguments], self.environment | variables
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)

    def up(self, **options):
        command = [self.program, "up", "--listen", self.address]
        process = Process(command, self.folder / "up.log", cwd=self.folder, env=self.environment, **options)
        self._cleanup.enter_context(process).wait_for_output("Keeping .* awake", timeout=600)
        return process


@pytest.fixture
def hookspin(program, tmp_path, empty_db):
    with contextlib.ExitStack() as cleanup:
        yield Installation(program, tmp_path, empty_db, cleanup)


def spin_of(up):
    return psutil.Process(up.popen.pid).children(recursive=True)


def have_ended(processes):
    def has_ended(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(has_ended, processes))


def test_a_stop_under_load_interrupts_nothing_and_a_start_goes_straight_on(hookspin, empty_db, receiver):
    db = empty_db
    hookspin.allow_loopback()
    up = hookspin.up()
    receiver.reply(Reply(delay=0.1))
    for number in range(3):
        assert hookspin.run("subscriptions", "create", f"{receiver.url}/{number}", "-w", "acme").returncode == 0
    publish_many(db, 1500)
    receiver.wait_for(500)
    spin = spin_of(up)
    # To the whole group, as a terminal or a container's init sends it.
    up.signal(signal.SIGTERM)
    assert up.popen.wait(60) == 0
    wait_until(lambda: have_ended(spin), "Spin to end")
    # No lease is left that the next start would have to wait for.
    assert db.one("select count(*) from hookspin.claims") == 0
    assert len(receiver.requests) == db.one("select count(*) from hookspin.finished") < 4500

    hookspin.up()
    wait_until(lambda: db.one("select count(*) from hookspin.finished") == 4500, "the rest")
    assert set(Counter((request.path, request.headers["webhook-id"]) for request in receiver.requests).values()) == {1}
    assert db.rows("select number, category, count(*) from hookspin.attempt_info group by 1, 2") == [
        (1, "success", 4500)
    ]


def test_a_second_signal_does_not_wait_for_a_slow_receiver(hookspin, empty_db, receiver):
    hookspin.allow_loopback()
    up = hookspin.up()
    receiver.reply(Reply(hang=True))
    hookspin.run("subscriptions", "create", receiver.url, "-w", "acme", "--timeout", "55s")
    publish(empty_db)
    receiver.wait_for(1)
    up.popen.terminate()
    wait_until(lambda: empty_db.one("select bool_and(is_stopping) from hookspin.runs"), "the runs to be told")
    assert up.popen.poll() is None
    up.popen.terminate()
    assert up.popen.wait(30) == 0 and "may have been interrupted" in up.output


def test_spin_gets_the_guard_and_descriptors_and_is_started_again_and_never_left_behind(hookspin):
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    (hookspin.folder / ".env").write_text("SPIN_VARIABLE_EGRESS=open\n")
    hookspin.file.write_text(hookspin.file.read_text() + "SPIN_VARIABLE_MAX_INFLIGHT=4\n")
    up = hookspin.up(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard_limit)))
    assert "MAX_INFLIGHT is not a variable" in up.output
    for _ in range(2):
        wait_until(lambda: '"guarded"' in hookspin.run("status", "--json").stdout, "a guarded component")
        spin = spin_of(up)
        assert spin[-1].rlimit(psutil.RLIMIT_NOFILE)[0] == min(hard_limit, 65536)
        os.kill(spin[0].pid if _ == 0 else up.popen.pid, signal.SIGKILL)
        wait_until(lambda spin=spin: have_ended(spin), "that Spin to end")
    assert up.output.count("being started again") == 1


# Node keeps each connection open, as most servers do.
MANY_ORIGINS = """
const http = require("node:http");
const listen = (server) => new Promise((done) => server.listen(0, "127.0.0.1", () => done(server.address().port)));
const answer = (request, response) => request.resume().on("end", () => response.end());
const serve = () => http.createServer({ keepAliveTimeout: 0 }, answer);
Promise.all(Array.from({ length: 1500 }, serve).map(listen)).then((ports) => console.log("ports", ports.join(), "."));
"""


def test_more_origins_than_spin_may_have_descriptors_all_get_their_event(hookspin, empty_db, tmp_path):
    db = empty_db
    hookspin.allow_loopback()
    up = hookspin.up(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)))
    with Process(["node", "-e", MANY_ORIGINS], tmp_path / "node.log") as node:
        first, *ports = node.wait_for_output(r"^ports (\S+) \.")[1].split(",")
        assert hookspin.run("subscriptions", "create", f"http://127.0.0.1:{first}", "-w", "acme").returncode == 0
        db.execute(
            """with copies as (
                insert into hookspin.subscriptions (workspace_id, contract, url, created_at, updated_at)
                select 'acme', 'standard', 'http://127.0.0.1:' || unnest(%s::text[]), now(), now() returning id
            ) insert into hookspin.secrets (subscription_id, sealed) select id, sealed from copies, hookspin.secrets""",
            [ports],
        )
        publish(db)
        wait_until(
            lambda: db.one("select count(*) from hookspin.attempt_info where category is not null") >= 1500, "all"
        )
    assert db.rows("select category, count(*) from hookspin.attempt_info group by 1") == [("success", 1500)]
    assert "only 1024 files" in up.output and "started again" not in up.output


def test_what_is_missing_is_named(hookspin, receiver):
    old = hookspin.folder / "spin"
    old.write_text("#!/bin/sh\necho 'spin 3.3.1 (abc 2025-06-01)'\n")
    old.chmod(0o755)
    for arguments, variables, fix in [
        ([], {"SPIN": "no-such-spin"}, "not found: install it from https://spinframework.dev/install"),
        ([], {"SPIN": str(old)}, "Spin 3.3 is too old"),
        ([], {"HOOKSPIN_SETTINGS": "other.env"}, "run `hookspin init`"),
        (["--from", "nowhere.toml"], {}, "there is no spin.toml"),
        (["--from", "hookspin.env"], {}, "Spin did not start"),
    ]:
        result = hookspin.run("up", "--listen", hookspin.address, *arguments, **variables)
        assert result.returncode and fix in result.stderr, result.stderr
    assert "cannot listen on" in hookspin.run("up", "--listen", f"127.0.0.1:{receiver.port}").stderr
