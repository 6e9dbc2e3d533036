-- Which lanes go next. Quiet ones go first. The rest take turns, by workspace and within it by
-- subscription, in two rounds: one for endpoints that answer promptly, and one for the others.

-- A lane, and the slots that it may take.
create type hookspin.turn as (subscription_id uuid, workspace_id text, slots integer);

-- Of the lanes that this exchange has just made ready, and so holds, those with no old backlog. A slow
-- one must be healthy and have nothing in flight, or endpoints that hang would use up the reserve.
create or replace function hookspin.quiet_turns(lane_ids uuid[], room integer, at timestamptz) returns hookspin.turn[]
language plpgsql as $$
declare
    recent constant uuid := hookspin.first_id_at(at - interval '1 second');
begin
    return array(
        select (subscription_id, workspace_id, least(16, room))::hookspin.turn from (
            select subscription_id, workspace_id, is_slow from hookspin.lanes
            where subscription_id = any (lane_ids) and (not has_more or cursor >= recent) and (not is_slow or failures = 0)
            order by row_number() over (partition by workspace_id), failures, share, cursor desc offset 0
        ) as lane
        where not is_slow or (select count from hookspin.in_flight(subscription_id)) = 0
        limit greatest(room / hookspin.first_share(), 1)
    );
end $$;

-- Locks the lanes whose turns come after a workspace's, until they would fill `room`. Each workspace
-- gets up to `turn_slots`. `after_workspace` comes back empty when the round has ended.
create or replace function hookspin.next_turns(
    are_slow boolean, room integer, turn_slots integer, inout after_workspace text, out turns hookspin.turn[]
)
language plpgsql as $$
declare
    -- Unlike a plain loop, a cursor locks no lane before it is asked for.
    ready cursor for
        select subscription_id, case when has_more then share else (
            select greatest(count(*), 1) from hookspin.ready_deliveries(workspace_id, subscription_id, cursor, '{}', share)
        ) end as wanted
        from hookspin.lanes where ready_at is not null and is_slow = are_slow and workspace_id = after_workspace
        order by ready_at for no key update skip locked;
    left_in_turn integer;
    slots integer;
begin
    turns := array[]::hookspin.turn[];
    while room > 0 loop
        after_workspace := coalesce((
            select workspace_id from hookspin.lanes
            where ready_at is not null and is_slow = are_slow and workspace_id > after_workspace order by workspace_id limit 1
        ), '');
        exit when after_workspace = '';
        left_in_turn := least(turn_slots, room);
        for lane in ready loop
            slots := least(lane.wanted, left_in_turn);
            turns := turns || (lane.subscription_id, after_workspace, slots)::hookspin.turn;
            room := room - slots;
            left_in_turn := left_in_turn - slots;
            exit when left_in_turn = 0;
        end loop;
    end loop;
end $$;

-- Goes on with one round until `room` slots are taken. `more` says that it stopped before that, with lanes left.
create or replace function hookspin.take_turns(
    run_id uuid, are_slow boolean, room integer,
    inout after_workspace text, inout row_budget integer, out claims hookspin.claim[], out slots integer, out more boolean
)
language plpgsql as $$
declare
    next record;
    taken record;
begin
    claims := array[]::hookspin.claim[];
    slots := 0;
    for pass in 1..6 loop
        more := slots < room;
        exit when not more;
        -- Turns lengthen while room is left, so that a workspace on its own gets large claims.
        next := hookspin.next_turns(are_slow, room - slots, case pass when 1 then 64 else 256 end, after_workspace);
        more := next.turns <> '{}' or after_workspace <> '';
        after_workspace := next.after_workspace;
        exit when not more;
        continue when next.turns = '{}';
        taken := hookspin.claim_turns(run_id, next.turns, room - slots, row_budget);
        claims := claims || taken.claims;
        slots := slots + taken.slots;
        row_budget := taken.row_budget;
    end loop;
end $$;
