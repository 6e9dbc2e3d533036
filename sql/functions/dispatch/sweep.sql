-- Releases the shares that dead runs hold, and returns about `how_many` of the attempts whose leases
-- have expired, with their lanes locked. It waits for no lock.
create or replace function hookspin.sweep_claims(own_run_id uuid, how_many integer, at timestamptz) returns hookspin.result[]
language plpgsql as $$
declare
    live_runs constant uuid[] := array[own_run_id, hookspin.consumer()] || array(select id from hookspin.runs where hookspin.is_alive(runs, at));
    locked constant uuid[] := hookspin.lock_free_lanes(array(
        select subscription_id from hookspin.claims where run_id <> all (live_runs) or hookspin.has_expired(leased_at, at) limit how_many
    ));
begin
    if locked = '{}' then
        return array[]::hookspin.result[];
    end if;
    update hookspin.claims set run_id = null where subscription_id = any (locked) and run_id <> all (live_runs);
    update hookspin.lanes set ready_at = at where subscription_id = any (locked) and has_more and ready_at is null;
    return hookspin.expired_results(locked, how_many, at);
end $$;

-- A lease that begins far in the future was made before the clock stepped back.
create or replace function hookspin.has_expired(leased_at timestamptz, at timestamptz) returns boolean
language sql stable as $$
    select leased_at <= at - hookspin.lease_duration() or leased_at >= at + hookspin.lease_duration()
$$;

create or replace function hookspin.expired_results(locked uuid[], how_many integer, at timestamptz) returns hookspin.result[]
language plpgsql as $$
begin
    return array(
        select (
            subscription_id, workspace_id, leased_at, is_batch, is_test, is_respelled, is_bound, in_flight, address, true, delivery_ids,
            hookspin.requests_in(is_batch, delivery_ids), 'interrupted', null, null, null, null, null, null
        )::hookspin.result
        from (
            select *, claims.ctid as address, sum(count) over (rows unbounded preceding) - count as before
            from hookspin.claims, cardinality(delivery_ids) as count
            where subscription_id = any (locked) and hookspin.has_expired(leased_at, at)
        ) as expired
        where before < how_many
    );
end $$;
