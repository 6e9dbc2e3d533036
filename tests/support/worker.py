"""Plays the component's part in SQL, so that the ledger's rules can be tested with no runtime."""

import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from psycopg.sql import SQL, Identifier, Placeholder

from support.database import Database

WORKSPACE = "acme"
KEY_ID = "test-key"

EXCHANGE = "select * from hookspin.worker_exchange(%s, %s, %s, %s, %s, %s, %s, 0, %s, %s, %s, %s)"

DELIVERIES = """
select id, event_id, subscription_id, workspace_id, coalesce(stage::text, 'finished') as stage, ending::text, due_at,
    attempt_count, replay_count
from hookspin.deliveries
"""


@dataclass(frozen=True)
class Attempt:
    """One claimed request, as the component is handed it. A batch has its first delivery's id and no body."""

    workspace_id: str
    subscription_id: UUID
    delivery_id: UUID
    event_ids: tuple[UUID, ...]
    lease: UUID
    body: str
    slots: int
    url: str
    budget_ms: int
    sealed_secrets: tuple[str, ...]
    is_slow: bool
    is_urgent: bool
    is_respelled: bool

    @property
    def event_id(self) -> UUID:
        [event_id] = self.event_ids
        return event_id

    def result(self, outcome: int | str = 200, **fields: object) -> dict[str, object]:
        """The outcome is an HTTP status or a failure's category. Fields are others of the SQL type `report`."""
        return {
            "subscription_id": self.subscription_id,
            "delivery_ids": [self.delivery_id],
            "lease": self.lease,
            "status" if isinstance(outcome, int) else "failure": outcome,
            "durations_ms": [10],
            **fields,
        }


def attempts_of(work: Any) -> list[Attempt]:
    """Reads a row of the SQL type `work`."""
    if work.claims is None:
        return []
    texts = work.delivery_ids, work.event_ids, work.bodies
    leased = zip(*(text.split("\x1e") for text in texts), work.slots, strict=True)
    return [
        Attempt(
            *(workspace_id, UUID(subscription_id), UUID(delivery_id)),
            tuple(map(UUID, event_ids.strip("{}").split(","))),
            *(UUID(lease), body or None, size, url, budget_ms, tuple(secrets), is_slow, is_urgent, is_respelled),
        )
        for (
            subscription_id, workspace_id, _, url, lease, _, budget_ms,
            is_slow, is_urgent, is_respelled, requests, _, secrets, *_,
        ) in json.loads(work.claims)
        for delivery_id, event_ids, body, size in itertools.islice(leased, requests)
    ]  # fmt: skip


class Worker:
    """One run, on a connection of its own with the component's rights."""

    def __init__(self, db: Database) -> None:
        self.connection = db.connect("hookspin_worker")
        self.schema_version: int = db.one("select max(version) from hookspin.migrations")
        self.key_ids = sorted({KEY_ID, *db.column("select id from hookspin.sealing_keys")})
        arguments = [self.schema_version, self.key_ids]
        [(started,)] = self.connection.execute("select hookspin.worker_begin_run(%s, %s, 27000, 0)", arguments)
        self.run_id: str = started["id"]
        self.more = False
        self.round_trip_ms = 0
        self.ahead_slots = 0
        self.max_budget_ms: int | None = None

    def exchange(
        self,
        results: Iterable[dict[str, object]] = (),
        slots: int = 0,
        flying: Sequence[Attempt] = (),
        max_wait_ms: int = 0,
    ) -> list[Attempt]:
        """Exactly one statement, which only records when it has no slots. `flying` hold some of the slots."""
        reports = json.dumps(list(results), default=str)
        room = [slots, sum(each.slots for each in flying), sum(each.slots for each in flying if each.is_slow)]
        arguments = [self.run_id, self.schema_version, self.key_ids, reports, *(room if slots else [None] * 3)]
        [work] = self.connection.execute(
            EXCHANGE, [*arguments, max_wait_ms, self.ahead_slots, self.max_budget_ms, self.round_trip_ms]
        )
        self.more = bool(work.more)
        return attempts_of(work)

    def claim(self, slots: int = 256) -> list[Attempt]:
        """Claims until the ledger has no more to give. A subscription's first share is four."""
        attempts: list[Attempt] = []
        for _ in range(1000):
            attempts += self.exchange(slots=slots, flying=attempts)
            if not self.more:
                return attempts
        raise AssertionError("the ledger keeps saying that there is more")

    def claim_one(self) -> Attempt:
        [attempt] = self.claim()
        return attempt

    def report(self, attempts: Attempt | Iterable[Attempt], outcome: int | str = 200, **fields: object) -> None:
        batch = [attempts] if isinstance(attempts, Attempt) else attempts
        self.exchange(attempt.result(outcome, **fields) for attempt in batch)

    def drain(self, outcome: int | str = 200, **fields: object) -> list[Attempt]:
        """Gives every due delivery this outcome, and returns the attempts in the order of their claims."""
        done: list[Attempt] = []
        while attempts := self.claim():
            self.report(attempts, outcome, **fields)
            done += attempts
        return done


