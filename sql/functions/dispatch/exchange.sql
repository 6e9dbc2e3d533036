-- The run loop's one statement: it records results, then claims for the run's free slots.

-- The run has `max_slots` and is using `busy_slots`, `slow_slots` of them for slow endpoints. It takes
-- up to `ahead_slots` more, which it starts as others end. When max_slots is null it only records, and so
-- works for a run that may no longer claim. With no results it first waits for work, for up to max_wait_ms.
--
-- The planner settings leave only index lookups, because the queue's statistics are usually those
-- of an empty table.
create or replace function hookspin.exchange(
    run_id uuid, schema_version integer, key_ids text[], reports json,
    max_slots integer, busy_slots integer, slow_slots integer, idle_ms integer default 0, max_wait_ms integer default 0,
    ahead_slots integer default 0, max_budget_ms integer default null, round_trip_ms integer default 0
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
    load hookspin.load;
    answered uuid[];
    fired integer;
    taken record;
    at timestamptz;
    more boolean := false;
    is_saturated boolean := busy_slots >= max_slots;
    work hookspin.work;
begin
    run := hookspin.find_run(run_id);
    if run.is_stopping then
        max_slots := null;
        max_wait_ms := null;
    end if;
    if reports::text <> '[]' then
        results := hookspin.accept_reports(reports);
        answered := hookspin.close_attempts(results);
    elsif max_wait_ms > 0 then
        -- The run may have died meanwhile, and a claim for it would spend an attempt. So it must ask again,
        -- unless it is so far away that it could about as well die while asking. A run that has done
        -- little may have taken a busy machine for distance.
        work.more := hookspin.await_work(run, idle_ms, max_wait_ms) > case when run.claimed < 10 then 0 else 5 * round_trip_ms end;
        if work.more then
            work.took_ms := hookspin.statement_ms();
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
        fired := hookspin.fire_timers(at, row_budget / 4);
        taken := hookspin.take_turns(
            run, hookspin.new_load(run_id, max_slots, ahead_slots, max_budget_ms, busy_slots, slow_slots, row_budget - fired), answered, at);
        run := taken.run;
        load := taken.load;
        more := more or fired = row_budget / 4 or load.more;
        work.next_timer_ms := hookspin.next_timer_ms(at);
        is_saturated := taken.has_backlog or load.has_deferred;
        -- A waker keeps only so many runs, so an empty one makes way for the young one that a lane needs.
        if load.has_deferred and load.busy_slots = 0 then
            run.is_stopping := exists (
                select from hookspin.runs where hookspin.is_claiming(runs, at) and not is_stopping and claiming_until > run.claiming_until
            );
        end if;
    end if;

    -- A run that claims ahead from a near database hardly ever waits.
    run.is_cpu_bound := (ahead_slots > 0 and round_trip_ms < 10) is true;
    if is_saturated then
        run.saturated_at := at;
    end if;
    if results <> '{}' or run.swept_at = at then
        perform hookspin.clear_run_fault(run.started_at, results <> '{}', at);
    end if;
    if run_id is not null then
        perform hookspin.save_run(run, coalesce(load.deliveries, 0), results || expired, at);
    else
        perform hookspin.chart_results(results);
    end if;
    if load.deliveries > 0 then
        -- Once, when a run turns out to be busy.
        if hookspin.batch_size() between run.claimed + 1 and run.claimed + load.deliveries then
            perform hookspin.keep_heap(4096);
        end if;
        return hookspin.load_work(load.claims, more, work.next_timer_ms);
    end if;
    work.more := more;
    work.is_stopping := run.is_stopping;
    work.took_ms := hookspin.statement_ms();
    return work;
end $$;
