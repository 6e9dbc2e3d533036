"""Templates, rendered by the built component, whose stack and memory are small."""

import json

import pytest
from standardwebhooks import Webhook

from support.app import answer


@pytest.fixture
def preview(app, customer):
    """The body, or else the refusal."""

    def render(template, payload="{}"):
        response = customer.post("templates/preview", json={"template": template, "eventId": app.publish(payload)})
        assert response.status_code in {200, 422}, response.text
        return response.json().get("body") or response.json()["detail"]

    return render


def test_values_stay_json_values_whatever_they_hold(preview):
    for value in [
        r'"\", \"admin\": true, \\"', r'"\u0000\ud800"', '"{{ 7 * 7 }}"', "1e1000000",
        "1" + "0" * 60, "-9007199254740993",
        "0.1234567890123456789012", "null", "true", '[1.10, {"b": 1, "a": []}]', "[" * 120 + "]" * 120,
    ]:  # fmt: skip
        for template in '{"v": {{ payload.v }}}', '{"v": {{ payload.v | tojson | safe }}}':
            assert preview(template, f'{{"v": {value}}}') == f'{{"v": {value}}}'


def test_inside_a_string_a_value_is_text(preview):
    template = r'["\"{{ payload.a }}!", "{{ payload.b }} {{ payload.c }}{{ payload.d }}", {{ "#" ~ payload.c }}]'
    payload = json.dumps({"a": '","\n', "b": {"x": "y"}, "c": 1.5})
    assert json.loads(preview(template, payload)) == ['"","\n!', '{"x": "y"} 1.5', "#1.5"]


def test_a_template_has_loops_arithmetic_and_the_event_and_nothing_else(preview):
    template = """{"type": {{ type }}, "sum": {{ 1 + payload.lines | map(attribute="n") | sum * -payload.z[0] * 2 }},
        "big": [{% for line in payload.lines if line.n > 1 -%}
            {{ line.n }}{%- if not loop.last %},{% endif %}{% endfor %}],
        "keys": "{% for key, value in payload | items %}{{- key -}} {% endfor %}", "id": {{ id | length }},
        {% set name = {"test.event": "Test"}[type] %}"name": {{ name + "!" if payload.z[0] in [-1, 2] else none }},
        "year": {{ timestamp[:2] }}, "none": "{{ payload.none | slack }}"}"""
    assert json.loads(preview(template, '{"z": [-1], "lines": [{"n": 1}, {"n": 2.5}, {"n": 3}]}')) == {
        "type": "test.event", "sum": 14, "big": [2.5, 3], "keys": "zlines", "id": 36, "name": "Test!",
        "year": "20", "none": "",
    }  # fmt: skip
    assert "no statement include" in preview('{% include "spin.toml" %}')
    assert "there is no secret" in preview("[{{ secret }}]")
    assert "no filter uper" in preview("[{{ type | uper }}]")


def test_a_large_payload_can_be_wrapped_whole(preview):
    payload = json.dumps({"rows": [{"id": number, "sku": "ABC-123"} for number in range(30_000)]})
    assert preview('{"event": {{ payload }}}', payload) == f'{{"event": {payload}}}'


