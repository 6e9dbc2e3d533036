-- Reading events. A list never reads a body.

create or replace function hookspin.event_json(id uuid, type text, contract text, ordering_key text, created_at timestamptz)
returns jsonb
language sql stable as $$
    select jsonb_build_object(
        'id', id, 'type', type, 'contract', contract, 'orderingKey', ordering_key, 'createdAt', hookspin.utc_text(created_at)
    )
$$;

create or replace function hookspin.get_event(caller text, workspace_id text, event_id uuid) returns json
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
    return (
        hookspin.event_json(event.id, event.type, event.contract, event.ordering_key, event.created_at)
        || jsonb_build_object('payload', case when caller <> 'operator' then event.body end)
    )::json;
end $$;

create or replace function hookspin.list_events(
    caller text, workspace_id text, page_size integer default 50, cursor uuid default null,
    event_type text default null, since timestamptz default null, until timestamptz default null
) returns json
language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off
as $$
#variable_conflict use_variable
declare
    -- More than a page, for a caller who may not see every event.
    how_many constant integer := 500;
    lowest constant uuid := hookspin.first_id_at(coalesce(since, '-infinity'));
    ids constant uuid[] := hookspin.newest_events(
        workspace_id, event_type, least(cursor, hookspin.first_id_at(coalesce(until, 'infinity'))), how_many
    );
begin
    return hookspin.page_of(
        array(
            select event.item::json from unnest(ids) with ordinality as candidate (id, place), lateral (
                select hookspin.event_json(events.id, events.type, events.contract, events.ordering_key, events.created_at) as item
                from hookspin.events
                where events.workspace_id = workspace_id and events.id between candidate.id and candidate.id
                    and hookspin.may_see(caller, events.contract)
                order by events.id limit 1
            ) as event
            where candidate.id >= lowest
            order by candidate.place limit page_size + 1
        ),
        page_size, 'id',
        case when ids[how_many] > lowest then ids[how_many] end
    );
end $$;
