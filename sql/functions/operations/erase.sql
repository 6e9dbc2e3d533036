-- Erasing a workspace. Subscriptions stop first and go last, so that nothing new is queued and
-- whatever a worker still holds has its subscription.

create or replace function hookspin.erase_queue(workspace_id text) returns integer
language plpgsql as $$
#variable_conflict use_variable
declare
    delivery_ids uuid[];
begin
    with gone as (
        delete from hookspin.queue where queue.ctid = any (array(
            select queue.ctid from hookspin.queue where queue.workspace_id = workspace_id
            order by queue.id limit hookspin.batch_size() for update skip locked
        ))
        returning queue.id
    )
    select array(select id from gone) into delivery_ids;
    perform hookspin.forget_attempts(delivery_ids);
    return cardinality(delivery_ids);
end $$;

create or replace function hookspin.erase_authority(workspace_id text) returns integer
language plpgsql as $$
#variable_conflict use_variable
declare
    erased integer;
begin
    with members as (
        delete from hookspin.members where members.ctid = any (array(
            select members.ctid from hookspin.members where members.workspace_id = workspace_id
            limit hookspin.batch_size() for update skip locked
        )) returning 1
    ), connections as (
        delete from hookspin.connections where connections.ctid = any (array(
            select connections.ctid from hookspin.connections where connections.workspace_id = workspace_id
            limit hookspin.batch_size() for update skip locked
        )) returning 1
    ), grants as (
        delete from hookspin.grants where grants.ctid = any (array(
            select grants.ctid from hookspin.grants where grants.workspace_id = workspace_id
            limit hookspin.batch_size() for update skip locked
        )) returning 1
    )
    select count(*) into erased from (table members union all table connections union all table grants) as gone;
    return erased;
end $$;

create or replace function hookspin.has_history(workspace_id text) returns boolean
language sql stable as $$
    select hookspin.newest_events(workspace_id, null, hookspin.first_id_at('infinity'), 1) <> '{}'
        or (hookspin.scan_by_state(workspace_id, 'pending', hookspin.first_id_at('infinity'), 1)).ids <> '{}'
$$;

-- One batch. `erased` counts subscriptions, events, unfinished deliveries and authority facts.
create or replace function hookspin.erase_batch(workspace_id text, out erased integer, out done boolean)
language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off
as $$
#variable_conflict use_variable
declare
    live constant uuid[] := array(
        select id from hookspin.subscriptions where subscriptions.workspace_id = workspace_id and state <> 'deleted'
        limit hookspin.batch_size()
    );
    locked constant uuid[] := hookspin.lock_free_lanes(live);
    claimed uuid[];
begin
    erased := 0;
    done := false;
    update hookspin.subscriptions set state = 'deleted', disabled_reason = null, updated_at = hookspin.clock()
    where id = any (locked);
    if cardinality(locked) < cardinality(live) or cardinality(live) = hookspin.batch_size() then
        return;
    end if;

    -- Attempts under way lose their leases, so their results change nothing.
    claimed := array(select distinct subscription_id from hookspin.claims where claims.workspace_id = workspace_id);
    if cardinality(hookspin.lock_free_lanes(claimed)) < cardinality(claimed) then
        return;
    end if;
    delete from hookspin.claims where subscription_id = any (claimed);

    erased := hookspin.erase_queue(workspace_id);
    if erased < hookspin.batch_size() then
        erased := erased + (hookspin.forget_events(
            workspace_id, hookspin.first_id_at('infinity'), 'infinity', hookspin.batch_size(), hookspin.least_id()
        )).forgotten;
    end if;
    if hookspin.has_history(workspace_id) then
        return;
    end if;

    erased := erased + hookspin.erase_authority(workspace_id) + hookspin.forget_subscriptions(array(
        select id from hookspin.subscriptions where subscriptions.workspace_id = workspace_id and state = 'deleted'
        limit hookspin.batch_size()
    ));
    -- These cursors are only hints, and they name workspaces.
    delete from hookspin.prune_queue where prune_queue.workspace_id = workspace_id;
    update hookspin.runs set turn_cursors = default where id = any (array(
        select id from hookspin.runs where workspace_id = any (turn_cursors) for update skip locked
    ));
    done := hookspin.erase_audit(workspace_id) < hookspin.batch_size() and not exists (
        select from hookspin.subscriptions where subscriptions.workspace_id = workspace_id and state = 'deleted'
        union all select from hookspin.members where members.workspace_id = workspace_id
        union all select from hookspin.connections where connections.workspace_id = workspace_id
        union all select from hookspin.grants where grants.workspace_id = workspace_id
    );
end $$;

create or replace function hookspin.erase_workspace(workspace_id text) returns json
language plpgsql as $$
declare
    batch record;
begin
    perform hookspin.check_workspace_id(workspace_id);
    perform hookspin.end_tokens(workspace_id);
    batch := hookspin.erase_batch(workspace_id);
    perform hookspin.log_action(
        hookspin.erased_name(workspace_id), 'api', null, 'workspace.erased', null, jsonb_build_object('count', batch.erased), continues => true)
    where batch.erased > 0;
    return to_json(batch);
end $$;
