"""The rules behind the subscription, secret and sealing routes, called as the component calls them."""

import json
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

URL = "https://hooks.example.com/private/path?token=1"


class Api:
    def __init__(self, db, **options):
        self.connection = db.connect("hookspin_worker", **options)

    def call(self, function, *arguments):
        arguments = [json.dumps(value) if isinstance(value, dict) else value for value in arguments]
        slots = ", ".join(["%s"] * len(arguments))
        return self.connection.execute(f"select hookspin.worker_{function}({slots})", arguments).fetchone()[0]

    def create(self, contract="standard", caller="api", workspace="acme", keys=("k1",), **settings):
        sealed = f"{keys[0]}.first"
        made = self.call("create_subscription", workspace, caller, contract, {"url": URL, **settings}, sealed, [*keys])
        return made["subscription"]

    def update(self, id, caller="api", **settings):
        return self.call("update_subscription", "acme", id, caller, settings, ["k1"])

    def rotate(self, id, secret, grace=None, caller="api"):
        self.call("rotate_secret", "acme", id, caller, f"k1.{secret}", ["k1"], grace)


@pytest.fixture
def api(db):
    return Api(db)


def refusal(action, *arguments, **options):
    with pytest.raises(psycopg.Error) as raised:
        action(*arguments, **options)
    return f"{raised.value.sqlstate} {raised.value.diag.message_primary}"


def secrets_of(db):
    """Each secret with the seconds that it has left."""
    rows = db.rows("select sealed, extract(epoch from expires_at - hookspin.clock()) from hookspin.secrets")
    return {sealed.partition(".")[2]: seconds for sealed, seconds in rows}


def test_malformed_filters_and_unknown_settings_are_refused(db, api):
    created = api.create()
    for settings, expected in [
        ({"event_types": ["a\r\nb"]}, "PT422 each of eventTypes"),
        ({"event_types": ["invoice.%"]}, "PT422 each of eventTypes"),
        ({"event_types": ["a" * 256]}, "PT422 each of eventTypes"),
        ({"eventTypes": ["a"]}, "HS001"),
        ({"state": "paused"}, "HS001"),
    ]:
        for refused in (refusal(api.create, **settings), refusal(api.update, created["id"], **settings)):
            assert refused.startswith(expected), (settings, refused)
    assert "workspace id" in refusal(api.create, workspace="a\nb")
    assert api.call("list_subscriptions", "acme", "api", None, None, 10) == [created]


def test_a_change_keeps_what_is_absent_and_clears_what_is_null(api):
    limits = {"eventTypes": ["a.*"], "retrySchedule": [], "rateLimit": {"count": 2, "perSeconds": 3}, "maxInFlight": 4}
    columns = {"event_types": ["a.*"], "wait_seconds": [], "rate_count": 2, "rate_seconds": 3, "max_in_flight": 4}
    id = api.create(ordered=True, **columns)["id"]
    assert api.update(id, description="x").items() >= {**limits, "ordered": True, "url": URL}.items()
    cleared = dict.fromkeys(limits)
    assert api.update(id, **dict.fromkeys(columns)).items() >= {**cleared, "description": "x"}.items()


def test_other_contracts_get_no_self_service(db, api):
    id = api.create("automcp")["id"]
    for settings in [
        {"ordered": True},
        {"wait_seconds": [1]},
        {"header_names": ["x"], "sealed_headers": "k1.x"},
        {"capture_responses": True},
    ]:
        assert "automcp contract does not allow" in refusal(api.create, "automcp", **settings)
        assert "automcp contract does not allow" in refusal(api.update, id, **settings)
    assert "fixed grace" in refusal(api.rotate, id, "next", grace=0)
    assert refusal(api.create, "automcp", caller="workspace").startswith("PT403")
    assert refusal(api.update, id, caller="workspace").startswith("PT404")
    assert refusal(api.rotate, id, "next", caller="workspace").startswith("PT404")
    assert refusal(api.call, "set_subscription_state", "acme", id, "workspace", "paused").startswith("PT404")
    assert api.call("list_subscriptions", "acme", "workspace", None, None, 10) == []