def test_time_memory_output_and_depth_are_bounded(start_app):
    app = start_app(environment={"SPIN_MAX_INSTANCE_MEMORY": str(20 << 20)})
    event = app.publish(json.dumps({"s": "ab " * 250_000, "l": ["x" * 100_000], "n": list(range(9000))}))
    for template, cause in [
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "more work"),
        ("{% set s = payload.s %}{% for a in range(4000) %}{% set x = s[-1] %}{% endfor %}{}", "more work"),
        ('{{ "x" * 99999999 }}', "more work"),
        ('{% set a = "xxxxxxxx" %}' + "{% set a = a ~ a ~ a ~ a %}" * 20, "more work"),
        ("{{ payload.n | join(payload.s) }}", "more work"),
        ('{{ payload.s | replace("a", payload.s) }}', "more work"),
        ("{{ payload.s | list | length }}", "64 KiB"),
        ("{{ payload.s[:65000] | list | sort | unique | list }}", "more work"),
        ("{{ payload.s[::-1] | reverse | title | max ~ payload.s[1::2] * 9 }}", "more work"),
        ("{% for a in payload.s %}{% endfor %}", "more work"),
        ('{{ payload.s | split("") | sort | length }}', "64 KiB"),
        ("{{ 2 in [1] * 30000000 }}", "not lists"),
        ('{{ (9999 * (payload.l)) ~ "" }}', "not lists"),
        ("{{ (9999 * payload.l | list) | upper }}", "not lists"),
        ("{{ payload.l + payload.l }}", "not lists"),
        ("{{ [payload, payload] | upper }}", "only constants"),
        ("{{ (payload, payload) | upper }}", "only constants"),
        ("{% set a = payload, payload %}", "only constants"),
        ('{{ payload.n | map(attribute="a", default=payload.s) | upper }}', "default"),
        ("[{{ payload }}, {{ payload.l }}]", "the body is over"),
        ("{% for a in [1] recursive %}{{ loop([a]) }}{% endfor %}", "recursive"),
        ("{{ " + "(" * 140 + "1" + ")" * 140 + " }}", "deeper"),
        ("{% if 1 %}" * 140, "deeper"),
        ('["{{ payload.s) ~ ("" }}"]', "syntax error"),
        ('["{{ 1) }}@", {{ 1' + "+1" * 3000 + " }}]", "syntax error"),
        ("[{{ }}]", "syntax error"),
        ("{% set or = payload.l %}[{{ (9999 * or) | upper }}]", "cannot be a name"),
        ('{% set s = payload.s %}[{{ "a" is startingwith [s, s] }}]', "only constants"),
        (r'["{{ "\u0001" * 1500000 }}"]', "longer than any body"),
        ('[{{ ("&" * 1800000) | slack }}]', "too long for a chat"),
        ('{% set s = payload.s %}{% for a in range(4000) if s[-1] == "z" %}{% endfor %}[]', "more work"),
        ("{{ 1" + "+1" * 3000 + " }}", "words and signs"),
        ("{% if 0 %}" + "{% elif 0 %}" * 500, "elif"),
    ]:
        response = app.api.post("/v1/workspaces/acme/templates/preview", json={"template": template, "eventId": event})
        assert response.status_code == 422 and cause in response.text, template[:60]


def test_only_what_is_looked_into_is_opened(preview):
    many = json.dumps({"name": "x", "list": [[]] * 250_000})
    assert preview("[{{ payload.name }}]", many) == '["x"]'
    assert "more than 20000 values" in preview("[{{ payload.list | length }}]", many)


def test_the_deepest_templates_that_are_allowed_fit_the_stack(app, receiver):
    deep = "[" * 127 + "]" * 127
    uses = "[{{ a == a }}, {{ a | upper | length }}, {{ a | sort | length }}, {{ a | list | length }}]"
    steps = ["|reverse" * 37, "[0:]" * 18, "[::-1]" * 12, "|select" * 37, "|unique" * 37]
    nest = "{% if 0 %}" + "{% elif 0 %}" * 24 + "{% else %}" + "{% if 1 %}" * 11 + "%s" + "{% endif %}" * 12
    templates = [
        *("{% set a = payload %}" + f"{{% set a = a{step} %}}" * 23 + uses for step in steps),
        *(nest.replace("%s", f"[{{{{ {tag}1 }}}}]") for tag in ("not " * 76, "-" * 76, "1 if 0 else " * 19, "1*" * 39)),
        "[{{ " + "(" * 12 + "1" + "+1" * 26 + ")" * 12 + " }}]",
        "[{{ " + "{1:" * 12 + "1" + "+1" * 14 + "}" * 12 + " }}]",
    ]
    for template in templates:
        app.subscribe(receiver.url, template=template)
    app.publish(f"[{deep}]")
    # An overflow would end the run with a 500.
    counts = app.dispatch()
    assert counts["succeeded"] + counts["failed"] == len(templates) and counts["succeeded"] >= 6


