"""Provisioning an agent's subscription, and revoking its authority at each point of a delivery."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from support.agents import Agent, sqlstate
from support.worker import KEY_ID, Worker, deliveries, only_delivery

REVOCATIONS = {
    "connection": "revoke_connection(%(workspace)s, %(connection)s)",
    "grant": "revoke_grant(%(workspace)s, %(connection)s)",
    "grant to another executor": "set_grant(%(workspace)s, %(connection)s, gen_random_uuid())",
    "connection to another client": "set_connection(%(workspace)s, %(connection)s, %(user)s, 'unknown')",
    "consent": "revoke_consent(%(user)s, %(client)s)",
    "client": "revoke_client(%(client)s)",
    "membership": "revoke_member(%(workspace)s, %(user)s)",
}


@pytest.mark.parametrize("revocation", REVOCATIONS.values(), ids=REVOCATIONS)
def test_revoking_stops_work_at_every_point(db, agent, revocation):
    db.freeze()
    bystander = Agent(db).authorise()
    for subscriber in agent, bystander:
        subscriber.provision_in_sql()
    worker = Worker(db)
    events = {}
    events["waiting for a retry"] = agent.publish_task_event()
    worker.report(worker.claim_one(), 503)
    events["answered 200"] = agent.publish_task_event()
    accepted = worker.claim_one()
    events["answered 503"] = agent.publish_task_event()
    failed = worker.claim_one()
    events["due"] = agent.publish_task_event()
    agent.publisher.autocommit = False
    events["committed late"] = agent.publish_task_event()

    agent.state(revocation)

    agent.publisher.commit()
    agent.publisher.autocommit = True
    unsent = agent.publish_task_event()
    kept = bystander.publish_task_event()
    assert [attempt.event_id for attempt in worker.claim()] == [kept]
    stages = {delivery.event_id: delivery.stage for delivery in deliveries(db, agent.workspace)}
    assert unsent not in stages
    assert [name for name, event in events.items() if stages[event] != "finished"] == ["answered 200", "answered 503"]

    worker.exchange([accepted.result(200), failed.result(503)])
    assert [delivery.ending for delivery in deliveries(db, agent.workspace)] == ["authority_revoked"] * len(events)
    assert db.one("select status from hookspin.attempt_info where delivery_id = %s", [accepted.delivery_id]) == 200

    agent.authorise()
    fresh = agent.publish_task_event()
    assert [attempt.event_id for attempt in worker.claim()] == [fresh]


def test_an_open_revocation_holds_up_no_worker_and_a_rollback_revokes_nothing(db, agent):
    agent.provision_in_sql()
    agent.publish_task_event()
    agent.authority.autocommit = False
    for revocation in REVOCATIONS.values():
        agent.state(revocation)

    worker = Worker(db)
    attempt = worker.claim_one()
    agent.authority.rollback()
    worker.report(attempt, 200)

    assert only_delivery(db, agent.workspace).ending == "delivered"


def test_a_null_or_unknown_argument_is_refused(agent):
    for statement in [
        "revoke_member(%(workspace)s, null)",
        "revoke_member(null::text, %(user)s)",
        "revoke_client(null)",
        "revoke_consent(%(user)s, null)",
        "revoke_connection(%(workspace)s, null)",
        "revoke_grant(%(workspace)s, null)",
        "set_grant(%(workspace)s, %(connection)s, null)",
        "set_member(%(workspace)s, %(user)s, 'superuser')",
    ]:
        assert sqlstate(agent.state, statement) == "PT422", statement


def test_provisioning_needs_a_present_admin_and_an_authorised_connection(db, agent):
    elsewhere = Agent(db).authorise()
    for user in agent.user, agent.add_member("guest"), elsewhere.admin, uuid4():
        assert sqlstate(agent.provision_in_sql, admin_user_id=user) == "PT403"
    assert sqlstate(agent.provision_in_sql, connection_id=elsewhere.connection) == "PT404"
    for name, expected in {"connection": "PT404", "grant": "PT409", "consent": "PT409", "client": "PT409"}.items():
        agent.state(REVOCATIONS[name])
        assert sqlstate(agent.provision_in_sql) == expected, name
        agent.authorise()
    assert sqlstate(Agent(db, "acme").authorise().provision_in_sql) == "PT422"
    agent.state("set_member(%(workspace)s, %(admin)s, 'member')")
    assert sqlstate(agent.provision_in_sql) == "PT403"
    assert db.one("select count(*) from hookspin.subscriptions") == 0

    agent.provision_in_sql(admin_user_id=agent.add_member("owner"))

    assert db.one("select contract, agent_id, filter_executor from hookspin.subscriptions") == (
        "hermes",
        agent.id,
        True,
    )


def test_provisioning_again_moves_queued_work_to_the_new_destination_and_secret(db, agent):
    first = agent.provision_in_sql()
    agent.publish_task_event()

    again = agent.provision_in_sql(url="https://moved.example.com/in", sealed_secret=f"{KEY_ID}.second")

    attempt = Worker(db).claim_one()
    assert again == first
    assert (attempt.url, attempt.sealed_secrets) == ("https://moved.example.com/in", (f"{KEY_ID}.second",))
    assert db.column("select sealed from hookspin.secrets") == [f"{KEY_ID}.second"]


def test_a_new_executor_gets_none_of_the_old_ones_work(db, agent):
    agent.provision_in_sql()
    agent.publish_task_event()
    agent.id = uuid4()
    agent.authorise().provision_in_sql()

    fresh = agent.publish_task_event()

    assert [attempt.event_id for attempt in Worker(db).claim()] == [fresh]
    assert deliveries(db, agent.workspace)[0].ending == "authority_revoked"


def test_a_task_event_that_commits_after_the_executor_has_changed_is_not_sent(db, agent):
    agent.provision_in_sql()
    agent.publisher.autocommit = False
    agent.publish_task_event()
    agent.id = uuid4()
    agent.authorise().provision_in_sql()
    agent.publisher.commit()

    assert Worker(db).claim() == []
    assert deliveries(db, agent.workspace)[0].ending == "authority_revoked"


def test_two_provisionings_at_once_make_one_subscription(db, agent):
    twin = Agent(db, agent.workspace, agent.admin, connection=agent.connection)
    agent.worker.autocommit = False
    first = agent.provision_in_sql()
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(twin.provision_in_sql)
        db.wait_until_blocked(twin.worker)
        agent.worker.commit()
        assert second.result() == first
