"""The receivers' side of the soak: the subscriptions, how they answer, and their log."""

import json
import math
import random
import socket
import time
from collections import Counter
from dataclasses import dataclass, field

import trustme

from support.receiver import Reply, Request

WAITS = [1, 1, 2, 1, 1]
RETRY_AFTER = 3

HANG = Reply(hang=True)
RESET = Reply(reset=True)
GARBAGE = Reply(raw=b"\x00\xff not HTTP\r\n\r\n")
TOO_MANY = Reply(429, {"retry-after": str(RETRY_AFTER)})
REPLY_WEIGHTS = [
    (Reply(200), 930),
    (Reply(204, delay=0.05), 10),
    (Reply(200, endless=0), 1),
    (Reply(302, {"location": "/redirected"}), 5),
    (Reply(404), 5),
    (Reply(408), 5),
    (TOO_MANY, 5),
    (Reply(413), 2),
    (Reply(500), 10),
    (Reply(503), 8),
    (RESET, 10),
    (GARBAGE, 8),
    (HANG, 1),
]
ALWAYS = {"hangs": HANG, "resets": RESET, "babbles": GARBAGE, "throttles": TOO_MANY, "gone": Reply(410)}


@dataclass(frozen=True)
class Arrival:
    """One event in a request."""

    request: Request
    event_id: str
    body: bytes
    # All that the request held, in order.
    event_ids: list[str]
    # None when the sender was given no HTTP answer.
    status: int | None


@dataclass
class Endpoint:
    name: str
    workspace: str
    settings: dict = field(default_factory=dict)
    id: str = ""
    # By the machine's clock, just after it was made and just before it was deleted.
    made_at: float = 0
    deleted_at: float = math.inf
    # Limits that held for a while, by the ledger's clock: since, until and rate. A pause is a count of 0.
    spells: list = field(default_factory=list)

    @property
    def path(self):
        return f"/v1/workspaces/{self.workspace}/subscriptions/{self.id}"

    def exists_throughout(self, event):
        return self.made_at < event.began_at and event.acknowledged_at < self.deleted_at

    def rates(self):
        lasting = self.settings.get("rateLimit")
        return [*self.spells, *([(-math.inf, math.inf, lasting)] if lasting else [])]


def events_in(request):
    """Each event's body by its id. The soak's bodies come back the same from a parser."""
    if not request.headers["webhook-id"].startswith("batch_"):
        return {request.headers["webhook-id"]: request.body}
    return {
        event["id"]: json.dumps(event["payload"], ensure_ascii=False).encode() for event in request.json()["events"]
    }


class Endpoints:
    def __init__(self, app, start_receiver, seed, deliveries):
        self._seed = seed
        self._tries = Counter()
        self.log: list[Arrival] = []
        # The name of an endpoint that fails everything for now.
        self.down = None
        receiver = self._receiver = start_receiver()
        receiver.reply(self._answer)
        # A port that is ours and that nothing listens on.
        self._deaf = socket.socket()
        self._deaf.bind(("127.0.0.1", 0))
        origins = {
            "refuses": f"http://127.0.0.1:{self._deaf.getsockname()[1]}",
            "untrusted": start_receiver("http/1.1", issuer=trustme.CA()).url,
        }
        self.all = [
            *(Endpoint(f"plain-{number}{twin}", f"plain-{number}") for number in (1, 2, 3) for twin in "ab"),
            Endpoint("ordered", "ordered", {"ordered": True}),
            Endpoint("ordered-narrow", "ordered", {"ordered": True, "maxInFlight": 20}),
            Endpoint("batched", "plain-3", {"batch": {"maxEvents": 25}, "maxInFlight": 3}),
            Endpoint("ordered-batched", "ordered", {"ordered": True, "batch": {"maxEvents": 10}}),
            Endpoint(
                "paced-batched", "limited", {"batch": {"maxEvents": 8}, "rateLimit": {"count": 5, "perSeconds": 1}}
            ),
            Endpoint("paced", "limited", {"rateLimit": {"count": max(10, deliveries // 1000), "perSeconds": 2}}),
            Endpoint("narrow", "limited", {"maxInFlight": 2}),
            *(Endpoint(name, "broken") for name in [*ALWAYS, *origins, "forbidden"]),
        ]
        for endpoint in self.all:
            url = f"{origins.get(endpoint.name, receiver.url)}/{endpoint.name}"
            endpoint.id = app.subscribe(url, endpoint.workspace, retrySchedule=WAITS, **endpoint.settings)["id"]
        # A URL that was stored under other rules.
        app.db.execute("update hookspin.subscriptions set url = url || '#fragment' where url like '%/forbidden'")

    def named(self, name):
        return next(endpoint for endpoint in self.all if endpoint.name == name)

    def add(self, app, workspace, **settings):
        endpoint = Endpoint(f"added-{len(self.all)}", workspace, settings)
        url = f"{self._receiver.url}/{endpoint.name}"
        endpoint.id = app.subscribe(url, workspace, retrySchedule=WAITS, **settings)["id"]
        endpoint.made_at = time.time()
        self.all.append(endpoint)
        return endpoint

    def close(self):
        self._deaf.close()

    def _answer(self, request):
        name = request.path.removeprefix("/")
        events = events_in(request)
        message = (self._seed, name, *events.values())
        self._tries[message] += 1
        if name in ALWAYS:
            reply = ALWAYS[name]
        # A few events are never accepted, so that their attempts run out.
        elif name == self.down or any(
            random.Random(repr((self._seed, name, it))).random() < 0.002 for it in events.values()
        ):
            reply = Reply(500)
        else:
            [reply] = random.Random(repr((message, self._tries[message]))).choices(*zip(*REPLY_WEIGHTS, strict=True))
        status = None if reply in (HANG, RESET, GARBAGE) else reply.status
        self.log.extend([Arrival(request, *event, list(events), status) for event in events.items()])
        return reply
