"""Payload filters, from the API's syntax to the deliveries that publishing makes."""

import json

from support.app import answer

HUGE = "9" * 200_000
# A filter, the payloads that pass it, and those that do not.
CASES = [
    ({"a": 1}, ['{"a": 1}', '{"a": 1.0}', '{"a": 2, "a": 1}'], ['{"a": "1"}', '{"a": [1]}', '[{"a": 1}]', "{}", "1"]),
    ({"a": None}, ['{"a": null}'], ["{}", '{"a": false}', '{"a": "null"}']),
    ({"a": {"$neq": 1}}, ['{"a": "1"}', "{}", '{"a": null}', '{"a": [1]}', "[]"], ['{"a": 1}']),
    ({"a": {"$gt": 5, "$lte": 10}}, ['{"a": 10}', '{"a": 5.01}'], ['{"a": 5}', '{"a": "7"}', '{"a": null}', "{}"]),
    ({"a": {"$gte": "b", "$lt": "d"}}, ['{"a": "b"}', '{"a": "cz"}'], ['{"a": "B"}', '{"a": "d"}', '{"a": 1}']),
    (
        {"a": {"b": {"$in": ["x", 2, True]}}},
        ['{"a": {"b": 2}}', '{"a": {"b": true}}'],
        ['{"a": {"b": "2"}}', '{"a": 2}'],
    ),
    ({"a": {"$startsWith": "%_\\"}}, [r'{"a": "%_\\x"}'], [r'{"a": "ab\\"}', '{"a": 1}']),
    ({"a": {"$exists": True}}, ['{"a": null}', '{"a": []}'], ["{}", '["a"]']),
    ({"a": {"b": {"$exists": False}}}, ["{}", '{"a": 1}', '{"a": {}}'], ['{"a": {"b": null}}']),
    (
        {"$or": [{"a": 1}, {"b": {"$lt": -1.5}}], "c": 1},
        ['{"a": 1, "c": 1}', '{"b": -2, "c": 1}'],
        ['{"a": 1}', '{"c": 1}'],
    ),
    ({"a": {"$or": [{"$lt": 0}, {"$gt": 9}]}}, ['{"a": 10}'], ['{"a": 1}']),
    ({"$and": [{"$or": [{"a": 1}, {"b": 1}]}, {"$or": [{"c": 1}]}]}, ['{"b": 1, "c": 1}'], ['{"a": 1}', '{"c": 1}']),
    # This would take minutes if the time grew with the square of the size.
    ({"a": 1}, ['{"a": 1, "b": "' + "\\ud800" * 100_000 + '"}'], []),
    ({"a.b": 1}, ['{"a": {"b": 1}}', '{"a.b": 1}'], ['{"a": 1}']),
    ({'") || true': 'é\n"😀'}, [json.dumps({'") || true': 'é\n"😀'})], ["{}"]),
    ({"id": 9007199254740993}, ['{"id": 9007199254740993}'], ['{"id": 9007199254740992}']),
    # What jsonb cannot hold.
    ({"a": "x"}, [r'{"a": "x", "b": "\u0000 \ud800 \udc00"}'], [r'{"a": "x\u0000"}']),
    ({"a": "\\u0000😀"}, [r'{"a": "\\u0000\ud83d\ude00", "\u0000": 1}'], [r'{"a": "\u0000\ud83d\ude00"}']),
    ({"a": {"$startsWith": "x"}}, [r'{"a": "x\u0000"}'], [r'{"a": "\u0000x"}']),
    (
        {"a": {"$gt": 1e308}},
        ['{"a": 1e1000000}', f'{{"a": {HUGE}}}', '{"a": 0.1E+99999999999999999999}'],
        ['{"a": -1e1000000}', '{"a": 0e1000000}', f'{{"a": 0.{HUGE}}}', f'{{"a": {HUGE}e-200000}}'],
    ),
    ({"a": {"$gt": 0, "$lt": 1e-300}}, ['{"a": 1e-1000000}'], ['{"a": -1e-1000000}']),
    ({"a": '"3e999999', "n": 1200}, [r'{"a": "\"3e999999", "n": 0.012e5, "b": [1e1000000]}'], ['{"b": 1e1000000}']),
]


def test_each_payload_is_judged_alone_and_in_a_batch(app, db, receiver):
    for number, (filter, passing, failing) in enumerate(CASES):
        workspace = f"case-{number}"
        assert app.subscribe(receiver.url, workspace, filter=filter)["filter"] == filter
        app.api.post(f"/v1/workspaces/{workspace}/subscriptions/{app.subscribe(receiver.url, workspace)['id']}/disable")
        for payload in passing + failing:
            app.publish(payload, workspace=workspace)
        events = ",".join(f'{{"type": "a", "payload": {payload}}}' for payload in passing + failing)
        answer(app.api.post(f"/v1/workspaces/{workspace}/events/batch", content=f'{{"events": [{events}]}}'), 202)
        owed = """select body from hookspin.events join hookspin.deliveries on event_id = events.id
            where events.workspace_id = %s order by events.id"""
        assert db.column(owed, [workspace]) == passing * 2, filter


def test_a_wrong_filter_is_refused_with_its_place(refusal):
    deep = 1
    for _ in range(11):
        deep = {"a": deep}
    for filter, cause in [
        ({"order": {"total": {"$ge": 1}}}, "at order.total: there is no operator $ge"),
        ({"a": {"$gt": True}}, "a number or a string"),
        ({"a": [1, 2]}, "use $in"),
        ({"a": {"$in": []}}, "not empty"),
        ({"a": {}}, "$exists"),
        ({"a": "\0"}, "\\u0000"),
        ({"a": {"$in": list(range(101))}}, "100 comparisons"),
        ({"a": "x" * 5000}, "4096 bytes"),
        (deep, "10 levels"),
    ]:
        assert cause in refusal(filter=filter)


def test_history_recovery_and_the_preview_know_the_filter(app, customer, receiver):
    path = f"subscriptions/{app.subscribe(receiver.url, filter={'n': {'$gt': 1}})['id']}"
    small = app.publish('{"n": 1}')
    customer.post(f"{path}/disable")
    missed = [app.publish(f'{{"n": {n}}}') for n in (0, 2)]
    customer.post(f"{path}/resume")
    assert answer(customer.post(f"{path}/recover", json={"since": "2020-01-01T00:00:00Z"}), 200)["queued"] == 1

    judged = answer(customer.post("filters/preview", json={"filter": {"n": {"$lt": 2}}}), 200)["data"]
    assert [(event["id"], event["matches"]) for event in judged] == [
        (missed[1], False),
        (missed[0], True),
        (small, True),
    ]

    assert answer(customer.patch(path, json={"filter": {}}), 200)["filter"] is None
    assert answer(customer.get(f"events/{small}/outcomes"), 200)["data"][0]["whyNot"] == "filtered_out"
    app.publish('{"n": -1}')
    app.dispatch()
    assert sorted(request.json()["n"] for request in receiver.wait_for(2)) == [-1, 2]
