"""Fixtures for every suite. The classes behind them are in tests/support."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.app import App
from support.command import Command
from support.pgbouncer import pooled
from support.postgres import Cluster
from support.receiver import Receiver


def pytest_addoption(parser):
    parser.addoption(
        "--database-via",
        choices=["tcp", "tls", "pgbouncer"],
        default="tcp",
        help="how the component reaches Postgres",
    )
    parser.addoption("--unfriendly", action="store_true", help="use the database of support/unfriendly.py")
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("no_skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def cluster(pytestconfig) -> Iterator[Cluster]:
    """Shared by all tests. A test that stops Postgres or changes its settings makes a Cluster of its own."""
    via = pytestconfig.getoption("database_via")
    with (
        Cluster(require_tls=via == "tls", is_unfriendly=pytestconfig.getoption("unfriendly")) as started,
        pooled(started) if via == "pgbouncer" else contextlib.nullcontext(),
    ):
        yield started


@pytest.fixture
def db(cluster):
    with cluster.create_database() as database:
        yield database


@pytest.fixture
def empty_db(cluster):
    with cluster.create_database(migrated=False) as database:
        yield database


@pytest.fixture
def start_app(db, tmp_path_factory):
    """Starts a runtime with the given Spin variables, on the test's database unless `db=` names another."""
    with contextlib.ExitStack() as cleanup:

        def start(*, db=db, runtime_config=None, manifest=None, environment=None, **variables) -> App:
            options = {"runtime_config": runtime_config, "manifest": manifest, "environment": environment}
            app = App(db, tmp_path_factory.mktemp("app"), variables, **options)
            # Pytest shows this when the test has failed.
            cleanup.callback(lambda: print(app.log[-4000:]))
            return cleanup.enter_context(app)

        yield start


@pytest.fixture
def app(start_app) -> App:
    return start_app()


@pytest.fixture
def start_receiver():
    """Takes Receiver's arguments: `start_receiver("h2")` serves HTTPS with a certificate that the app trusts."""
    with contextlib.ExitStack() as cleanup:
        yield lambda *arguments, **options: cleanup.enter_context(Receiver(*arguments, **options))


@pytest.fixture
def receiver(start_receiver) -> Receiver:
    return start_receiver()


@pytest.fixture
def cli(tmp_path):
    with contextlib.ExitStack() as cleanup:
        yield Command(tmp_path, cleanup)


@pytest.fixture
def in_background():
    """Calls a function on another thread, and returns its future."""
    threads = ThreadPoolExecutor(16)
    yield threads.submit
    # A call that still waits for a lock ends when its database is dropped.
    threads.shutdown(wait=False)