def subscribe(db: Database, workspace: str = WORKSPACE, **columns: object) -> UUID:
    """Takes columns of hookspin.subscriptions. No component can open the secret that this stores."""
    now = db.now()
    row = {"contract": "standard", "url": "https://hooks.example.com/in", "created_at": now, "updated_at": now}
    row |= {"workspace_id": workspace, **columns}
    insert = SQL("insert into hookspin.subscriptions ({}) values ({}) returning id").format(
        SQL(", ").join(map(Identifier, row)), SQL(", ").join(map(Placeholder, row))
    )
    subscription: UUID = db.one(insert.as_string(), row)
    db.execute("insert into hookspin.secrets (subscription_id, sealed) values (%s, %s)", [subscription, f"{KEY_ID}.1"])
    db.execute("insert into hookspin.sealing_keys values (%s) on conflict do nothing", [KEY_ID])
    return subscription


def subscribe_many(db: Database, count: int, workspace: str = WORKSPACE) -> None:
    """These have no secret."""
    db.execute(
        """insert into hookspin.subscriptions (workspace_id, contract, url, created_at, updated_at)
        select %s, 'standard', 'https://hooks.example.com/', now(), now() from generate_series(1, %s)""",
        [workspace, count],
    )


def change(db: Database, subscription: UUID, **columns: object) -> None:
    if "state" in columns:
        columns.setdefault("disabled_reason", "requested" if columns["state"] == "disabled" else None)
    assignments = SQL(", ").join(SQL("{} = {}").format(Identifier(name), Placeholder(name)) for name in columns)
    update = SQL("update hookspin.subscriptions set {}, updated_at = hookspin.clock() where id = %(id)s")
    db.execute(update.format(assignments).as_string(), {**columns, "id": subscription})


def publish(
    db: Database,
    workspace: str = WORKSPACE,
    event_type: str = "invoice.paid",
    payload: str = "{}",
    *,
    idempotency_key: str | None = None,
    ordering_key: str | None = None,
) -> UUID:
    arguments = [workspace, event_type, payload, idempotency_key, ordering_key]
    event: UUID = db.one("select hookspin.publish(%s, %s, %s, %s, %s)", arguments)
    return event


def publish_many(db: Database, count: int, workspace: str = WORKSPACE, contract: str = "standard") -> list[UUID]:
    """Bypasses the envelopes, so that one call serves every contract."""
    return db.column(
        """select hookspin.store_event(%s, %s, hookspin.new_event_id(hookspin.clock()), 'invoice.paid', n::text)
        from generate_series(1, %s) as n""",
        [workspace, contract, count],
    )


def crowd(db: Database, count: int, events: int, state: str = "active") -> None:
    """Workspaces whose names sort on both sides of acme, with one subscription and a backlog each."""
    db.execute(
        """insert into hookspin.subscriptions (workspace_id, contract, url, state, created_at, updated_at)
        select substr('Az', n %% 2 + 1, 1) || n, 'standard', 'https://crowd.example.com/', %s, now(), now()
        from generate_series(1, %s) as n""",
        [state, count],
    )
    db.execute(
        """select hookspin.publish(workspace_id, 'invoice.paid', '{}')
        from hookspin.subscriptions, generate_series(1, %s) where url ~ 'crowd'""",
        [events],
    )


def deliveries(db: Database, workspace: str = WORKSPACE) -> list[Any]:
    """Oldest first. `stage` is 'finished' once a delivery has an `ending`."""
    return db.rows(f"select * from ({DELIVERIES}) as delivery where workspace_id = %s order by id", [workspace])


def only_delivery(db: Database, workspace: str = WORKSPACE) -> Any:
    [delivery] = deliveries(db, workspace)
    return delivery


def finish_unsent(db: Database, count: int | None = None) -> None:
    """Makes history quickly, by finishing the oldest queued deliveries as delivered."""
    completion = "(workspace_id, array[id], 'delivered', hookspin.clock(), '{1}', 200, null)::hookspin.completion"
    db.execute(f"select hookspin.finish(array(select {completion} from hookspin.queue order by id limit %s))", [count])
