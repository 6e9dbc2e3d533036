import pytest

from support import invariants
from support.worker import Worker


@pytest.fixture
def worker(db) -> Worker:
    """A run in a ledger whose clock stands still until the test moves it."""
    db.freeze()
    return Worker(db)


@pytest.fixture
def db(db):
    """Every test here ends by checking the ledger's invariants."""
    yield db
    assert invariants.violations(db) == {}
