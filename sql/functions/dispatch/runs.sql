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

-- A run that was killed never says so; it only stops being seen. After the clock has stepped back,
-- its last sign lies in the future.
create or replace function hookspin.was_seen_lately(run hookspin.runs, at timestamptz) returns boolean
language sql stable as $$
    select run.seen_at > at - interval '3 seconds' and run.seen_at < at + interval '1 second'
$$;

create or replace function hookspin.is_claiming(run hookspin.runs, at timestamptz) returns boolean
language sql stable as $$
    select run.ended_at is null and run.claiming_until > at and hookspin.was_seen_lately(run, at)
$$;

create or replace function hookspin.is_attended() returns boolean
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    return exists (select from hookspin.runs where hookspin.is_claiming(runs, at));
end $$;

create or replace function hookspin.run_status() returns json
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    return (
        select json_build_object(
            'claiming', count(*),
            'saturated', count(*) filter (where saturated_at > at - interval '500 milliseconds'),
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

-- Moves the counts of runs that are over into activity and totals.
create or replace function hookspin.fold_old_runs(at timestamptz) returns void
language plpgsql as $$
begin
    with gone as (
        delete from hookspin.runs where id = any (array(
            select id from hookspin.runs where ended_at is not null or seen_at not between at - interval '5 minutes' and at + interval '1 second'
            for update skip locked
        ))
        returning *
    ), minutes as (
        select date_trunc('minute', started_at) as minute,
            sum(succeeded) as succeeded, sum(failed) as failed, sum(duration_ms) as duration_ms
        from gone where succeeded + failed > 0 group by 1
    ), charted as (
        insert into hookspin.activity select * from minutes
        on conflict (minute) do update set
            succeeded = activity.succeeded + excluded.succeeded,
            failed = activity.failed + excluded.failed,
            duration_ms = activity.duration_ms + excluded.duration_ms
    )
    update hookspin.totals set
        succeeded = totals.succeeded + sums.succeeded,
        failed = totals.failed + sums.failed,
        duration_ms = totals.duration_ms + sums.duration_ms
    from (select sum(succeeded) as succeeded, sum(failed) as failed, sum(duration_ms) as duration_ms from minutes) as sums
    where sums.succeeded is not null;
end $$;

-- Registers a run that can start attempts of up to max_budget_ms, a figure that falls as its time
-- passes, and that will go on looking for work for linger_ms if that allows. Returns its id and the
-- longest budget of any contract; the id is null when the run was not wanted after all.
create or replace function hookspin.begin_run(
    schema_version integer, key_ids text[], max_budget_ms integer, linger_ms integer, only_if_unattended boolean default false
) returns json
language plpgsql as $$
declare
    run_id uuid;
    at timestamptz;
    longest_budget_ms integer;
begin
    perform hookspin.require_fit_worker(schema_version, key_ids);
    select max(budget_ms) into longest_budget_ms from hookspin.contracts;
    -- One starter at a time: a crowd of publishers makes one run, and folding cannot deadlock.
    perform pg_advisory_xact_lock(hashtext('hookspin.begin_run'));
    if not (only_if_unattended and hookspin.is_attended()) then
        at := hookspin.clock();
        -- Taking over the last run's place keeps the turns fair across runs.
        insert into hookspin.runs (id, started_at, seen_at, claiming_until, turn)
        values (
            gen_random_uuid(), at, at,
            -- The margin covers a publisher that sees this run just before it commits.
            at + (least(linger_ms, max_budget_ms - longest_budget_ms) - 250) * interval '1 millisecond',
            coalesce((select turn from hookspin.runs order by seen_at desc limit 1), '{}')
        )
        returning id into run_id;
        perform hookspin.fold_old_runs(at);
    end if;
    return json_build_object('id', run_id, 'longest_budget_ms', longest_budget_ms);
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

-- Housekeeping is a transaction of its own, so that it never lengthens one that holds lanes.
-- Returns whether more is due.
create or replace function hookspin.tidy() returns boolean
language plpgsql set lock_timeout = '1s' as $$
begin
    perform hookspin.prune();
    return exists (select from hookspin.retention where days is not null and next_walk_at <= hookspin.clock());
end $$;