def test_only_provisioning_makes_or_redirects_a_hermes_subscription(db, api):
    assert "/connections/" in refusal(api.create, "hermes")
    id = db.one(
        """select id from hookspin.insert_subscription('acme', 'api', null, 'hermes',
        '{"url": "https://agent.example.com/"}', 'k1.first', '{k1}', gen_random_uuid(), gen_random_uuid())"""
    )
    assert "/connections/" in refusal(api.update, id, url="https://elsewhere.example.com/")
    assert "at most 5" in refusal(api.update, id, max_in_flight=6)
    assert "fixed grace" in refusal(api.rotate, id, "next", grace=60)
    api.rotate(id, "next")
    assert secrets_of(db) == {"next": None}


def test_each_secret_keeps_its_promised_grace_and_at_most_five_sign(db, api):
    db.freeze()
    id = api.create()["id"]
    api.rotate(id, "second")
    db.advance(400)
    api.rotate(id, "third", grace=60)
    api.rotate(id, "fourth", grace=0)
    assert secrets_of(db) == {"first": 86000, "second": 60, "fourth": None}
    api.rotate(id, "fifth")
    api.rotate(id, "sixth")
    assert refusal(api.rotate, id, "seventh").startswith("PT409")
    db.advance(60)
    api.rotate(id, "seventh")
    assert set(secrets_of(db)) == {"first", "fourth", "fifth", "sixth", "seventh"}
    assert "graceSeconds" in refusal(api.rotate, id, "eighth", grace=-1)


def test_a_new_url_and_a_resume_close_the_breaker(db, api):
    id = api.create()["id"]
    open_breaker = "update hookspin.lanes set failures = 20, failing_since = now(), probe_at = now()"
    db.execute(open_breaker)
    assert api.update(id, url=URL)["nextProbeAt"] is not None
    assert api.update(id, url=f"{URL}0").items() >= {"nextProbeAt": None, "failingSince": None}.items()
    db.execute(open_breaker)
    assert api.call("set_subscription_state", "acme", id, "api", "active")["nextProbeAt"] is None


def test_deleting_destroys_what_was_sealed(db, api):
    id = api.create(header_names=["x"], sealed_headers="k1.x")["id"]
    api.call("set_subscription_state", "acme", id, "api", "deleted")
    assert secrets_of(db) == {}
    assert db.one("select sealed_headers from hookspin.subscriptions") is None
    assert refusal(api.call, "set_subscription_state", "acme", id, "api", "active").startswith("PT404")


def test_two_creators_cannot_both_take_a_workspaces_last_place(db, api):
    db.execute(
        """insert into hookspin.subscriptions (workspace_id, contract, url, created_at, updated_at)
        select 'acme', 'standard', %s, now(), now() from generate_series(1, 9999)""",
        [URL],
    )
    api.create(workspace="other")
    first = Api(db, autocommit=False)
    last = first.create()
    with ThreadPoolExecutor() as pool:
        second = pool.submit(refusal, api.create)
        db.wait_until_blocked(api.connection)
        first.connection.commit()
    assert second.result().startswith("PT409 a workspace may have at most 10,000")
    api.call("set_subscription_state", "acme", last["id"], "api", "deleted")
    assert api.create()["state"] == "active"


def test_a_component_with_the_wrong_sealing_key_stores_nothing(db, api):
    api.create()
    assert refusal(api.create, keys=["wrong"]).startswith("HS002")
    assert db.column("select id from hookspin.sealing_keys") == ["k1"]


def test_a_key_is_retired_only_when_nothing_can_use_it(db, api):
    def reseal():
        stale = api.call("list_stale_seals", ["k2", "k1"])
        changes = [{**seal, "before": seal["sealed"], "after": seal["sealed"].replace("k1.", "k2.")} for seal in stale]
        return api.call("reseal", ["k2", "k1"], json.dumps(changes))

    api.create(header_names=["x"], sealed_headers="k1.headers")
    lagging = Api(db, autocommit=False)
    lagging.create(keys=["k1", "k2"])
    assert reseal() == {"resealed": 2, "done": False}
    lagging.connection.commit()
    assert reseal() == {"resealed": 1, "done": True}
    assert db.column("select id from hookspin.sealing_keys") == ["k2"]
