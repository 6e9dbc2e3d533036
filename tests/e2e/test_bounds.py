"""Each bound in the OpenAPI document is the one that the component and the database enforce.

The document takes its bounds from api/src/limits.rs. Some must also stand in SQL, and these tests hold the two equal.
"""

import psycopg
import pytest

from support.app import answer

SUBSCRIPTION = "/v1/workspaces/{workspace}/subscriptions/{id}"


@pytest.fixture
def paths(app):
    return answer(app.http.get("/v1/openapi.json"), 200)["paths"]


def fields_of(operation):
    return operation["requestBody"]["content"]["application/json"]["schema"]["properties"]


def edges(schema, least="minimum", most="maximum"):
    """The numbers on both sides of each bound, and whether each is allowed."""
    return [(schema[least] - 1, False), (schema[least], True), (schema[most], True), (schema[most] + 1, False)]


def settings_at_their_edges(fields):
    """Yields a setting's name and value, the columns that a constraint checks, and whether it is allowed."""
    for count, is_allowed in edges(fields["maxInFlight"]):
        yield "maxInFlight", count, {"max_in_flight": count}, is_allowed
    for seconds, is_allowed in edges(fields["timeoutSeconds"]):
        yield "timeoutSeconds", seconds, {"timeout_seconds": seconds}, is_allowed
    for count, is_allowed in edges(fields["batch"]["properties"]["maxEvents"]):
        yield "batch", {"maxEvents": count}, {"batch_events": count}, is_allowed
    for part, schema in fields["rateLimit"]["properties"].items():
        for number, is_allowed in edges(schema):
            rate = {"count": 1, "perSeconds": 1, part: number}
            yield "rateLimit", rate, {"rate_count": rate["count"], "rate_seconds": rate["perSeconds"]}, is_allowed
    for wait, is_allowed in edges(fields["retrySchedule"]["items"]):
        yield "retrySchedule", [wait], {"wait_seconds": [wait]}, is_allowed
    for count, is_allowed in edges(fields["eventTypes"], "minItems", "maxItems"):
        yield "eventTypes", ["a"] * count, {}, is_allowed
    for extra in (0, 1):
        waits = [1] * (fields["retrySchedule"]["maxItems"] + extra)
        yield "retrySchedule", waits, {"wait_seconds": waits}, not extra
        yield "description", "é" * (fields["description"]["maxLength"] + extra), {}, not extra


def table_takes(db, columns):
    assignments = ", ".join(f"{name} = %({name})s" for name in columns)
    try:
        db.execute(f"update hookspin.subscriptions set {assignments}", columns)
    except psycopg.errors.CheckViolation:
        return False
    return True


def test_the_api_and_the_table_bound_each_setting_as_documented(start_app, db, receiver, paths):
    app = start_app(run_seconds=60)
    path = SUBSCRIPTION.format(workspace="acme", id=app.subscribe(receiver.url)["id"])
    for name, value, columns, is_allowed in settings_at_their_edges(fields_of(paths[SUBSCRIPTION]["patch"])):
        changed = app.api.patch(path, json={name: value})
        created = app.api.post("/v1/workspaces/acme/subscriptions", json={"url": receiver.url, name: value})
        if is_allowed:
            assert answer(changed, 200)[name] == answer(created, 201)[name] == value
        else:
            assert answer(changed, 422)["detail"].startswith(name) and answer(created, 422) == changed.json()
        assert not columns or table_takes(db, columns) == is_allowed, columns


def test_sql_bounds_grace_retention_and_the_overview_as_documented(app, receiver, paths):
    rotate = SUBSCRIPTION + "/rotate-secret"
    rotate_path = rotate.format(workspace="acme", id=app.subscribe(receiver.url)["id"])
    (hours,) = paths["/v1/overview"]["get"]["parameters"]
    for schema, send in [
        (
            fields_of(paths[rotate]["post"])["graceSeconds"],
            lambda n: app.api.post(rotate_path, json={"graceSeconds": n}),
        ),
        (fields_of(paths["/v1/retention"]["put"])["days"], lambda n: app.api.put("/v1/retention", json={"days": n})),
        (hours["schema"], lambda n: app.api.get("/v1/overview", params={"hours": n})),
    ]:
        for number, is_allowed in edges(schema):
            answer(send(number), 200 if is_allowed else 422)
