-- The run loop's one statement: records results, then claims for the free slots.
--
-- When free_slots is null it only records, and so works for a worker that may no longer claim.
-- With no results it first waits for work, for up to patience_ms.
--
-- The planner settings leave only index lookups, because the queue's statistics are usually those
-- of an empty table.
create or replace function hookspin.exchange(
    run_id uuid, schema_version integer, key_ids text[], results json,
    free_slots integer, busy jsonb, idle_ms integer default 0, patience_ms integer default 0
) returns hookspin.claims
language plpgsql
set plan_cache_mode = force_generic_plan
set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off set enable_incremental_sort = off
set enable_hashjoin = off set enable_mergejoin = off set enable_material = off set enable_memoize = off
as $$
declare
    run hookspin.runs;
    closings hookspin.closing[] := array[]::hookspin.closing[];
    picks hookspin.pick[] := array[]::hookspin.pick[];
    round record;
    at timestamptz;
    changed boolean := false;
    more boolean := false;
    claims hookspin.claims;
begin
    if results::text <> '[]' then
        closings := hookspin.record_results(results);
    elsif patience_ms > 0 then
        -- The run may have died meanwhile, and a claim for it would spend an attempt. It must ask again.
        claims.more := hookspin.await_work(idle_ms, patience_ms);
        if claims.more then
            return claims;
        end if;
    end if;

    at := hookspin.clock();
    select * into run from hookspin.runs where id = run_id;
    if free_slots is not null then
        perform hookspin.require_fit_worker(schema_version, key_ids);
        if (at between run.swept_at and run.swept_at + interval '1 second') is not true then
            closings := closings || hookspin.recover_expired_leases();
            perform hookspin.destroy_expired_secrets();
            run.swept_at := at;
            changed := true;
        end if;
        more := hookspin.wake_due_retries();
        more := hookspin.do_due_reviews() or more;

        round := hookspin.pick_in_turn(free_slots, busy, coalesce(run.turn, '{}'));
        picks := round.picks;
        more := more or round.more;
        changed := changed or round.turn is distinct from run.turn;
        run.turn := round.turn;
        if round.crowded then
            run.saturated_at := at;
        end if;
        if cardinality(picks) > 0 then
            claims := hookspin.lease(picks);
        end if;
    end if;

    if run.swept_at = at or cardinality(closings) > 0 then
        perform hookspin.clear_run_fault(run.started_at, cardinality(closings) > 0, at);
    end if;
    if run_id is not null and (changed or cardinality(picks) + cardinality(closings) > 0) then
        -- A run that was frozen for long has been folded away, and comes back.
        insert into hookspin.runs as saved (
            id, started_at, seen_at, claiming_until, swept_at, saturated_at, turn, claimed, succeeded, failed, duration_ms
        )
        select run_id, at, at, at, run.swept_at, run.saturated_at, coalesce(run.turn, '{}'),
            (select coalesce(sum(cardinality(places)), 0) from unnest(picks)),
            count(*) filter (where category = 'success'), count(*) filter (where category <> 'success'),
            coalesce(sum(duration_ms), 0)
        from unnest(closings)
        on conflict (id) do update set
            seen_at = excluded.seen_at, swept_at = excluded.swept_at, saturated_at = excluded.saturated_at, turn = excluded.turn,
            claimed = saved.claimed + excluded.claimed, succeeded = saved.succeeded + excluded.succeeded,
            failed = saved.failed + excluded.failed, duration_ms = saved.duration_ms + excluded.duration_ms;
    end if;
    claims.more := more;
    return claims;
end $$;
