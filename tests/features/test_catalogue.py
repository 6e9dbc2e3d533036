"""The catalogue of event types."""

import json

import openapi_spec_validator
import pytest
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from support.app import answer

EXAMPLE = '{"total":  1.10, "big": 1e999, "nul": "\\u0000"}'
SCHEMA = {"properties": {"total": {"$ref": "#/$defs/money"}}, "$defs": {"money": {"type": "number"}}}


@pytest.fixture
def catalogue(app):
    body = f'{{"description": "Paid", "schema": {json.dumps(SCHEMA)}, "example": {EXAMPLE}}}'
    answer(app.api.put("/v1/event-types/invoice.paid", content=body), 200)
    answer(app.api.put("/v1/event-types/order%2Fsent", json={"description": "Sent", "deprecated": True}), 200)


def test_a_customer_reads_it_and_gets_an_example_byte_for_byte(app, customer, catalogue, receiver):
    first = answer(customer.get(f"{app.url}/v1/event-types?limit=1"), 200)
    [second] = answer(customer.get(f"{app.url}/v1/event-types", params={"cursor": first["nextCursor"]}), 200)["data"]
    assert (first["data"][0]["schema"], second["name"], second["deprecated"]) == (SCHEMA, "order/sent", True)

    test = f"subscriptions/{app.subscribe(receiver.url)['id']}/test"
    assert answer(customer.post(test, json={"type": "invoice.paid"}), 200)["succeeded"]
    assert [(it.body.decode(), it.headers["hookspin-event-type"]) for it in receiver.requests] == [
        (EXAMPLE, "invoice.paid")
    ]
    assert "no example" in answer(customer.post(test, json={"type": "order/sent"}), 422)["detail"]
    assert customer.post(test, json={"type": "other"}).status_code == 404


def test_the_export_is_openapi_whose_references_resolve(app, catalogue):
    exported = app.api.get("/v1/webhooks.json")
    assert EXAMPLE in exported.text
    document = exported.json()
    openapi_spec_validator.validate(document)
    assert document["webhooks"]["order/sent"]["post"]["deprecated"]
    schema = document["webhooks"]["invoice.paid"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(document))
    assert resolver.lookup(schema["properties"]["total"]["$ref"]).contents == {"type": "number"}


def test_only_a_newly_subscribed_type_must_be_listed(app, customer, receiver, refusal, request):
    path = f"subscriptions/{app.subscribe(receiver.url, eventTypes=['from.before'])['id']}"
    request.getfixturevalue("catalogue")
    for typed in "invoice.payed", "invoices.*", "Invoice.Paid":
        assert refusal(eventTypes=["order/*", typed]).endswith(f"matches {typed}. The nearest is invoice.paid.")
    answer(customer.patch(path, json={"eventTypes": ["from.before", " invoice.* "]}), 200)
    app.subscribe(receiver.url, "_hookspin", eventTypes=["delivery.exhausted"])
    app.publish(type="invoice.unlisted")
    assert app.dispatch()["succeeded"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_applied_whole_or_not_at_all(app, cli, catalogue, tmp_path, encoding):
    def apply(*types):
        text = json.dumps({"eventTypes": types}, indent=2, ensure_ascii=False)
        (tmp_path / "types.json").write_text(text, encoding, newline="\r\n")
        return cli("event-types", "apply", "types.json", app=app)

    for types, cause in [
        ([{"name": "a"}, {"name": "a"}], "a is listed twice"),
        ([{"name": "a"}, {"name": "b c"}], '"b c": a name must be'),
        ([{"name": "a", "schema": "{}"}], "eventTypes[0]: schema must be"),
        ([{"name": "a", "exampel": 1}], "unknown field `exampel`"),
    ]:
        failed = apply(*types)
        assert failed.returncode == 2 and cause in failed.stderr
    types = [{"name": "invoice.paid", "description": "Payé"}, {"name": "new", "example": {"a": 1}}]
    assert apply(*types).stdout.splitlines()[:3] == ["Added: new", "Changed: invoice.paid", "Removed: order/sent"]
    assert apply(*types).stdout == "Event types in the catalogue: 2\n"
    assert "Payé" in cli("event-types", "list", app=app).stdout
    assert list(json.loads(cli("event-types", "export", app=app).stdout)["webhooks"]) == ["invoice.paid", "new"]
