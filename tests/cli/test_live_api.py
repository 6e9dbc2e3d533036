"""The audit's questions to the live API. A receiver plays PostgREST and pg_graphql."""

import json
from urllib.parse import parse_qs, urlsplit

import jwt
import pytest

from support.receiver import Reply

HUMAN, OAUTH = (jwt.encode(claims, "k" * 32) for claims in ({"sub": "u"}, {"sub": "u", "client_id": "c"}))
CALLERS = "anon-key", HUMAN, OAUTH


def reply(status, **body):
    return Reply(status, body=json.dumps(body).encode())


class Api:
    """Serves nothing private, until a test adds to `schemas`, `functions` or `fields` for the OAuth caller."""

    def __init__(self):
        self.schemas, self.functions, self.fields = set(), {}, set()
        self.has_introspection = True
        self.asked = set()

    def __call__(self, request):
        url, caller = urlsplit(request.path), request.headers["authorization"].split()[1]
        schema = request.headers.get("accept-profile" if request.method == "GET" else "content-profile")
        name = url.path.rpartition("/")[2]
        self.asked |= {(caller, request.method, schema), (caller, request.method, url.path)}
        is_leaking = caller == OAUTH
        if url.path == "/graphql/v1":
            return self.graphql(request.json()["query"], {"postsCollection", *(self.fields if is_leaking else [])})
        if schema not in (None, "graphql_public") and not (is_leaking and (request.method, schema) in self.schemas):
            return reply(406, code="PGRST106")
        if is_leaking and self.functions.get(name) == set(parse_qs(url.query, keep_blank_values=True)):
            return reply(405, code="25006")
        return reply(404, code="PGRST202" if "/rpc/" in url.path else "PGRST205")

    def graphql(self, query, fields):
        name = query.split()[1].partition("(")[0]
        if name == "__schema" and self.has_introspection:
            listed = {"fields": [{"name": field} for field in fields]}
            return reply(200, data={name: {"queryType": listed, "mutationType": None}})
        if name == "__typename" or name in fields:
            return reply(200, data={name: "Query" if name == "__typename" else {"__typename": "Connection"}})
        return reply(200, data=None, errors=[{"message": f'Unknown field "{name}" on type Query'}])


@pytest.fixture
def api(receiver):
    receiver.reply(api := Api())
    return api


@pytest.fixture
def failures(cli, platform, receiver):
    def audit(*arguments, **changes):
        env = {
            "DATABASE_URL": platform.owner_url,
            "HOOKSPIN_REST_URL": f"{receiver.url}/rest/v1",
            "HOOKSPIN_REST_ANON_KEY": "anon-key",
            "HOOKSPIN_REST_HUMAN_TOKEN": HUMAN,
            "HOOKSPIN_REST_OAUTH_TOKEN": OAUTH,
        }
        result = cli("doctor", "--audit-only", *arguments, env=env | changes)
        failed = "".join(line for line in result.stdout.splitlines() if line.startswith("FAIL"))
        assert result.returncode == bool(failed), result
        return failed

    return audit


def test_each_caller_asks_for_every_schema_and_function_and_graphql(api, failures, receiver):
    assert failures() == ""
    functions = "worker_exchange", "worker_provision_subscription", "http_post", "create_secret"
    questions = [
        *((method, schema) for method in ("GET", "POST") for schema in ("hookspin", "net", "vault", "pgmq", "cron")),
        *(("GET", f"/rest/v1/rpc/{name}") for name in functions),
        ("POST", "/graphql/v1"),
    ]
    assert api.asked >= {(caller, *question) for caller in CALLERS for question in questions}
    posted = {request.path for request in receiver.requests if request.method == "POST"}
    assert posted == {"/graphql/v1", "/rest/v1/rpc/hookspin_doctor_probe"}


def test_a_schema_or_function_that_is_served_fails(api, failures):
    api.functions["http_post"] = {"url", "body", "params", "headers", "timeout_milliseconds"}
    assert "the function http_post to an OAuth client" in failures()
    assert failures("--reviewed", "public.http_post") == ""
    api.schemas.add(("POST", "net"))
    assert "Content-Profile: net from an OAuth client" in failures()


@pytest.mark.parametrize("has_introspection", [True, False])
def test_a_table_in_graphql_fails(api, failures, has_introspection):
    api.has_introspection = has_introspection
    assert failures() == ""
    api.fields.add("httpRequestQueueCollection")
    assert "GraphQL offers httpRequestQueueCollection to an OAuth client" in failures()


def test_what_proves_nothing_fails(api, failures, receiver, platform):
    assert "client_id" in failures(HOOKSPIN_REST_OAUTH_TOKEN=HUMAN)
    assert "GraphQL gave" in failures(HOOKSPIN_GRAPHQL_URL=f"{receiver.url}/elsewhere")
    receiver.reply(401)
    assert "with 401" in failures()
    receiver.reply(api)
    platform.execute("alter role authenticator in database platform reset pgrst.db_schemas")
    assert "set PGRST_DB_SCHEMAS" in failures()
