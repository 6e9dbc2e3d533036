-- Retention is off until an operator sets it. Runs then call prune() about once a second, and it
-- walks the workspaces in order, one batch a call, with a rest between walks.

create or replace function hookspin.get_retention() returns json
language plpgsql stable as $$
begin
    return (select json_build_object('days', days) from hookspin.retention);
end $$;

create or replace function hookspin.set_retention(days integer) returns json
language plpgsql as $$
begin
    if days not between 1 and 36500 then
        perform hookspin.refuse('PT422', 'days must be from 1 to 36500, or null to keep everything');
    end if;
    update hookspin.retention
    set days = set_retention.days, after_workspace_id = default, after_event_id = default, next_walk_at = default
    where only_row;
    return hookspin.get_retention();
end $$;

-- The next events older than `before` after a place in the walk. `place` comes back null at its end.
create or replace function hookspin.next_old_events(before uuid, inout place hookspin.event_key, out keys hookspin.event_key[])
language plpgsql stable as $$
declare
    max_events constant integer := 500;
begin
    keys := '{}';
    for _visit in 1..100 loop
        keys := keys || array(
            select (workspace_id, id)::hookspin.event_key from hookspin.events
            where workspace_id = place.workspace_id and id > place.id and id < before
            order by id limit max_events - cardinality(keys)
        );
        if cardinality(keys) = max_events then
            place := keys[max_events];
            return;
        end if;
        select workspace_id, hookspin.first_id_at('-infinity') into place from hookspin.events
        where workspace_id > place.workspace_id
        order by workspace_id limit 1;
        exit when not found;
    end loop;
end $$;

-- What is not an event's, and so is looked at once a walk.
create or replace function hookspin.prune_leftovers(cutoff timestamptz) returns void
language plpgsql as $$
begin
    perform hookspin.forget_subscriptions(array(
        select id from hookspin.subscriptions
        where state = 'deleted' and case when updated_at < cutoff then
            (hookspin.scan_by_subscription(workspace_id, id, null, hookspin.first_id_at('infinity'), 1)).ids = '{}'
        end
        limit 500
    ));
    delete from hookspin.activity where ctid = any (array(
        select ctid from hookspin.activity where minute < cutoff limit 5000 for update skip locked
    ));
end $$;

-- Returns how many events it deleted.
create or replace function hookspin.prune() returns integer
language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off set jit = off
as $$
declare
    at constant timestamptz := hookspin.clock();
    setting hookspin.retention;
    cutoff timestamptz;
    batch record;
    result record;
    place hookspin.event_key;
begin
    select * into setting from hookspin.retention where days is not null and next_walk_at <= at for update skip locked;
    if not found then
        return 0;
    end if;
    cutoff := at - setting.days * interval '24 hours';
    batch := hookspin.next_old_events(hookspin.first_id_at(cutoff), (setting.after_workspace_id, setting.after_event_id));
    result := hookspin.forget_events(batch.keys, cutoff);
    place := case when result.handled < cardinality(batch.keys) then batch.keys[result.handled] else batch.place end;

    if place.workspace_id is null then
        perform hookspin.prune_leftovers(cutoff);
        update hookspin.retention
        set after_workspace_id = default, after_event_id = default, next_walk_at = at + interval '5 minutes'
        where only_row;
    else
        update hookspin.retention set after_workspace_id = place.workspace_id, after_event_id = place.id where only_row;
    end if;
    return result.forgotten;
end $$;
