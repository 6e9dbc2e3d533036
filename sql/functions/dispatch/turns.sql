-- Which lanes go next. Quiet ones go first. The rest take turns, by workspace and within it by
-- subscription, in two rounds: one for endpoints that answer promptly, and one for the others.

-- A lane, and the slots that it may take.
create type hookspin.turn as (subscription_id uuid, workspace_id text, slots integer);

-- Of the lanes that have just been woken or answered, those with no old backlog. A slow one must be
-- healthy and have nothing in flight, or endpoints that hang would use up the room kept for these.
create or replace function hookspin.quiet_turns(lane_ids uuid[], room integer, at timestamptz) returns hookspin.turn[]
language plpgsql as $$
declare
    turn_slots constant integer := 16;
    recent constant uuid := hookspin.first_id_at(at - interval '1 second');
begin
    return array(
        select (subscription_id, workspace_id, least(turn_slots, room))::hookspin.turn from hookspin.lanes
        where subscription_id = any (lane_ids) and (ready_at is not null) is true and (not has_more or cursor >= recent)
            and (not is_slow or (failures = 0 and (select count from hookspin.in_flight(subscription_id)) = 0))
        order by row_number() over (partition by workspace_id), failures, share, cursor desc
        limit greatest(room / hookspin.first_share(), 1)
    );
end $$;

-- The next turns after a workspace, for about `room` slots. Each workspace gets up to `turn_slots`.
create or replace function hookspin.next_turns(are_slow boolean, after_workspace text, room integer, turn_slots integer)
returns hookspin.turn[]
language plpgsql as $$
declare
    turns hookspin.turn[] := array[]::hookspin.turn[];
    lane record;
    slots integer;
    left_in_turn integer;
begin
    while room > 0 loop
        left_in_turn := least(turn_slots, room);
        for lane in
            select subscription_id, workspace_id, case when has_more then share else hookspin.first_share() end as wanted
            from hookspin.lanes
            where ready_at is not null and is_slow = are_slow and workspace_id = (
                select min(workspace_id) from hookspin.lanes
                where ready_at is not null and is_slow = are_slow and workspace_id > after_workspace
            )
            order by ready_at
        loop
            slots := least(lane.wanted, left_in_turn);
            turns := turns || (lane.subscription_id, lane.workspace_id, slots)::hookspin.turn;
            after_workspace := lane.workspace_id;
            room := room - slots;
            left_in_turn := left_in_turn - slots;
            exit when left_in_turn = 0;
        end loop;
        exit when not found;
    end loop;
    return turns;
end $$;

-- Goes on with one round until `room` slots are taken. `more` says that it stopped before that, with lanes left.
create or replace function hookspin.take_turns(
    run_id uuid, are_slow boolean, room integer,
    inout after_workspace text, inout row_budget integer, out claims hookspin.claim[], out more boolean
)
language plpgsql as $$
declare
    turns hookspin.turn[];
    result record;
begin
    claims := '{}';
    more := false;
    -- A lane may have less than its turn allows, so it takes several passes to fill the room.
    for pass in 1..8 loop
        -- Turns lengthen while room is left, so that a workspace on its own gets large claims.
        turns := hookspin.next_turns(are_slow, after_workspace, room, least(64 * pass, 256));
        if turns = '{}' then
            more := false;
            exit when room <= 0 or after_workspace = '';
            after_workspace := '';
            more := claims <> '{}';
            continue;
        end if;
        result := hookspin.claim_turns(run_id, turns, room, row_budget);
        more := result.last_workspace is not null;
        after_workspace := coalesce(result.last_workspace, (turns[cardinality(turns)]).workspace_id);
        claims := claims || result.claims;
        room := room - hookspin.slots_of(result.claims);
        row_budget := result.row_budget;
    end loop;
    more := more and room > 0;
end $$;
