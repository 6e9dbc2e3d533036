-- Releases the shares that dead runs hold, and closes the attempts whose leases have expired. It waits
-- for no lock, and returns the attempts that it closed, which are `how_many` at most.
create or replace function hookspin.sweep_claims(own_run_id uuid, how_many integer, at timestamptz) returns hookspin.attempt_result[]
language plpgsql as $$
declare
    live_runs constant uuid[] := own_run_id || array(select id from hookspin.runs where hookspin.is_alive(runs, at));
    term constant interval := hookspin.lease_duration();
    locked constant uuid[] := hookspin.lock_free_lanes(array(
        -- A lease that begins far in the future was made before the clock stepped back.
        select subscription_id from hookspin.claims
        where run_id <> all (live_runs) or leased_at <= at - term or leased_at >= at + term
        limit how_many
    ));
begin
    if locked = '{}' then
        return array[]::hookspin.attempt_result[];
    end if;
    update hookspin.claims set run_id = null where subscription_id = any (locked) and run_id <> all (live_runs);
    update hookspin.lanes set ready_at = at where subscription_id = any (locked) and has_more and ready_at is null;
    return hookspin.close_attempts(array(
        select (subscription_id, lease, id, leased_at, 'interrupted', null, null, workspace_id, null, null)::hookspin.attempt_result
        from hookspin.claims, unnest(delivery_ids) as id
        where subscription_id = any (locked) and (leased_at <= at - term or leased_at >= at + term)
        limit how_many
    ), at);
end $$;
