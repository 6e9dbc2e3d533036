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

-- Two inserts for the whole batch cost a fraction of two for each event.
create or replace function hookspin.publish_batch(
    workspace_id text, event_types text[], payloads text[], idempotency_keys text[], ordering_keys text[]
) returns json
language plpgsql
set enable_seqscan = off set plan_cache_mode = force_generic_plan
as $$
#variable_conflict use_variable
declare
    place integer;
    ids uuid[] := '{}'::uuid[];
    stored uuid[];
    owed hookspin.new_delivery[];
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

    with inserted as (
        insert into hookspin.events (id, created_at, workspace_id, contract, type, idempotency_key, ordering_key, body)
        select given.id, hookspin.id_time(given.id), workspace_id, 'standard', given.type, given.idempotency_key, given.ordering_key, given.body
        from unnest(ids, event_types, idempotency_keys, ordering_keys, payloads) as given (id, type, idempotency_key, ordering_key, body)
        on conflict do nothing
        returning events.id, events.type, events.ordering_key, hookspin.slots_for(octet_length(events.body)) as slots
    )
    select array(select inserted.id from inserted), array(
        select (due.id, inserted.id, due.subscription_id, inserted.slots, due.ordering_key, null, 0, 0, false)::hookspin.new_delivery
        -- The offset keeps the events outermost, so that positions follow their order.
        from inserted, lateral (
            select * from hookspin.fan_out(workspace_id, 'standard', inserted.id, inserted.type, inserted.ordering_key) offset 0
        ) as due
    ) into stored, owed;
    perform hookspin.enqueue(workspace_id, owed, hookspin.clock());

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
