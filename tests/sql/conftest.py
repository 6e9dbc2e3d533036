import pytest

from support.worker import Worker


@pytest.fixture
def worker(db) -> Worker:
    """A run in a ledger whose clock stands still until the test moves it."""
    db.freeze()
    return Worker(db)
