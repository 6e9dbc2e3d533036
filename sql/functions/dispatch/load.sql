-- A run's slots and an exchange's budget, as claims use them up.

-- `max_budget_ms` is the longest attempt that the run has time for. `turns_taken` says how many of the last turns fitted,
-- `has_deferred` that a lane needs a younger run, and `more` that the exchange stopped short.
create type hookspin.load as (
    run_id uuid, max_slots integer, ahead_slots integer, max_budget_ms integer, busy_slots integer, slow_slots integer, row_budget integer,
    claims hookspin.claim[], deliveries integer, turns_taken integer, has_deferred boolean, more boolean
);

create or replace function hookspin.new_load(
    run_id uuid, max_slots integer, ahead_slots integer, max_budget_ms integer, busy_slots integer, slow_slots integer, row_budget integer
) returns hookspin.load
language sql immutable as $$
    select (run_id, max_slots, ahead_slots, max_budget_ms, busy_slots, slow_slots, row_budget, '{}', 0, 0, false, false)::hookspin.load
$$;

-- Rounds leave this much for quiet lanes.
create or replace function hookspin.reserve(load hookspin.load) returns integer
language sql immutable as $$
    select load.max_slots / 8
$$;

-- Slow endpoints share half of the slots.
create or replace function hookspin.slow_room(load hookspin.load) returns integer
language sql immutable as $$
    select (load.max_slots + 1) / 2 - load.slow_slots
$$;

-- Once slow endpoints have had their half, untried ones get another quarter for one first try each. Until then they may be
-- claimed ahead, and the run gives no slots to those beyond the half.
create or replace function hookspin.room_for(load hookspin.load, speed hookspin.speed) returns integer
language plpgsql immutable as $$
declare
    free constant integer := load.max_slots - hookspin.reserve(load) - load.busy_slots;
    slow_room constant integer := hookspin.slow_room(load);
begin
    return case
        when speed = 'prompt' then free + load.ahead_slots
        when speed = 'slow' then least(free, slow_room)
        when slow_room > 0 then least(free, slow_room) + least(load.ahead_slots, load.max_slots * 3 / 2)
        else least(free, slow_room + load.max_slots / 4)
    end;
end $$;

-- A round that has no room may be behind requests that hang. So its lanes get first tries from the reserve: prompt ones from its
-- first quarter, and untried ones from its first half. It goes a little at a time, so that a workspace soon shows as busy.
create or replace function hookspin.spare_room(load hookspin.load, speed hookspin.speed) returns integer
language plpgsql immutable as $$
begin
    load.busy_slots := load.busy_slots - hookspin.reserve(load) / case speed when 'prompt' then 4 else 2 end;
    load.ahead_slots := 0;
    return least(hookspin.room_for(load, speed), greatest(hookspin.reserve(load) / 8, 1));
end $$;

-- The workspaces that hold as many slots as the reserve has, or an eighth of that once only the reserve is left, in this run or in all.
-- They get none of what is kept for newcomers.
create or replace function hookspin.busy_workspaces(load hookspin.load, in_all_runs boolean) returns text[]
language plpgsql stable as $$
declare
    many constant integer := hookspin.reserve(load) / case when load.busy_slots < load.max_slots - hookspin.reserve(load) then 1 else 8 end;
begin
    return array(
        select workspace_id from hookspin.claims where run_id = load.run_id or (in_all_runs and run_id <> hookspin.consumer())
        group by workspace_id having sum(hookspin.requests_in(is_batch, delivery_ids) * request_slots) >= greatest(many, hookspin.first_share())
    );
end $$;

-- Others must not wait for long while one exchange goes on.
create or replace function hookspin.is_full(load hookspin.load) returns boolean
language sql immutable as $$
    select load.deliveries >= 3 * hookspin.batch_size()
$$;
