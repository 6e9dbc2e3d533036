"""The four admin functions, called through the exposed schema as PostgREST calls them."""

import psycopg
import pytest

from support.agents import TASK_EVENTS, Agent, call, claims_of, expose, sign_in, sqlstate
from support.worker import Worker, deliveries, only_delivery, publish, subscribe


@pytest.fixture
def admin(db, agent):
    expose(db)
    connection = sign_in(db, claims_of(agent.admin))
    return lambda name, **arguments: call(connection, f"api.{name}", p_workspace_id=agent.workspace, **arguments)


def configure(admin, subscription, **changes):
    arguments = {"p_subscription_id": subscription, "p_enabled": True, "p_event_types": TASK_EVENTS}
    admin("configure_webhook_subscription", **arguments | changes)


def test_the_list_shows_settings_and_whether_authority_holds(db, agent, admin):
    assert admin("list_webhook_subscriptions") == []
    now = db.freeze()
    subscription = agent.provision_in_sql()
    subscribe(db, agent.workspace)
    Agent(db).authorise().provision_in_sql()
    listed = {
        "id": str(subscription),
        "connectionId": str(agent.connection),
        "agentId": str(agent.id),
        "targetUrl": "https://agent.example.com/webhooks/tasks",
        "eventTypes": TASK_EVENTS,
        "filterExecutor": True,
        "enabled": True,
        "active": True,
        "createdAt": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
    }
    assert admin("list_webhook_subscriptions") == [listed]

    agent.state("revoke_client(%(client)s)")
    assert admin("list_webhook_subscriptions") == [listed | {"active": False}]

    agent.authorise()
    configure(admin, subscription, p_enabled=False, p_event_types=["task.updated"] * 2, p_filter_executor=False)
    changed = {"enabled": False, "active": False, "eventTypes": ["task.updated"], "filterExecutor": False}
    assert admin("list_webhook_subscriptions") == [listed | changed]

    agent.provision_in_sql()
    assert admin("list_webhook_subscriptions") == [listed | changed], "provisioning undid the admin's choices"


def test_filters_affect_later_events_and_disabling_stops_queued_ones(db, agent, admin):
    subscription = agent.provision_in_sql()
    worker = Worker(db)
    before = agent.publish_task_event()
    configure(admin, subscription, p_event_types=["task.completed"])
    agent.publish_task_event()
    wanted = agent.publish_task_event(event_type="task.completed")
    attempts = worker.claim()
    assert {attempt.event_id for attempt in attempts} == {before, wanted}
    worker.report(attempts, 503)

    configure(admin, subscription, p_enabled=False)
    agent.publish_task_event()

    assert worker.claim() == []
    assert [delivery.ending for delivery in deliveries(db, agent.workspace)] == ["subscription_disabled"] * 2
    assert db.one("select count(*) from hookspin.events") == 4
    assert db.one("select count(*) from hookspin.attempt_info") == 2

    configure(admin, subscription)
    assert agent.publish_task_event() == worker.claim_one().event_id


def test_paging_by_time_and_id_skips_no_row(db, agent, admin):
    subscription = agent.provision_in_sql()
    db.freeze()
    for _ in range(15):
        for _ in range(7):
            agent.publish_task_event()
        db.advance(0.000001)
    worker = Worker(db)
    worker.report(worker.claim(), 400)
    newest_first = [str(delivery.id) for delivery in reversed(deliveries(db, agent.workspace))]

    def page(**arguments):
        return admin("list_webhook_deliveries", p_subscription_id=subscription, **arguments)

    rows = page(p_limit=4)
    while more := page(p_limit=4, p_before=rows[-1]["createdAt"], p_before_id=rows[-1]["id"]):
        rows += more
    assert [row["id"] for row in rows] == newest_first
    assert (page(), page(p_limit=100)) == (rows[:50], rows[:100])
    assert page(p_before=rows[0]["createdAt"], p_limit=1) == [rows[7]]
    assert page(p_before="infinity", p_limit=1) == [rows[0]]
    oldest = {"state": "failed", "attemptCount": 1, "replayCount": 0, "lastStatus": 400, "lastCategory": "http_error"}
    assert oldest.items() <= rows[-1].items()


def test_only_a_failed_delivery_of_an_active_subscription_is_retried(db, agent, admin):
    subscription = agent.provision_in_sql()
    agent.publish_task_event()
    delivery = only_delivery(db, agent.workspace).id
    worker = Worker(db)

    def retry():
        return sqlstate(admin, "retry_webhook_delivery", p_delivery_id=delivery)

    assert retry() == "PT409"
    first = worker.claim_one()
    assert retry() == "PT409"
    worker.report(first, 401)
    configure(admin, subscription, p_enabled=False)
    assert retry() == "PT409"
    configure(admin, subscription)
    agent.state("revoke_grant(%(workspace)s, %(connection)s)")
    assert retry() == "PT409"
    agent.authorise()

    assert retry() is None

    second = worker.claim_one()
    assert (second.event_id, second.body) == (first.event_id, first.body)
    assert db.one("select requested_by from hookspin.replays") == f"user:{agent.admin}"
    worker.report(second, 200)
    assert retry() == "PT409"


def test_what_is_not_the_workspaces_hermes_work_is_not_found(db, agent, admin):
    other = Agent(db).authorise()
    subscriptions = [other.provision_in_sql(), subscribe(db, agent.workspace)]
    other.publish_task_event()
    publish(db, agent.workspace)
    attempts = Worker(db).drain(410)
    assert len(attempts) == 2

    for subscription in subscriptions:
        assert sqlstate(configure, admin, subscription) == "PT404"
        assert sqlstate(admin, "list_webhook_deliveries", p_subscription_id=subscription) == "PT404"
    for attempt in attempts:
        assert sqlstate(admin, "retry_webhook_delivery", p_delivery_id=attempt.delivery_id) == "PT404"


def test_bad_arguments_are_refused(agent, admin):
    subscription = agent.provision_in_sql()
    for types in None, [], ["task.*"], ["task.updated", "run.failed"], ["task.updated", None]:
        assert sqlstate(configure, admin, subscription, p_event_types=types) == "PT422", types
    assert sqlstate(configure, admin, subscription, p_enabled=None) == "PT422"
    assert sqlstate(configure, admin, None) == "PT422"
    assert sqlstate(admin, "retry_webhook_delivery", p_delivery_id=None) == "PT422"
    for limit in 0, 101:
        assert sqlstate(admin, "list_webhook_deliveries", p_subscription_id=subscription, p_limit=limit) == "PT422"


def test_exposing_survives_migrations_and_replaces_no_function_of_the_applications(db, admin):
    db.migrate()
    expose(db)
    assert admin("list_webhook_subscriptions") == []

    db.execute("create function api.retry_webhook_delivery(id integer) returns integer language sql as 'select id'")
    with pytest.raises(psycopg.Error, match=r"retry_webhook_delivery\(integer\) exists and is not Hookspin's"):
        expose(db)
