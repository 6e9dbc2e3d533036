-- Each of these is the only statement of its request. `attended` tells the component whether some
-- run will claim the new deliveries, or whether it should make a run itself.

create or replace function hookspin.receipt(stored anyelement) returns json
language sql as $$
    select json_build_object('stored', stored, 'attended', hookspin.is_attended())
$$;

create or replace function hookspin.publish_one(
    workspace_id text, event_type text, payload text, idempotency_key text, ordering_key text
) returns json
language plpgsql as $$
declare
    id constant uuid := hookspin.publish_standard(workspace_id, event_type, payload, idempotency_key, ordering_key);
begin
    return hookspin.receipt(id);
end $$;

create or replace function hookspin.publish_batch(
    workspace_id text, event_types text[], payloads text[], idempotency_keys text[], ordering_keys text[]
) returns json
language plpgsql as $$
#variable_conflict use_variable
declare
    place integer;
    ids uuid[] := '{}'::uuid[];
    stored uuid[];
    event record;
begin
    for event in
        select * from unnest(event_types, payloads, idempotency_keys, ordering_keys) with ordinality
            as given (type, payload, idempotency_key, ordering_key, place)
    loop
        place := event.place;
        event.payload := hookspin.checked_body(workspace_id, event.type, event.payload, event.idempotency_key, event.ordering_key);
        ids[place] := hookspin.new_event_id(hookspin.clock());
    end loop;

    stored := hookspin.store_events(workspace_id, ids, event_types, payloads, idempotency_keys, ordering_keys);

    -- What was not stored repeats a key.
    if cardinality(stored) < cardinality(ids) then
        for event in
            select * from unnest(ids, event_types, payloads, idempotency_keys, ordering_keys) with ordinality
                as given (id, type, payload, idempotency_key, ordering_key, place)
            where given.id <> all (stored)
        loop
            place := event.place;
            ids[place] := hookspin.store_event(
                workspace_id, 'standard', event.id, event.type, event.payload, event.idempotency_key, event.ordering_key
            );
        end loop;
    end if;
    return hookspin.receipt(ids);
exception when sqlstate 'PT000' then
    raise exception using errcode = sqlstate, message = format('events[%s]: %s', place - 1, sqlerrm);
end $$;

create or replace function hookspin.publish_one_run_event(
    workspace_id text, event_type text, app_id uuid, subject_id uuid, resource_version numeric, state text, idempotency_key text
) returns json
language sql as $$
    select hookspin.receipt(
        hookspin.publish_run_event(workspace_id, event_type, app_id, subject_id, resource_version, state, idempotency_key)
    )
$$;

create or replace function hookspin.publish_one_task_event(
    workspace_id text, event_type text, task_id uuid, task_version bigint, actor_id uuid,
    connection_id uuid, executor_id uuid, idempotency_key text
) returns json
language sql as $$
    select hookspin.receipt(hookspin.publish_task_event(
        workspace_id, event_type, task_id, task_version, actor_id, connection_id, executor_id, idempotency_key
    ))
$$;
