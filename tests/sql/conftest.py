from concurrent.futures import ThreadPoolExecutor

import pytest

from support.worker import Worker


@pytest.fixture
def worker(db) -> Worker:
    """A run in a ledger whose clock stands still until the test moves it."""
    db.freeze()
    return Worker(db)


@pytest.fixture
def in_background():
    """Calls a function on another thread, and returns its future."""
    threads = ThreadPoolExecutor(16)
    yield threads.submit
    # A call that still waits for a lock ends when its database is dropped.
    threads.shutdown(wait=False)
