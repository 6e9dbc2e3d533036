-- Reading events. A list never reads a body.

-- An idempotency key is the application's own text, and is not for its customers.
create or replace function hookspin.event_json(
    caller text, id uuid, type text, contract text, idempotency_key text, ordering_key text, created_at timestamptz
) returns jsonb
language sql stable as $$
    select jsonb_build_object(
        'id', id, 'type', type, 'contract', contract, 'idempotencyKey', case when caller <> 'workspace' then idempotency_key end,
        'orderingKey', ordering_key, 'createdAt', hookspin.utc_text(created_at)
    )
$$;

create or replace function hookspin.find_event(caller text, workspace_id text, event_id uuid) returns hookspin.events
language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off
as $$
#variable_conflict use_variable
declare
    event hookspin.events;
begin
    select * into event from hookspin.events
    where events.workspace_id = workspace_id and events.id between event_id and event_id
    order by events.id limit 1;
    if not found or not hookspin.may_see(caller, event.contract) then
        perform hookspin.refuse('PT404', 'there is no such event in this workspace');
    end if;
    return event;
end $$;

create or replace function hookspin.get_event(caller text, workspace_id text, event_id uuid) returns json
language sql stable as $$
    select (
        hookspin.event_json(caller, id, type, contract, idempotency_key, ordering_key, created_at)
        || jsonb_build_object('payload', case when caller <> 'operator' then body end)
    )::json
    from hookspin.find_event(caller, workspace_id, event_id)
$$;

create or replace function hookspin.list_events(
    caller text, workspace_id text, page_size integer default 50, cursor uuid default null,
    event_type text default null, since timestamptz default null, until timestamptz default null, idempotency_key text default null
) returns json
language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off
as $$
#variable_conflict use_variable
declare
    -- More than a page, for a caller who may not see every event.
    how_many constant integer := 500;
    lowest constant uuid := hookspin.first_id_at(coalesce(since, '-infinity'));
    before constant uuid := least(cursor, hookspin.first_id_at(coalesce(until, 'infinity')));
    patterns constant text[] := hookspin.patterns_of(array[coalesce(event_type, '*')]);
    ids constant uuid[] := case when idempotency_key is null then hookspin.newest_events(workspace_id, event_type, before, how_many) else array(
        select events.id from hookspin.events
        where events.workspace_id = workspace_id and events.idempotency_key between idempotency_key and idempotency_key
        order by events.idempotency_key limit 1
    ) end;
begin
    if caller = 'workspace' and idempotency_key is not null then
        perform hookspin.refuse('PT403', 'a workspace token cannot search by idempotencyKey');
    end if;
    return hookspin.page_of(
        array(
            select event.item::json from unnest(ids) with ordinality as candidate (id, place), lateral (
                select hookspin.event_json(caller, events.id, events.type, events.contract, events.idempotency_key, events.ordering_key, events.created_at) as item
                from hookspin.events
                where events.workspace_id = workspace_id and events.id between candidate.id and candidate.id
                    and hookspin.may_see(caller, events.contract) and events.type like any (patterns)
                order by events.id limit 1
            ) as event
            where candidate.id >= lowest and candidate.id < before
            order by candidate.place limit page_size + 1
        ),
        page_size, 'id',
        case when ids[how_many] > lowest then ids[how_many] end
    );
end $$;
