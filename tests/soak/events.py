"""The application's side of the soak: what it means to publish, and the threads that do it."""

import itertools
import json
import queue
import threading
import time
from dataclasses import dataclass
from uuid import UUID

import psycopg

PUBLISHERS = 3
# Each of these has two subscriptions or more.
WORKSPACE_WEIGHTS = {"plain-1": 40, "plain-2": 25, "plain-3": 15, "ordered": 15, "limited": 5}

PUBLISH = """
select hookspin.publish(workspace, 'soak.event', body, number::text, ordering_key)
from unnest(%s::text[], %s::text[], %s::integer[], %s::text[]) as batch (workspace, body, number, ordering_key)
"""


@dataclass
class Event:
    # Rises with the order of publishing in a transaction.
    number: int
    workspace: str
    body: str
    ordering_key: str | None = None
    # Known once Postgres has acknowledged the commit.
    id: UUID | None = None
    # By the machine's clock, its transaction's first try began and its last was acknowledged.
    began_at: float = 0
    acknowledged_at: float = 0


@dataclass
class Transaction:
    publisher: int
    kept: list[Event]
    # Published in a savepoint that is rolled back, or in a transaction that is.
    undone: list[Event]
    is_late: bool = False


def endless_transactions(random):
    numbers = itertools.count(1)
    while True:
        publisher = random.randrange(PUBLISHERS)
        events = []
        for workspace in random.choices(list(WORKSPACE_WEIGHTS), WORKSPACE_WEIGHTS.values(), k=random.randint(1, 40)):
            number = next(numbers)
            body = json.dumps({"number": number, "padding": "é" * random.randrange(200)}, ensure_ascii=False)
            events.append(Event(number, workspace, body, str(random.randrange(40))))
        cut = random.choices([len(events), len(events) // 2, 0], [8, 1, 1])[0]
        yield Transaction(publisher, events[:cut], events[cut:], is_late=random.random() < 0.03)


class Publishers:
    def __init__(self, url):
        self._url = url
        self._inboxes = [queue.SimpleQueue() for _ in range(PUBLISHERS)]
        self._closed = False
        self.transactions = []
        for inbox in self._inboxes:
            threading.Thread(target=self._serve, args=[inbox], daemon=True).start()

    def submit(self, transaction):
        self.transactions.append(transaction)
        self._inboxes[transaction.publisher].put(transaction)

    def is_idle(self):
        return all(transaction.kept[-1].id for transaction in self.transactions if transaction.kept)

    def close(self):
        self._closed = True
        for inbox in self._inboxes:
            inbox.put(None)

    def _serve(self, inbox):
        transaction = inbox.get()
        while not self._closed:
            try:
                with psycopg.connect(self._url, autocommit=True, options="-c role=hookspin_publisher") as connection:
                    while transaction:
                        commit(connection, transaction)
                        transaction = inbox.get()
            except psycopg.OperationalError:
                # The commit may have happened, and the idempotency keys make it safe to try again.
                time.sleep(0.1)


def commit(connection, transaction):
    def publish(events):
        fields = [
            [getattr(event, name) for event in events] for name in ("workspace", "body", "number", "ordering_key")
        ]
        return connection.execute(PUBLISH, fields).fetchall()

    now = time.time()
    for event in transaction.kept:
        event.began_at = event.began_at or now
    with connection.transaction(force_rollback=not transaction.kept):
        ids = publish(transaction.kept)
        if transaction.undone:
            with connection.transaction(force_rollback=bool(transaction.kept)):
                publish(transaction.undone)
        if transaction.is_late:
            connection.execute("select pg_sleep(0.2)")
    # psycopg ignores a failed rollback to a savepoint, and then skips the commit without an error.
    if connection.closed:
        raise psycopg.OperationalError("the connection was lost before the commit")
    for event, (event_id,) in zip(transaction.kept, ids, strict=True):
        event.acknowledged_at, event.id = time.time(), event_id
