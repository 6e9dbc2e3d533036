-- Figures for health checks, metrics and the overview. None reads history.

-- Sorts the unfinished deliveries by what keeps each from going. It judges by times and settings
-- rather than by lanes' turns, which are only as fresh as the last run.
create or replace function hookspin.backlog() returns json
language plpgsql stable set plan_cache_mode = force_generic_plan set enable_seqscan = on set work_mem = '16MB'
as $$
declare
    at constant timestamptz := hookspin.clock();
    leased constant uuid[] := array(select unnest(delivery_ids) from hookspin.claims where leased_at > at - hookspin.lease_duration());
begin
    return (
        with by_key as (
            select subscription_id, ordering_key, count(*) as total, count(*) filter (where is_leased) as in_flight,
                count(*) filter (where is_ripe and not is_leased) as ripe, min(due_at) filter (where not is_leased) as oldest
            from (
                select subscription_id, ordering_key, due_at, stage <> 'waiting' or due_at <= at as is_ripe,
                    id in (select unnest(leased)) as is_leased
                from hookspin.queue offset 0
            ) as delivery
            group by subscription_id, ordering_key
        ), queued as (
            -- Under an ordering key one may go, unless the head is under way or waits.
            select subscription_id, sum(total) as total, sum(in_flight) as in_flight,
                sum(case when ordering_key is null then ripe else (ripe = total)::integer end) as ripe,
                min(oldest) filter (where ordering_key is null or ripe = total) as oldest
            from by_key group by subscription_id
        ), judged as (
            select in_flight, total - in_flight as unsent, least(ripe, by_breaker) as by_breaker,
                least(ripe, by_breaker, by_rate::bigint * coalesce((lane).batch_events, 1)) as due,
                case when hookspin.stop_reason(subscription) is null then (subscription).state end as state,
                -- After a pause, a breaker, a rest or a rate limit, work has been free to go only since it opened.
                greatest(oldest, (subscription).updated_at, (lane).probe_at, (lane).next_request_at, (lane).claimed_at[cardinality((lane).claimed_at)])
                    as due_since
            from queued, hookspin.lane_facts(subscription_id), hookspin.admission(subscription, contract, lane, at)
        )
        select json_build_object(
            'due', coalesce(sum(due) filter (where state = 'active'), 0),
            'oldest_due_seconds', round(extract(epoch from at - min(due_since) filter (where state = 'active' and due > 0)), 3),
            'in_flight', coalesce(sum(in_flight), 0),
            'waiting', coalesce(sum(unsent - by_breaker) filter (where state = 'active'), 0),
            'paused', coalesce(sum(unsent) filter (where state = 'paused'), 0),
            'rate_limited', coalesce(sum(by_breaker - due) filter (where state = 'active'), 0)
        )
        from judged
    );
end $$;

create or replace function hookspin.activity_now() returns json
language sql as $$
    select json_build_object('backlog', hookspin.backlog(), 'last_run', hookspin.run_status() -> 'last_run')
$$;

create or replace function hookspin.metrics() returns json
language plpgsql stable set enable_seqscan = off as $$
declare
    run_status constant json := hookspin.run_status();
begin
    return (
        select json_build_object(
            'backlog', hookspin.backlog(),
            'succeeded', succeeded, 'failed', failed, 'duration_ms', duration_ms,
            'attempt_buckets', hookspin.cumulative_buckets(tally, 'attempt'),
            'delivery_buckets', hookspin.cumulative_buckets(tally, 'delivery'),
            'delivery_count', (select coalesce(sum(value::numeric), 0) from jsonb_each(tally) where starts_with(key, 'delivery/')),
            'delivery_ms', coalesce(tally -> 'delivery_ms', '0'),
            'failures', (
                select json_object_agg(category, coalesce(tally -> ('failure/' || category), '0'))
                from unnest(enum_range(null::hookspin.category)) as category where category <> 'success'
            ),
            'prune_lag_seconds', hookspin.prune_lag_seconds(),
            'claiming', run_status -> 'claiming',
            'last_run', run_status -> 'last_run',
            'failing', (
                select count(*) from hookspin.lanes
                where failing_since is not null
                    and (select state in ('active', 'paused') from hookspin.subscriptions where id = subscription_id)
            )
        )
        from (
            select sum(succeeded) as succeeded, sum(failed) as failed, sum(duration_ms) as duration_ms,
                hookspin.sum_tallies(variadic array_agg(tally)) as tally
            from (
                select succeeded, failed, duration_ms, tally from hookspin.totals
                union all
                select succeeded, failed, duration_ms, tally from hookspin.runs
            ) as counts
        ) as sums
    );
end $$;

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
                select minute, succeeded, failed, duration_ms from hookspin.activity where minute >= since
                union all
                select started_at, succeeded, failed, duration_ms from hookspin.runs where started_at >= since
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
            'workspaceId', (subscription).workspace_id, 'subscriptionId', (subscription).id, 'description', (subscription).description,
            'origin', hookspin.origin_of((subscription).url), 'state', (subscription).state, 'failuresInPeriod', worst.failures,
            'failures', (lane).failures, 'failingSince', hookspin.utc_text((lane).failing_since),
            'lastCategory', last_category, 'lastStatus', last_status
        )
        from (
            select subscription_id, sum(failures) as failures, max(period) as last_period from hookspin.endpoint_failures
            where period >= since group by subscription_id order by 2 desc, 1
        ) as worst, hookspin.lane_facts(worst.subscription_id), lateral (
            select last_category, last_status from hookspin.endpoint_failures
            where subscription_id = worst.subscription_id and period = last_period limit 1
        ) as latest
        where (subscription).state <> 'deleted'
        order by worst.failures desc, worst.subscription_id limit 10
    ));
end $$;

create or replace function hookspin.overview(hours integer default 24) returns json
language plpgsql stable set enable_seqscan = off as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    if (hours between 1 and 720) is not true then
        perform hookspin.refuse('PT422', 'hours must be from 1 to 720');
    end if;
    return json_build_object(
        'at', hookspin.utc_text(at),
        'backlog', hookspin.backlog(),
        'lastRun', hookspin.run_status() -> 'last_run',
        'series', hookspin.activity_series(at - hours * interval '1 hour', at),
        'worstEndpoints', hookspin.worst_endpoints(at - hours * interval '1 hour')
    );
end $$;
