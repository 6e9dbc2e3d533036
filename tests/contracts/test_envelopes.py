"""The bodies of run events and task events, and who receives them."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID, uuid4

from support.agents import Agent, call, sqlstate
from support.worker import Worker, change, deliveries, subscribe

MOMENT = datetime(2031, 3, 4, 5, 6, 7, 89, UTC)


def compact(**fields):
    return json.dumps(fields, separators=(",", ":"), default=str)


def test_a_run_event_has_exactly_its_keys_in_order(db, agent):
    subscribe(db, agent.workspace, contract="automcp")
    subscribe(db, agent.workspace, contract="standard")
    db.freeze(MOMENT)
    agent.publisher.execute("set timezone = 'Asia/Kathmandu'")
    app, run = uuid4(), uuid4()

    event = agent.publish_run_event(
        workspace_id=UUID(agent.workspace), app_id=app, subject_id=run, resource_version=2**64 - 1
    )

    assert event.version == 7
    assert Worker(db).claim_one().body == compact(
        id=event,
        type="run.completed",
        version=1,
        createdAt="2031-03-04T05:06:07.000089Z",
        workspaceId=agent.workspace,
        appId=app,
        subjectId=run,
        resourceVersion="18446744073709551615",
        state="RUN_STATE_SUCCEEDED",
    )


def test_a_task_event_has_exactly_its_keys(db, agent):
    agent.provision_in_sql()
    subscribe(db, agent.workspace, contract="automcp")
    db.freeze(MOMENT)
    task = uuid4()

    event = agent.publish_task_event(task_id=task, task_version=3)

    assert Worker(db).claim_one().body == compact(
        schema_version=1,
        event_id=event,
        event_type="task.assigned",
        occurred_at="2031-03-04T05:06:07.000089Z",
        workspace_id=agent.workspace,
        task_id=task,
        task_version=3,
        actor_id=agent.admin,
        connection_id=None,
        correlation_id=event,
    )


def test_no_free_text_and_no_null_gets_into_a_body(db, agent):
    shared = {
        "workspace_id": ["acme", agent.workspace + "\n", None],
        "event_type": ["invoice.paid", "", None],
        "idempotency_key": ["a\r\nb"],
    }
    run_faults = {
        "app_id": [None],
        "subject_id": [None],
        "resource_version": [-1, 2**64, Decimal("1.5"), Decimal("NaN"), None],
        "state": ["done", "RUN STATE", "RUN\n", "É", "1A", "A" * 65, "", None],
    }
    task_faults = {"task_id": [None], "actor_id": [None], "task_version": [-1, None]}
    for publish, faults in (agent.publish_run_event, run_faults), (agent.publish_task_event, task_faults):
        for name, values in (shared | faults).items():
            for value in values:
                assert sqlstate(publish, **{name: value}) == "PT422", (name, value)
    assert db.one("select count(*) from hookspin.events") == 0


def test_an_idempotency_key_returns_the_first_event_unless_a_field_differs(db, agent):
    run = {"app_id": uuid4(), "subject_id": uuid4(), "idempotency_key": "run"}
    task = {"task_id": uuid4(), "idempotency_key": "task"}

    assert agent.publish_run_event(**run) == agent.publish_run_event(**run)
    assert agent.publish_task_event(**task) == agent.publish_task_event(**task)
    assert sqlstate(agent.publish_run_event, **run, resource_version=8) == "PT409"
    assert sqlstate(agent.publish_task_event, **task, task_version=2) == "PT409"
    assert db.one("select count(*) from hookspin.events") == 2


def test_task_operations_map_to_types(agent):
    for operation, status, executor, expected in [
        ("claim", "running", agent.id, "task.assigned"),
        ("intervene", None, agent.id, "task.assigned"),
        ("intervene", "blocked", agent.id, "task.assigned"),
        ("intervene", None, None, "task.updated"),
        ("comment", None, agent.id, "task.comment_added"),
        ("report", "completed", agent.id, "task.completed"),
        ("edit", "done", None, "task.completed"),
        ("report", "blocked", agent.id, "task.run_blocked"),
        ("edit", "running", agent.id, "task.updated"),
        ("edit", None, None, "task.updated"),
    ]:
        arguments = {"operation": operation, "new_status": status, "executor_id": executor}
        assert call(agent.publisher, "hookspin.task_event_type", **arguments) == expected, arguments


def test_an_agent_hears_of_its_tasks_but_never_of_its_own_changes(db, agent):
    subscription = agent.provision_in_sql()
    same_agent = Agent(db, agent.workspace, id=agent.id).authorise()
    colleague = Agent(db, agent.workspace).authorise()

    def hears(**fields):
        event = agent.publish_task_event(**fields)
        return event in [delivery.event_id for delivery in deliveries(db, agent.workspace)]

    for filtered in True, False:
        change(db, subscription, filter_executor=filtered)
        assert hears()
        assert hears(actor_id=colleague.id, connection_id=colleague.connection)
        assert hears(actor_id=agent.user), "the agent's user is a human when no connection acts"
        assert hears(executor_id=colleague.id) != filtered
        assert hears(executor_id=None) != filtered
        assert not hears(actor_id=agent.id)
        assert not hears(actor_id=agent.user, connection_id=agent.connection)
        assert not hears(actor_id=same_agent.user, connection_id=same_agent.connection)
