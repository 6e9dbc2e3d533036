-- Subscriptions with no URL. A consumer claims and reports as a run does, for its own lane alone, and needs no run.

-- What a consumer's claims have for a run's id.
create or replace function hookspin.consumer() returns uuid
language sql immutable as $$
    select hookspin.least_id()
$$;

create or replace function hookspin.set_pull_token(workspace_id text, id uuid, caller text, digest text, user_name text default null) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    subscription constant hookspin.subscriptions := hookspin.lock_own_subscription(workspace_id, id, caller);
begin
    if subscription.url is not null then
        perform hookspin.refuse('PT409', 'this subscription has a url, so it cannot be pulled');
    end if;
    update hookspin.subscriptions set pull_digest = digest where subscriptions.id = id;
    perform hookspin.log_action(workspace_id, caller, user_name, 'pull_token.issued', subscription);
end $$;

create or replace function hookspin.find_pulled(id uuid, digest text) returns hookspin.subscriptions
language plpgsql as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions;
begin
    select * into subscription from hookspin.subscriptions where subscriptions.id = id and pull_digest = digest and state <> 'deleted';
    if not found then
        perform hookspin.refuse('PT401', 'the pull token is not valid: it may have been replaced, or its subscription deleted');
    end if;
    return subscription;
end $$;

-- Only runs take wakeups, so a lane's own cursor may be ahead of new deliveries.
create or replace function hookspin.first_ready(lane hookspin.lanes) returns uuid
language plpgsql stable as $$
begin
    return (select id from hookspin.ready_deliveries(lane.workspace_id, lane.subscription_id, hookspin.least_id()) limit 1);
end $$;

-- Leases up to `how_many` deliveries. A template may add `template_bytes` to each body.
create or replace function hookspin.pull(schema_version integer, key_ids text[], id uuid, digest text, how_many integer, template_bytes integer)
returns hookspin.work
language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off
set enable_hashjoin = off set enable_mergejoin = off set enable_material = off set enable_memoize = off
as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions := hookspin.find_pulled(id, digest);
    lane hookspin.lanes;
    at timestamptz := hookspin.clock();
    expired hookspin.result[];
    fitting integer;
    load hookspin.load := hookspin.new_load(hookspin.consumer(), how_many, 0, null, 0, 0, hookspin.batch_size());
    row_budget integer;
    nothing hookspin.work;
begin
    perform hookspin.require_fit_worker(schema_version, key_ids);
    perform hookspin.require_deliverable(subscription);
    select * into lane from hookspin.lanes where subscription_id = id;
    lane.cursor := hookspin.first_ready(lane);
    -- An idle consumer writes nothing.
    if subscription.state = 'paused' or not exists (select from hookspin.due_deliveries(lane, false, 1, at)) then
        return nothing;
    end if;

    subscription := hookspin.lock_subscription(subscription.workspace_id, id);
    at := hookspin.clock();
    expired := hookspin.expired_results(array[id], hookspin.batch_size(), at);
    perform hookspin.close_attempts(expired) where expired <> '{}';
    -- Each pass may only move deliveries that wait behind their ordering keys out of the way.
    loop
        row_budget := load.row_budget;
        -- A consumer sets its own pace, so it has no share to earn.
        update hookspin.lanes set cursor = hookspin.first_ready(lanes), share = 1000, answered_at = at where subscription_id = id returning * into lane;
        -- The answer is held in memory.
        select count(*) into fitting from (
            select sum(event.bytes + case when subscription.template is null then 0 else template_bytes end) over (rows unbounded preceding) as bytes
            from hookspin.due_deliveries(lane, true, how_many, at) as due, hookspin.bytes_in_batch(due.workspace_id, due.event_id) as event
        ) as sized where bytes <= 2 * hookspin.largest_body();
        load := hookspin.claim_turns(load, array[(id, null, greatest(fitting, 1), null)::hookspin.turn], how_many, is_backlog => false);
        exit when load.claims <> '{}' or load.row_budget <= 0 or load.row_budget = row_budget;
    end loop;
    perform hookspin.chart_results(expired);
    return case when load.claims = '{}' then nothing else hookspin.load_work(load.claims) end;
end $$;

-- Records a consumer's reports, and returns how many deliveries they were in time for.
create or replace function hookspin.acknowledge(id uuid, digest text, reports json) returns json
language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off
set enable_hashjoin = off set enable_mergejoin = off set enable_material = off set enable_memoize = off
as $$
declare
    results hookspin.result[];
begin
    perform hookspin.find_pulled(id, digest);
    results := hookspin.accept_reports(reports);
    perform hookspin.close_attempts(results) where results <> '{}';
    perform hookspin.chart_results(results);
    return (select to_json(coalesce(sum(requests), 0)) from unnest(results));
end $$;
