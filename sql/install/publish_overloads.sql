-- Lets publish take a number or a UUID as either key. A function can have only one parameter that takes any type
-- and also an untyped literal, and the workspace id has it. So there is an overload for each kind of key.
--
-- One of them also fits a call that gives no key. Their event type is a domain, which makes Postgres prefer the plain function then.
create function hookspin.install_publish_overloads() returns void
language sql as $$
    select hookspin.install_define(format(
$function$create or replace function hookspin.publish(
    workspace_id anycompatible, event_type hookspin.event_type, payload %s, idempotency_key %s, ordering_key %s %s
) returns uuid
language sql as $body$
    select hookspin.publish(workspace_id, event_type::pg_catalog.text, payload, idempotency_key::pg_catalog.text, ordering_key::pg_catalog.text)
$body$ $function$,
        payload, idempotency_key, ordering_key,
        -- Two that both had a default would be equally good for a call that leaves it out.
        case when starts_with(idempotency_key, 'text') or ordering_key = 'text' then 'default null::text' end
    ))
    from unnest('{text, json, jsonb}'::text[]) as payload, unnest('{text default null, uuid, numeric}'::text[]) as idempotency_key,
        unnest('{text, anyelement}'::text[]) as ordering_key
    where not (starts_with(idempotency_key, 'text') and ordering_key = 'text')
$$;
