from contextlib import closing

import pytest

from soak.proxy import DatabaseProxy
from support.postgres import Cluster


def pytest_addoption(parser):
    parser.addoption("--soak-deliveries", type=int, default=3000, help="how many deliveries the soak works through")
    parser.addoption("--soak-seed", type=int, default=1, help="chooses the soak's events, answers and order of faults")


@pytest.fixture(scope="module")
def cluster():
    """These tests stop Postgres, so they keep off the shared cluster."""
    with Cluster({"track_commit_timestamp": "on"}) as started:
        yield started


@pytest.fixture
def proxy(db):
    """Stands between the database and every runtime that the test starts afterwards."""
    with closing(DatabaseProxy(db.cluster.port)) as started:
        db.worker_url = db.worker_url.replace(f":{db.cluster.port}/", f":{started.port}/")
        yield started
