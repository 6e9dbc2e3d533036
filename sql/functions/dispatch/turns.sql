-- Which lanes go next. Quiet ones go first. The rest take turns, by workspace and within it by
-- subscription, in one round for each speed.

-- A lane, and the slots that it may take.
create type hookspin.turn as (subscription_id uuid, workspace_id text, slots integer);

-- Of the lanes that this exchange has just made ready, and so holds, those with no old backlog and
-- nothing hanging. One that is not known to be prompt must be healthy. When room is tight, a lane that
-- has not just answered may be about to hang: it gets one slot, and only if it has little to send.
create or replace function hookspin.quiet_turns(lane_ids uuid[], room integer, is_tight boolean, only_prompt boolean)
returns hookspin.turn[]
language plpgsql as $$
declare
    lately constant timestamptz := hookspin.clock() - hookspin.slow_answer();
    recent_id constant uuid := hookspin.first_id_at(lately);
    few constant integer := 16;
begin
    return array(
        select (subscription_id, workspace_id, case when is_doubtful then 1 else least(few, room) end)::hookspin.turn
        from (
            select subscription_id, workspace_id, speed, cursor, is_tight and (speed = 'prompt' and answered_at > lately) is not true as is_doubtful
            from hookspin.lanes
            where subscription_id = any (lane_ids) and (not has_more or cursor >= recent_id)
                and (speed = 'prompt' or (failures = 0 and not only_prompt))
            order by row_number() over (partition by workspace_id), is_doubtful, failures, share, cursor desc offset 0
        ) as lane
        where (
            select true from hookspin.claims
            where subscription_id = lane.subscription_id and run_id is not null and (leased_at < lately or is_doubtful or speed <> 'prompt') limit 1
        ) is null and (not is_doubtful or (select count(*) from hookspin.ready_deliveries(workspace_id, subscription_id, cursor, '{}', few)) < few)
        limit greatest(room / hookspin.first_share(), 1)
    );
end $$;

-- Locks the lanes whose turns come after a workspace's, until they would fill `room`. Each workspace
-- gets up to `turn_slots`, and each lane up to `lane_slots`.
-- `after_workspace` comes back empty when the round has ended.
create or replace function hookspin.next_turns(
    round hookspin.speed, room integer, turn_slots integer, lane_slots integer, inout after_workspace text, out turns hookspin.turn[]
)
language plpgsql as $$
declare
    -- Unlike a plain loop, a cursor locks no lane before it is asked for.
    ready cursor for
        select subscription_id, case when has_more then share else (
            select greatest(count(*), 1) from hookspin.ready_deliveries(workspace_id, subscription_id, cursor, '{}', share)
        ) end as wanted
        from hookspin.lanes where ready_at is not null and speed = round and workspace_id = after_workspace
        order by ready_at for no key update skip locked;
    left_in_turn integer;
    slots integer;
begin
    turns := array[]::hookspin.turn[];
    while room > 0 loop
        after_workspace := coalesce((
            select workspace_id from hookspin.lanes
            where ready_at is not null and speed = round and workspace_id > after_workspace order by workspace_id limit 1
        ), '');
        exit when after_workspace = '';
        left_in_turn := least(turn_slots, room);
        for lane in ready loop
            slots := least(lane.wanted, lane_slots, left_in_turn);
            turns := turns || (lane.subscription_id, after_workspace, slots)::hookspin.turn;
            room := room - slots;
            left_in_turn := left_in_turn - slots;
            exit when left_in_turn = 0;
        end loop;
    end loop;
end $$;

-- Fills a run's free slots. `more` says that it stopped early, and `has_backlog` that lanes wait for room.
create or replace function hookspin.take_turns(
    run_id uuid, lane_ids uuid[], max_slots integer, busy_slots integer, slow_slots integer, row_budget integer,
    inout cursors text[], out claims hookspin.claim[], out more boolean, out has_backlog boolean
)
language plpgsql as $$
declare
    rounds constant hookspin.speed[] := enum_range(null::hookspin.speed);
    -- Rounds leave this much for quiet lanes, and half of it is for those known to be prompt.
    reserve constant integer := max_slots / 8;
    -- However many endpoints hang, they get half of the slots, and another quarter for one first try each.
    half constant integer := (max_slots + 1) / 2;
    is_trying constant boolean := slow_slots >= half;
    max_passes constant integer := 6;
    room integer := (max_slots - busy_slots + 3) / 4;
    turns hookspin.turn[];
    round integer := 0;
    passes integer := 0;
    next record;
    taken record;
begin
    claims := array[]::hookspin.claim[];
    more := false;
    turns := hookspin.quiet_turns(
        lane_ids, room, is_tight => is_trying or busy_slots > max_slots - 2 * reserve, only_prompt => busy_slots >= max_slots - reserve / 2);
    loop
        if turns <> '{}' then
            taken := hookspin.claim_turns(run_id, turns, room, row_budget);
            claims := claims || taken.claims;
            busy_slots := busy_slots + taken.slots;
            slow_slots := slow_slots + taken.slow_slots;
            row_budget := taken.row_budget;
            -- With the budget spent, more passes would only meet more lanes that are being cancelled.
            if passes > 0 and taken.slots = 0 and row_budget <= hookspin.claim_reserve() then
                passes := max_passes;
            end if;
            if round > 0 and taken.cut_after is not null then
                cursors[round] := taken.cut_after;
            end if;
        end if;
        -- A lane may have less than its turn allows, so a round can take several passes.
        if passes = 0 or passes = max_passes then
            more := more or passes = max_passes;
            exit when round = 3 or (round = 0 and not hookspin.has_ready_lanes());
            round := round + 1;
            passes := 0;
        end if;
        room := least(max_slots - reserve - busy_slots, case
            when rounds[round] = 'untried' and is_trying then half + max_slots / 4 - slow_slots
            when rounds[round] <> 'prompt' then half - slow_slots
        end);
        -- Turns lengthen while room is left, so that a workspace on its own gets large claims.
        next := hookspin.next_turns(rounds[round], room, case passes when 0 then 64 else 256 end,
            case when rounds[round] = 'untried' and is_trying then 1 end, cursors[round]);
        turns := next.turns;
        passes := case when turns <> '{}' or next.after_workspace <> cursors[round] then passes + 1 else 0 end;
        cursors[round] := next.after_workspace;
    end loop;
    more := more or row_budget <= hookspin.claim_reserve();
    has_backlog := round > 0 and hookspin.has_ready_lanes();
end $$;
