"""The example schemas, loaded by a role that has only the grants that they ask for."""

import json
import re

from support.agents import Agent
from support.builds import ROOT, output_of
from support.worker import Worker, subscribe

WORKSPACE = "11111111-1111-4111-8111-111111111111"


def run_as_application(db, script):
    db.execute("do $$ begin create role example_application; exception when duplicate_object then null; end $$")
    db.execute("grant hookspin_publisher, hookspin_authority to example_application")
    db.execute(f"grant create on database {db.name} to example_application")
    path = db.cluster.directory / f"{db.name}.sql"
    path.write_text(f"\\cd '{ROOT}'\nset role example_application;\n{script}")
    output_of(db.cluster.bin / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--file={path}", db.url)


def sql_in_readme(example):
    return re.findall(r"```sql\n(.*?)```", (ROOT / "examples" / example / "README.md").read_text(), re.DOTALL)


def sent(db):
    return [json.loads(attempt.body) for attempt in sorted(Worker(db).drain(), key=lambda attempt: attempt.event_id)]


def test_the_task_manager_publishes_each_kind_of_change(db):
    setup, assign = sql_in_readme("task-manager")
    run_as_application(db, setup)
    connection = db.one("select * from task_manager.connections")
    Agent(db, WORKSPACE, connection.user_id, connection=connection.id).provision_in_sql()
    variables = "".join(re.findall(r"\\set .*\n", setup))
    by_agent, by_human = (
        "actor_id = :'agent', connection_id = :'connection'",
        "actor_id = :'admin', connection_id = null",
    )

    run_as_application(
        db,
        f"""{variables}{assign}
        update task_manager.tasks set status = 'running', {by_agent};
        insert into task_manager.comments (task_id, body, actor_id)
            select id, 'Shorter', :'admin' from task_manager.tasks;
        update task_manager.tasks set status = 'blocked', {by_human};
        update task_manager.tasks set title = 'Write the notes';
        update task_manager.tasks set status = 'done';
        update task_manager.tasks set executor_id = null;
        update task_manager.tasks set executor_id = :'agent', {by_agent};""",
    )

    assert [(event["event_type"], event["task_version"]) for event in sent(db)] == [
        ("task.assigned", 1),
        ("task.comment_added", 2),
        ("task.run_blocked", 3),
        ("task.updated", 4),
        ("task.completed", 5),
    ]
    assert db.column("select type from hookspin.events order by id")[-2:] == ["task.updated", "task.assigned"]

    run_as_application(db, f"{variables} update task_manager.tasks set {by_human}; delete from task_manager.members;")
    assert sent(db) == []
    assert db.one("select ending from hookspin.finished where ending <> 'delivered'") == "authority_revoked"


def test_the_run_example_publishes_metadata_only(db):
    subscribe(db, WORKSPACE, contract="automcp")
    [statements] = sql_in_readme("run-events")

    run_as_application(
        db,
        f"""\\i examples/run-events/schema.sql
        {statements}
        update automation.runs set output = 'Refunded twice';
        update automation.runs set state = 'RUN_STATE_OUTCOME_UNKNOWN';
        update automation.runs set state = 'RUN_STATE_FAILED';""",
    )

    events = sent(db)
    assert [(event["type"], event["resourceVersion"]) for event in events] == [
        ("run.state_changed", "1"),
        ("approval.required", "1"),
        ("run.completed", "2"),
        ("run.outcome_unknown", "4"),
        ("run.failed", "5"),
    ]
    assert events[1]["subjectId"] == str(db.one("select id from automation.approvals"))
    assert "refund" not in json.dumps(events).lower()