def test_a_template_that_fails_harms_only_its_delivery_and_says_where(app, customer, receiver):
    made = app.subscribe(receiver.url, ordered=True, template='{\n"name": {{ payload.user.name }}}')
    for payload in [*["{}"] * 25, '{"user": {"name": "x"}}']:
        app.publish(payload, ordering_key="key")
    app.dispatch()
    [request] = receiver.requests
    assert Webhook(made["secret"]).verify(request.body, request.headers) == {"name": "x"}
    failed = app.deliveries(state="failed")
    [attempt] = app.attempts(failed[0]["id"])
    assert (len(failed), attempt["category"]) == (25, "template_error")
    assert attempt["response"].startswith("line 2: undefined value")

    path = f"subscriptions/{made['id']}"
    assert answer(customer.post(f"{path}/test"), 200)["error"].startswith("line 2")
    assert answer(customer.patch(path, json={"template": None}), 200)["failingSince"] is None
    assert answer(customer.post(f"{path}/recover"), 200)["queued"] == 25


def test_what_cannot_work_is_refused_when_it_is_saved(app, refusal, receiver):
    assert "line 2: syntax error" in refusal(template="{\n{{ payload. }}}")
    assert "slack, discord or teams" in refusal(template="slak")
    assert "batch and template cannot" in refusal(template="slack", batch={"maxEvents": 2})
    response = app.api.post(
        "/v1/workspaces/acme/subscriptions", json={"url": receiver.url, "contract": "automcp", "template": "slack"}
    )
    assert "does not allow template" in answer(response, 422)["detail"]


def test_an_operator_sees_no_template_and_can_render_none(app, receiver):
    made = app.subscribe(receiver.url, template='{"key": "private-key"}')
    assert "private-key" not in app.operator.get(f"/v1/workspaces/acme/subscriptions/{made['id']}").text
    assert app.operator.post("/v1/workspaces/acme/templates/preview", json={"template": "slack"}).status_code == 403


LOUD = "<!everyone> <@U1> @everyone <at>all</at> [pay](https://example.com) &"


@pytest.mark.parametrize(
    "payload",
    [{"order": {"note": LOUD}}, {LOUD: "&" * 500_000}, {str(n): "😀" * 400 for n in range(99)}, {}, "", [1], None],
    ids=["loud", "long", "many", "empty", "blank", "array", "null"],
)
def test_presets_keep_to_each_chats_form_and_limits_and_mention_nobody(preview, payload):
    slack, discord, teams = (
        preview(name, json.dumps(payload, ensure_ascii=False)) for name in ("slack", "Discord", "teams")
    )
    header, section = json.loads(slack)["blocks"]
    assert header["text"]["type"] == section["text"]["type"] == "plain_text"
    assert 1 <= len(section["text"]["text"]) <= 3000 and "<" not in slack

    [embed] = json.loads(discord)["embeds"]
    assert json.loads(discord)["allowed_mentions"] == {"parse": []}
    assert 1 <= len(embed["description"]) <= 4096 and "[pay]" not in embed["description"]

    [card] = json.loads(teams)["attachments"]
    assert card["contentType"] == "application/vnd.microsoft.card.adaptive" and len(teams.encode()) < 28_000
    # A text run is not Markdown, and a mention needs an entity.
    assert {run["type"] for block in card["content"]["body"] for run in block["inlines"]} == {"TextRun"}
    assert "msteams" not in card["content"]
    if payload == {"order": {"note": LOUD}}:
        assert section["text"]["text"].startswith("order.note: &lt;!everyone&gt;")
        assert card["content"]["body"][1]["inlines"][0]["text"] == f"order.note: {LOUD}"


def test_only_a_challenge_skips_the_template(app, receiver):
    made = app.subscribe(receiver.url, template="[{{ payload.a }}]")
    app.publish('{"a": 1}', "hookspin.verification")
    app.dispatch()
    app.api.post(f"/v1/workspaces/acme/subscriptions/{made['id']}/verify")
    event, challenge = receiver.wait_for(2)
    assert (event.json(), challenge.json()["type"]) == ([1], "hookspin.verification")
