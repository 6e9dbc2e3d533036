-- The run loop's one statement: it records results, then claims for the run's free slots.

-- `claims` is a JSON array, and the arrays hold their deliveries in the same order, with null for a large body.
-- `more` says that another exchange at once may do more; `has_backlog`, that work is waiting for
-- results to make room.
create type hookspin.work as (
    claims text, delivery_ids text[], event_ids text[], bodies text[], slots integer[], more boolean, has_backlog boolean
);

-- All that sending claims takes. Their lanes are locked, so the URLs and secrets are current.
create or replace function hookspin.load_work(claims hookspin.claim[], more boolean, has_backlog boolean) returns hookspin.work
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    lease_ms constant integer := extract(epoch from hookspin.lease_duration()) * 1000;
    described_claims text;
begin
    select json_agg(described) into described_claims from unnest(claims) as claim, lateral (
        select id, workspace_id, contract, url, sealed_headers, capture_responses,
            claim.lease, lease_ms, claim.is_slow, cardinality(claim.delivery_ids) as count,
            (select budget_ms from hookspin.contracts where name = contract),
            array(
                select sealed from hookspin.secrets where subscription_id = id and coalesce(expires_at > at, true) order by number
            ) as sealed_secrets
        from hookspin.subscriptions where id = claim.subscription_id offset 0
    ) as described;
    return (
        select (
            described_claims, array_agg(delivery_id::text), array_agg(event_id::text),
            array_agg((
                select body from hookspin.events
                where workspace_id = delivery.workspace_id and id = event_id and octet_length(body) <= 4096
            )),
            array_agg(size), more, has_backlog
        )::hookspin.work
        from (
            select workspace_id, unnest(delivery_ids) as delivery_id, unnest(event_ids) as event_id, unnest(slots) as size from unnest(claims)
        ) as delivery
    );
end $$;

-- The bodies that were too large for `work`, which each function on its way out copies whole. Rows
-- are sent one by one, so this has no procedure around it. An event that was erased gives null.
create or replace function hookspin.worker_load_bodies(workspace_ids text[], event_ids text[]) returns setof text
language plpgsql security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
begin
    perform hookspin.require_worker(null);
    return query
        select (select body from hookspin.events where workspace_id = wanted.workspace and id = wanted.event::uuid)
        from unnest(workspace_ids, event_ids) as wanted (workspace, event);
end $$;

-- The run has `max_slots` and is using `busy_slots`, `slow_slots` of them for slow endpoints. When
-- max_slots is null it only records, and so works for a run that may no longer claim. With no results it
-- first waits for work, for up to max_wait_ms.
--
-- The planner settings leave only index lookups, because the queue's statistics are usually those
-- of an empty table.
create or replace function hookspin.exchange(
    run_id uuid, schema_version integer, key_ids text[], reports json,
    max_slots integer, busy_slots integer, slow_slots integer, idle_ms integer default 0, max_wait_ms integer default 0
) returns hookspin.work
language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off
set enable_hashjoin = off set enable_mergejoin = off set enable_material = off set enable_memoize = off
as $$
declare
    -- Whatever is not sending, such as waking lanes and cancelling, shares this many rows.
    row_budget integer := hookspin.batch_size();
    run hookspin.runs;
    results hookspin.result[] := array[]::hookspin.result[];
    expired hookspin.result[] := results;
    claims hookspin.claim[] := array[]::hookspin.claim[];
    answered uuid[];
    woken record;
    fired integer;
    taken record;
    at timestamptz;
    more boolean := false;
    has_backlog boolean := busy_slots >= max_slots;
    work hookspin.work;
begin
    run := hookspin.find_run(run_id);
    if reports::text <> '[]' then
        results := hookspin.accept_reports(reports);
        answered := hookspin.close_attempts(results);
    elsif max_wait_ms > 0 then
        -- The run may have died meanwhile, and a claim for it would spend an attempt. It must ask again.
        work.more := hookspin.await_work(run, idle_ms, max_wait_ms);
        if work.more then
            return work;
        end if;
    end if;

    at := hookspin.clock();
    if max_slots is null then
        run.claiming_until := least(run.claiming_until, at);
    else
        perform hookspin.require_fit_worker(schema_version, key_ids);
        if (at between run.swept_at and run.swept_at + interval '1 second') is not true then
            perform hookspin.destroy_expired_secrets(row_budget / 2, at);
            expired := hookspin.sweep_claims(run_id, row_budget / 2, at);
            more := expired <> '{}';
            if more then
                perform hookspin.close_attempts(expired);
                row_budget := row_budget / 2;
            else
                run.swept_at := at;
            end if;
        end if;
    end if;

    -- A run with no room leaves the wakeups for one that can put them first.
    if busy_slots < max_slots then
        woken := hookspin.take_wakeups(row_budget / 2, at, run.next_xid, run.open_xids);
        run.next_xid := woken.next_xid;
        run.open_xids := woken.open_xids;
        fired := hookspin.fire_timers(at, row_budget / 4);
        taken := hookspin.take_turns(
            run_id, woken.lane_ids || answered, max_slots, busy_slots, slow_slots, row_budget - woken.taken - fired, run.turn_cursors);
        run.turn_cursors := taken.cursors;
        claims := taken.claims;
        more := more or woken.has_more or fired = row_budget / 4 or taken.more;
        has_backlog := taken.has_backlog;
    end if;

    if has_backlog then
        run.saturated_at := at;
    end if;
    if results <> '{}' or run.swept_at = at then
        perform hookspin.clear_run_fault(run.started_at, results <> '{}', at);
    end if;
    if run_id is not null then
        perform hookspin.save_run(run, claims, results || expired, at);
    end if;
    if claims <> '{}' then
        return hookspin.load_work(claims, more, has_backlog);
    end if;
    work.more := more;
    work.has_backlog := has_backlog;
    return work;
end $$;
