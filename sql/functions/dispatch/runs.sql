-- A run is one call of the component: begin_run, any number of exchanges, end_run.

create or replace function hookspin.require_sealing_keys(key_ids text[]) returns void
language plpgsql as $$
begin
    if not key_ids @> array(select id from hookspin.sealing_keys) or key_ids is null then
        perform hookspin.refuse('HS002',
            'the sealing_key variable lacks a key that this ledger''s secrets are sealed with: add it to the list');
    end if;
end $$;

-- A worker that could not send what it claimed must not spend attempts.
create or replace function hookspin.require_fit_worker(schema_version integer, key_ids text[]) returns void
language plpgsql as $$
declare
    installed constant integer := (select coalesce(max(version), 0) from hookspin.migrations);
begin
    if installed is distinct from schema_version then
        perform hookspin.refuse('HS001', format(
            'the ledger''s schema is version %s and this component knows version %s: %s', installed, schema_version,
            case when installed < schema_version then 'run `hookspin migrate`' else 'deploy the newer component' end
        ));
    end if;
    perform hookspin.require_sealing_keys(key_ids);
end $$;

-- A run that was killed never says so; it only stops being seen for this long.
create or replace function hookspin.run_timeout() returns interval
language sql immutable as $$
    select interval '3 seconds'
$$;

-- After the clock has stepped back, a dead run's last sign lies in the future.
create or replace function hookspin.is_alive(run hookspin.runs, at timestamptz) returns boolean
language sql stable as $$
    select run.ended_at is null and run.seen_at > at - hookspin.run_timeout() and run.seen_at < at + hookspin.run_timeout()
$$;

create or replace function hookspin.is_claiming(run hookspin.runs, at timestamptz) returns boolean
language sql stable as $$
    select run.claiming_until > at and hookspin.is_alive(run, at)
$$;

create or replace function hookspin.is_saturated(run hookspin.runs, at timestamptz) returns boolean
language sql stable as $$
    select coalesce(run.saturated_at > at - interval '500 milliseconds', false)
$$;

-- Whether a run is claiming. Given a time, whether one that keeps up will still be claiming after it.
create or replace function hookspin.is_attended(for_ms integer default 0) returns boolean
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    return exists (
        select from hookspin.runs
        where hookspin.is_claiming(runs, at) and claiming_until > at + for_ms * interval '1 millisecond' and not (for_ms > 0 and hookspin.is_saturated(runs, at))
    );
end $$;

create or replace function hookspin.run_status() returns json
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    return (
        select json_build_object(
            'claiming', count(*),
            'saturated', count(*) filter (where hookspin.is_saturated(runs, at)),
            'cpu_bound', count(*) filter (where is_cpu_bound),
            'claiming_seconds', coalesce(extract(epoch from max(claiming_until) - at), 0),
            'last_run', (
                select to_json(latest) from (
                    select started_at, seen_at, ended_at, claimed, succeeded, failed
                    from hookspin.runs order by seen_at desc limit 1
                ) as latest
            )
        )
        from hookspin.runs where hookspin.is_claiming(runs, at)
    );
end $$;

create or replace function hookspin.add_activity(at timestamptz, succeeded bigint, failed bigint, duration_ms bigint) returns void
language sql as $$
    insert into hookspin.activity values (date_trunc('minute', at), succeeded, failed, duration_ms)
    on conflict (minute) do update set
        succeeded = activity.succeeded + excluded.succeeded,
        failed = activity.failed + excluded.failed,
        duration_ms = activity.duration_ms + excluded.duration_ms
$$;

-- For attempts that no run made: test events, and what is pulled. It comes last, since all such callers share the minute's row.
create or replace function hookspin.chart_results(results hookspin.result[]) returns void
language sql as $$
    select hookspin.add_activity(hookspin.clock(), succeeded, failed, duration_ms) from hookspin.count_attempts(results, hookspin.clock()) where results <> '{}'
$$;

-- Moves the counts of runs that are over into activity and totals.
create or replace function hookspin.fold_old_runs(at timestamptz) returns void
language plpgsql as $$
begin
    with gone as (
        delete from hookspin.runs where id = any (array(
            select id from hookspin.runs where ended_at is not null or seen_at not between at - interval '5 minutes' and at + hookspin.run_timeout()
            for update skip locked
        ))
        returning *
    ), minutes as (
        select date_trunc('minute', started_at) as minute,
            sum(succeeded) as succeeded, sum(failed) as failed, sum(duration_ms) as duration_ms
        from gone where succeeded + failed > 0 group by 1
    )
    update hookspin.totals set
        succeeded = totals.succeeded + sums.succeeded,
        failed = totals.failed + sums.failed,
        duration_ms = totals.duration_ms + sums.duration_ms,
        tally = hookspin.sum_tallies(variadic totals.tally || array(select tally from gone))
    from (
        select sum(succeeded) as succeeded, sum(failed) as failed, sum(duration_ms) as duration_ms
        from minutes, hookspin.add_activity(minute, succeeded::bigint, failed::bigint, duration_ms::bigint)
    ) as sums
    where sums.succeeded is not null;
