-- Figures for health checks, metrics and the overview. None reads history or a retry that is not due.

-- What a run could claim now. A stopped scheduler leaves retries in `waiting` and lost attempts in
-- `leased`, so those count once their time has come.
create or replace function hookspin.backlog() returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off set jit = off
as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    return (
        select json_build_object(
            'due', sum(due), 'oldest_due_seconds', round(extract(epoch from at - min(oldest)), 3), 'in_flight', sum(in_flight)
        )
        from (
            select count(*) as due, min(due_at) as oldest, 0 as in_flight from hookspin.queue where stage = 'ready'
            union all
            select count(*), min(due_at), 0
            from (select due_at from hookspin.queue where stage = 'waiting' and due_at <= at order by due_at) as retries
            union all
            select count(*) filter (where due_at <= at), min(due_at) filter (where due_at <= at),
                count(*) filter (where leased_at > at - hookspin.lease_duration())
            from hookspin.queue where stage = 'leased'
        ) as unfinished
    );
end $$;
grant execute on function hookspin.backlog() to hookspin_worker;

create or replace function hookspin.metrics() returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    run_status constant json := hookspin.run_status();
begin
    return (
        select json_build_object(
            'backlog', hookspin.backlog(),
            'succeeded', sum(succeeded), 'failed', sum(failed), 'duration_ms', sum(duration_ms),
            'claiming', run_status -> 'claiming',
            'last_run', run_status -> 'last_run',
            'failing', (
                select count(*) from hookspin.lanes
                where failing_since is not null
                    and (select state in ('active', 'paused') from hookspin.subscriptions where id = subscription_id)
            )
        )
        from (
            select succeeded, failed, duration_ms from hookspin.totals
            union all
            select succeeded, failed, duration_ms from hookspin.runs
        ) as counts
    );
end $$;
grant execute on function hookspin.metrics() to hookspin_worker;

-- Attempts in up to 61 equal periods, oldest first, with the empty ones too.
create or replace function hookspin.activity_series(since timestamptz, until timestamptz) returns json
language plpgsql stable as $$
declare
    step constant interval := (
        select min(minutes * interval '1 minute') from unnest('{1, 5, 15, 30, 60, 180, 360, 720}'::integer[]) as minutes
        where minutes * interval '1 hour' >= until - since
    );
    first_period constant timestamptz := date_bin(step, since, 'epoch');
begin
    return (
        select json_agg(json_build_object(
            'at', hookspin.utc_text(period), 'succeeded', succeeded, 'failed', failed,
            'averageMs', round(duration_ms / nullif(succeeded + failed, 0), 1)
        ) order by period)
        from (
            select date_bin(step, minute, 'epoch') as period,
                sum(succeeded) as succeeded, sum(failed) as failed, sum(duration_ms) as duration_ms
            from (
                select minute, succeeded, failed, duration_ms from hookspin.activity
                union all
                select started_at, succeeded, failed, duration_ms from hookspin.runs
                union all
                select generate_series(first_period, until, step), 0, 0, 0
            ) as counts
            where minute between first_period and until
            group by 1
        ) as periods
    );
end $$;

create or replace function hookspin.worst_endpoints(since timestamptz) returns json
language plpgsql stable as $$
begin
    return to_json(array(
        select json_build_object(
            'workspaceId', subscription.workspace_id, 'subscriptionId', lane.subscription_id,
            'origin', hookspin.origin_of(subscription.url), 'state', subscription.state, 'failures', lane.failures,
            'failingSince', hookspin.utc_text(lane.failing_since),
            'lastCategory', lane.last_category, 'lastStatus', lane.last_status
        )
        from (
            select * from hookspin.lanes where failing_since is not null and failed_at >= since
            order by failures desc, failing_since
        ) as lane, lateral (
            select * from hookspin.subscriptions where id = lane.subscription_id limit 1
        ) as subscription
        where subscription.state <> 'deleted'
        order by lane.failures desc, lane.failing_since limit 10
    ));
end $$;

create or replace function hookspin.overview(hours integer default 24) returns json
language plpgsql stable security definer set search_path = pg_catalog, pg_temp set enable_seqscan = off set jit = off as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    if (hours between 1 and 720) is not true then
        perform hookspin.refuse('PT422', 'hours must be from 1 to 720');
    end if;
    return json_build_object(
        'backlog', hookspin.backlog(),
        'lastRun', hookspin.run_status() -> 'last_run',
        'series', hookspin.activity_series(at - hours * interval '1 hour', at),
        'worstEndpoints', hookspin.worst_endpoints(at - hours * interval '1 hour')
    );
end $$;
grant execute on function hookspin.overview(integer) to hookspin_worker;
