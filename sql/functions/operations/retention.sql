-- Retention is off until an operator sets it. A walk over the workspaces then puts those with old
-- events in `prune_queue`, where they take turns, so that none waits for another to be finished.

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
    set days = set_retention.days, after_workspace_id = default, next_walk_at = hookspin.clock()
    where only_row;
    delete from hookspin.prune_queue where true;
    return hookspin.get_retention();
end $$;

-- Goes on with the walk. Returns the last workspace that it looked at, or null at the end.
create or replace function hookspin.find_old_events(after_workspace_id text, before_id uuid) returns text
language plpgsql as $$
declare
    oldest record;
begin
    for _visit in 1..200 loop
        select workspace_id, id into oldest from hookspin.events where workspace_id > after_workspace_id order by workspace_id, id limit 1;
        after_workspace_id := oldest.workspace_id;
        exit when not found;
        if oldest.id < before_id then
            insert into hookspin.prune_queue (workspace_id, next_event_id) values (oldest.workspace_id, oldest.id) on conflict do nothing;
        end if;
    end loop;
    return after_workspace_id;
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
    delete from hookspin.endpoint_failures where ctid = any (array(
        -- The overview looks no further back.
        select ctid from hookspin.endpoint_failures where period < greatest(cutoff, hookspin.clock() - interval '720 hours') limit 5000 for update skip locked
    ));
    delete from hookspin.activity where ctid = any (array(
        select ctid from hookspin.activity where minute < cutoff limit 5000 for update skip locked
    ));
end $$;

-- One batch, in a transaction of its own so that it never lengthens one that holds lanes. Returns
-- whether more is due. One run prunes at a time, and the others are told that nothing is.
create or replace function hookspin.prune_history() returns boolean
language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off set enable_bitmapscan = off set lock_timeout = '1s'
as $$
declare
    at constant timestamptz := hookspin.clock();
    row_budget integer := 2 * hookspin.batch_size();
    setting hookspin.retention;
    cutoff timestamptz;
    turn record;
    result record;
    has_old_entries boolean;
begin
    select * into setting from hookspin.retention where days is not null for update skip locked;
    if not found then
        return false;
    end if;
    cutoff := at - setting.days * interval '24 hours';
    if setting.next_walk_at <= at then
        setting.after_workspace_id := hookspin.find_old_events(setting.after_workspace_id, hookspin.first_id_at(cutoff));
        setting.next_walk_at := at + case when setting.after_workspace_id is null then interval '5 minutes' else '0' end;
        update hookspin.retention set after_workspace_id = coalesce(setting.after_workspace_id, ''), next_walk_at = setting.next_walk_at
        where only_row;
    end if;

    has_old_entries := hookspin.prune_audit(cutoff) = hookspin.batch_size();
    while row_budget > 0 loop
        select * into turn from hookspin.prune_queue order by pruned_at limit 1;
        exit when not found;
        result := hookspin.forget_events(turn.workspace_id, hookspin.first_id_at(cutoff), cutoff, least(row_budget, 500), turn.next_event_id);
        -- A turn costs about as much as twenty rows.
        row_budget := row_budget - result.handled - 20;
        if result.next_id is null then
            delete from hookspin.prune_queue where workspace_id = turn.workspace_id;
        else
            update hookspin.prune_queue set next_event_id = result.next_id, pruned_at = greatest(at, pruned_at + interval '1 microsecond')
            where workspace_id = turn.workspace_id;
        end if;
    end loop;
    if setting.after_workspace_id is null then
        perform hookspin.prune_leftovers(cutoff);
    end if;
    return has_old_entries or row_budget <= 0 or setting.next_walk_at <= at;
end $$;

-- How long ago the oldest event that pruning has yet to reach passed the retention period, or how
-- overdue the walk is.
create or replace function hookspin.prune_lag_seconds() returns numeric
language plpgsql stable as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    return coalesce((
        select extract(epoch from greatest(
            interval '0', at - nullif(next_walk_at, '-infinity'),
            at - days * interval '24 hours' - (select min(hookspin.id_time(next_event_id)) from hookspin.prune_queue)
        ))
        from hookspin.retention where days is not null
    ), 0);
end $$;
