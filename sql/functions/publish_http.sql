-- Each of these is the only statement of its request. `attended` tells the component whether some
-- run will claim the new deliveries, or whether it should make a run itself.

create or replace function hookspin.publish_one(
    workspace_id text, event_type text, payload text, idempotency_key text, ordering_key text
) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
declare
    id constant uuid := hookspin.publish_standard(workspace_id, event_type, payload, idempotency_key, ordering_key);
begin
    return json_build_object('stored', id, 'attended', hookspin.is_attended());
end $$;
grant execute on function hookspin.publish_one(text, text, text, text, text) to hookspin_worker;

create or replace function hookspin.publish_batch(
    workspace_id text, event_types text[], payloads text[], idempotency_keys text[], ordering_keys text[]
) returns json
language plpgsql security definer set search_path = pg_catalog, pg_temp set lock_timeout = '5s' as $$
declare
    event record;
    ids uuid[] := '{}'::uuid[];
begin
    for event in
        select * from unnest(event_types, payloads, idempotency_keys, ordering_keys) as given (type, payload, idempotency_key, ordering_key)
    loop
        ids := ids || hookspin.publish_standard(workspace_id, event.type, event.payload, event.idempotency_key, event.ordering_key);
    end loop;
    return json_build_object('stored', ids, 'attended', hookspin.is_attended());
exception when sqlstate 'PT000' then
    raise exception using errcode = sqlstate, message = format('events[%s]: %s', cardinality(ids), sqlerrm);
end $$;
grant execute on function hookspin.publish_batch(text, text[], text[], text[], text[]) to hookspin_worker;
