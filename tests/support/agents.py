"""A workspace with an admin and an authorised agent, for tests of the automcp and hermes contracts."""

import json
import secrets
import time
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

import jwt
import psycopg
from psycopg.sql import SQL, Identifier, Placeholder

from support.app import App, answer
from support.database import Database
from support.worker import KEY_ID

JWT_VARIABLES = {"jwt_key": secrets.token_urlsafe(48), "jwt_issuer": "https://login.example.com/auth"}
TASK_EVENTS = ["task.assigned", "task.updated", "task.comment_added", "task.completed", "task.run_blocked"]


def call(connection: psycopg.Connection[Any], function: str, /, **arguments: object) -> Any:
    """Calls a schema-qualified function with named arguments."""
    named = SQL(", ").join(SQL("{} => {}").format(Identifier(name), Placeholder(name)) for name in arguments)
    [(result,)] = connection.execute(SQL("select {}({})").format(Identifier(*function.split(".")), named), arguments)
    return result


@dataclass
class Agent:
    db: Database
    workspace: str = field(default_factory=lambda: str(uuid4()))
    admin: UUID = field(default_factory=uuid4)
    # The member who connected the agent.
    user: UUID = field(default_factory=uuid4)
    client: str = field(default_factory=lambda: secrets.token_hex(4))
    connection: UUID = field(default_factory=uuid4)
    id: UUID = field(default_factory=uuid4)

    def __post_init__(self) -> None:
        self.authority = self.db.connect("hookspin_authority")
        self.publisher = self.db.connect("hookspin_publisher")
        self.worker = self.db.connect("hookspin_worker")

    def state(self, statement: str) -> None:
        """Runs an authority function, whose arguments name this agent's fields: `revoke_client(%(client)s)`."""
        self.authority.execute(f"select hookspin.{statement}", vars(self))

    def authorise(self) -> "Agent":
        self.state("set_member(%(workspace)s, %(admin)s, 'admin')")
        self.state("set_member(%(workspace)s, %(user)s, 'member')")
        self.state("set_client(%(client)s)")
        self.state("set_consent(%(user)s, %(client)s)")
        self.state("set_connection(%(workspace)s, %(connection)s, %(user)s, %(client)s)")
        self.state("set_grant(%(workspace)s, %(connection)s, %(id)s)")
        return self

    def add_member(self, role: str) -> UUID:
        user = uuid4()
        call(self.authority, "hookspin.set_member", workspace_id=self.workspace, user_id=user, role=role)
        return user

    def provision_in_sql(self, **changes: object) -> UUID:
        """No component can open the secret that this stores."""
        arguments = {
            "workspace_id": self.workspace,
            "connection_id": self.connection,
            "admin_user_id": self.admin,
            "url": "https://agent.example.com/webhooks/tasks",
            "sealed_secret": f"{KEY_ID}.first",
            "key_ids": [KEY_ID],
        }
        return UUID(call(self.worker, "hookspin.worker_provision_subscription", **arguments | changes)["id"])

    def provision(self, app: App, url: str, secret: str) -> Any:
        path = f"/v1/workspaces/{self.workspace}/connections/{self.connection}/subscription"
        return answer(app.api.put(path, json={"adminUserId": str(self.admin), "url": url, "secret": secret}), 200)

    def publish_task_event(self, **changes: object) -> UUID:
        """By default the admin assigns a new task to the agent."""
        arguments = {
            "workspace_id": self.workspace,
            "event_type": "task.assigned",
            "task_id": uuid4(),
            "task_version": 1,
            "actor_id": self.admin,
            "connection_id": None,
            "executor_id": self.id,
        }
        event: UUID = call(self.publisher, "hookspin.publish_task_event", **arguments | changes)
        return event

    def publish_run_event(self, **changes: object) -> UUID:
        arguments = {
            "workspace_id": self.workspace,
            "event_type": "run.completed",
            "app_id": uuid4(),
            "subject_id": uuid4(),
            "resource_version": 7,
            "state": "RUN_STATE_SUCCEEDED",
        }
        event: UUID = call(self.publisher, "hookspin.publish_run_event", **arguments | changes)
        return event


def claims_of(user: UUID, **others: object) -> dict[str, object]:
    return {"role": "authenticated", "sub": str(user), **others}


def user_token(claims: dict[str, object], key: Any = JWT_VARIABLES["jwt_key"], algorithm: str = "HS256") -> str:
    """A claim given as None is left out."""
    usual = {"iss": JWT_VARIABLES["jwt_issuer"], "aud": "authenticated", "exp": int(time.time()) + 3600}
    return jwt.encode({name: value for name, value in (usual | claims).items() if value is not None}, key, algorithm)


def expose(db: Database) -> None:
    """Installs the admin functions into a schema `api` that has Supabase's roles and default grants."""
    for role in "anon", "authenticated", "service_role":
        db.execute(f"do $$ begin create role {role}; exception when duplicate_object then null; end $$")
    with psycopg.connect(db.owner_url) as owner:
        owner.execute(
            """create schema if not exists api;
            grant usage on schema api to public;
            alter default privileges in schema api grant all on functions to anon, authenticated, service_role"""
        )
    db.migrate("--expose", "api")


def sign_in(db: Database, claims: dict[str, object] | None, role: str = "authenticated") -> psycopg.Connection[Any]:
    """A connection in the state that PostgREST leaves it in after it has verified a token."""
    connection = db.connect(role)
    if claims is not None:
        connection.execute("select set_config('request.jwt.claims', %s, false)", [json.dumps(claims)])
    return connection


def sqlstate(function: Any, *arguments: Any, **named: Any) -> str | None:
    """The error that a call raises, or None if it succeeds."""
    try:
        function(*arguments, **named)
    except psycopg.Error as error:
        assert error.sqlstate, error
        return error.sqlstate
    return None
