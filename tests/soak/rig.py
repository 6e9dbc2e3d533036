"""Publishers, four overlapping runs on two runtimes, and receivers, all working on one ledger."""

import contextlib
import random
import threading
import time

import httpx

from soak import audit
from soak.checker import Evidence
from soak.endpoints import Endpoints
from soak.events import Event, Publishers, Transaction, endless_transactions
from support.waiting import wait_until

BUDGET_SECONDS = 2
FAILURES = {"http_error", "timeout", "network", "tls", "protocol_error", "destination_rejected"}

# An attempt that is well past its budget has been lost.
BACKLOG = f"""
select (select count(*) from hookspin.queue) as size, count(*) as live
from hookspin.claims where leased_at > (select hookspin.clock()) - interval '{BUDGET_SECONDS + 2} s'
"""


class Rig:
    def __init__(self, db, proxy, start_app, start_receiver, seed, deliveries):
        self.db, self.proxy = db, proxy
        self.random = random.Random(seed)
        self._transactions = endless_transactions(random.Random(seed))
        self._deliveries = deliveries
        self._published = 0
        self._deadline = time.monotonic() + 300 + deliveries / 200
        self._stopped = threading.Event()
        db.execute(audit.INSTALL)
        # Budgets pass in real time, and the contract's would be most of the soak's.
        db.execute("update hookspin.contracts set budget_ms = %s", [BUDGET_SECONDS * 1000])
        self.apps = [start_app(max_in_flight=64) for _ in range(2)]
        self.endpoints = Endpoints(self.apps[0], start_receiver, seed, deliveries)
        self.publishers = Publishers(db.url)
        self._wakers = [threading.Thread(target=self._keep_waking, args=[app], daemon=True) for app in self.apps * 2]
        for waker in self._wakers:
            waker.start()

    def close(self):
        self._stopped.set()
        self.publishers.close()
        for app in self.apps:
            app.kill()
        for waker in self._wakers:
            waker.join()
        self.endpoints.close()

    def work_through(self, faults):
        """Publishes in portions, with one fault in each, and returns what happened."""
        self._meet_every_failure()
        portion = -(-self._deliveries // len(faults))
        for number, fault in enumerate(faults, 1):
            while self._published < number * portion:
                self._publish_more()
            fault(self)
            self._work_until(backlog=portion // 2)
        self._work_until(backlog=0)
        return Evidence(self.db, self.publishers.transactions, self.endpoints)

    def keep_busy_until(self, condition, what):
        """A fault must not wait for work that has run out, or that only lost leases hold back."""

        def is_met():
            if not (met := condition()) and self.publishers.is_idle() and not self.db.one(BACKLOG).live:
                self._publish_more()
                self.skip(1)
            return met

        self.wait_until(is_met, what)

    def wait_until(self, condition, what):
        return wait_until(condition, what, self._deadline - time.monotonic())

    @contextlib.contextmanager
    def lanes_locked(self):
        """Claims pass over a locked lane, and results wait for it."""
        with self.db.connect() as connection, connection.transaction():
            connection.execute("select from hookspin.lanes order by subscription_id for no key update")
            yield connection

    def skip(self, seconds):
        # A jump between the ledger's reading of the clock and the audit's would mislead the checker.
        with self.lanes_locked() as connection:
            self.db.advance(seconds)
            # A pace passes in real time, and a jump would give a lane only a moment's worth of requests.
            connection.execute("update hookspin.lanes set pace = null where pace is not null")

    def _publish_more(self):
        transaction = next(self._transactions)
        self._published += 2 * len(transaction.kept)
        self.publishers.submit(transaction)

    def _meet_every_failure(self):
        """Few enough events that the broken endpoints' breakers stay closed, and their attempts run out."""
        self.publishers.submit(Transaction(0, [Event(-number, "broken", str(number)) for number in (1, 2)], []))
        seen = "select distinct category::text from audit.closings"
        self.wait_until(lambda: set(self.db.column(seen)) >= FAILURES, "each kind of failure")

    def _work_until(self, backlog):
        def is_done():
            is_published = self.publishers.is_idle()
            left = self.db.one(BACKLOG)
            if is_published and left.size > backlog and not left.live:
                self.skip(5)
            return is_published and left.size <= backlog

        self.wait_until(is_done, f"a backlog of {backlog}")

    def _keep_waking(self, app):
        while not self._stopped.wait(0.1):
            with contextlib.suppress(httpx.TransportError):
                app.wake(linger=True)