end $$;

-- One starter at a time: a crowd of publishers makes one run, and folding cannot deadlock.
create or replace function hookspin.lock_run_starts() returns void
language sql as $$
    select pg_advisory_xact_lock(hashtext('hookspin.begin_run'))
$$;

-- Registers a run that can start attempts of up to max_budget_ms, a figure that falls as its time
-- passes, and that will go on looking for work for linger_ms if that allows. Returns its id, the
-- longest budget of any contract, cut to longest_budget_ms, and how long it may stay silent. The id is null
-- if the run is not wanted, as when another will go on claiming for unless_attended_ms.
create or replace function hookspin.begin_run(
    schema_version integer, key_ids text[], max_budget_ms integer, linger_ms integer, unless_attended_ms integer default null,
    instance text default null, longest_budget_ms integer default null
) returns json
language plpgsql as $$
declare
    run_id uuid;
    at timestamptz;
begin
    perform hookspin.require_fit_worker(schema_version, key_ids);
    longest_budget_ms := least(longest_budget_ms, (select max(budget_ms) from hookspin.contracts));
    perform hookspin.lock_run_starts();
    if not hookspin.is_attended(unless_attended_ms)
        and not exists (select from hookspin.stopped_instances where stopped_instances.instance = begin_run.instance)
    then
        at := hookspin.clock();
        -- Taking over the last run's place keeps the turns fair across runs.
        insert into hookspin.runs (id, instance, started_at, seen_at, claiming_until, turn_cursors)
        values (
            gen_random_uuid(), begin_run.instance, at, at,
            -- The margin covers a publisher that sees this run just before it commits.
            at + (least(linger_ms, max_budget_ms - longest_budget_ms) - 250) * interval '1 millisecond',
            coalesce((select turn_cursors from hookspin.runs order by seen_at desc limit 1), array['', '', ''])
        )
        returning id into run_id;
        perform hookspin.fold_old_runs(at);
    end if;
    return json_build_object('id', run_id, 'longest_budget_ms', longest_budget_ms,
        'timeout_ms', (extract(epoch from hookspin.run_timeout()) * 1000)::integer);
end $$;

-- A run that was frozen for long has been folded away, and comes back.
create or replace function hookspin.find_run(run_id uuid) returns hookspin.runs
language plpgsql as $$
declare
    run hookspin.runs;
    at timestamptz;
begin
    select * into run from hookspin.runs where id = run_id;
    if not found and run_id is not null then
        at := hookspin.clock();
        insert into hookspin.runs (id, started_at, seen_at, claiming_until) values (run_id, at, at, at) returning * into run;
    end if;
    return run;
end $$;

-- Notes that a run lives, and what an exchange did. An idle one is saved once a second.
create or replace function hookspin.save_run(run hookspin.runs, deliveries integer, results hookspin.result[], at timestamptz)
returns void
language plpgsql as $$
declare
    closed hookspin.attempt_counts;
begin
    if deliveries = 0 and results = '{}' and greatest(run.swept_at, run.saturated_at) < at
        and run.claiming_until > at and run.seen_at > at - interval '1 second'
    then
        return;
    end if;
    closed := case when results <> '{}' then hookspin.count_attempts(results, at) end;
    update hookspin.runs set
        seen_at = at, ended_at = null, claiming_until = run.claiming_until, swept_at = run.swept_at, saturated_at = run.saturated_at,
        is_cpu_bound = run.is_cpu_bound,
        turn_cursors = run.turn_cursors, next_xid = run.next_xid, open_xids = run.open_xids,
        claimed = claimed + deliveries, succeeded = succeeded + coalesce(closed.succeeded, 0), failed = failed + coalesce(closed.failed, 0),
        duration_ms = duration_ms + coalesce(closed.duration_ms, 0), tally = case when results = '{}' then tally else hookspin.sum_tallies(tally, closed.tally) end
    where id = run.id;
end $$;

create or replace function hookspin.end_run(run_id uuid) returns void
language plpgsql as $$
begin
    update hookspin.runs set ended_at = hookspin.clock(), seen_at = hookspin.clock() where id = run_id;
    -- A run that got to its end shows that earlier deaths are no pattern.
    update hookspin.runs set ended_at = seen_at where id = any (array(
        select id from hookspin.runs where hookspin.has_died(runs, hookspin.clock()) for update skip locked
    ));
end $$;
