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
        select (subscription_id, workspace_id, case when is_doubtful or batch_events is not null then 1 else least(few, room) end)::hookspin.turn
        from (
            select subscription_id, workspace_id, speed, cursor, batch_events,
                is_tight and (speed = 'prompt' and answered_at > lately) is not true as is_doubtful
            from hookspin.lanes
            where subscription_id = any (lane_ids) and (not has_more or cursor >= recent_id)
                and (speed = 'prompt' or (failures = 0 and not only_prompt))
            order by row_number() over (partition by workspace_id), is_doubtful, failures, share, cursor desc offset 0
        ) as lane
        where (
            select true from hookspin.claims
            where subscription_id = lane.subscription_id and run_id is not null and (leased_at < lately or is_doubtful or speed <> 'prompt') limit 1
        ) is null and (
            -- A full batch is as much work as a backlog.
            (not is_doubtful and batch_events is null)
            or (select true from hookspin.ready_deliveries(workspace_id, subscription_id, cursor) offset few - 1 limit 1) is null
        )
        limit greatest(room / hookspin.first_share(), 1)
    );
end $$;

-- Locks the lanes whose turns come after a workspace's, until they would fill `room`. Each workspace
-- gets up to `turn_slots`, and each lane up to `lane_slots`. Four events in a batch count as a slot here, since
-- they cost about what one request does. `after_workspace` comes back empty when the round has ended.
create or replace function hookspin.next_turns(
    round hookspin.speed, room integer, turn_slots integer, lane_slots integer, inout after_workspace text, out turns hookspin.turn[]
)
language plpgsql as $$
declare
    -- Unlike a plain loop, a cursor locks no lane before it is asked for.
    ready cursor for
        select subscription_id, coalesce(batch_events, 1) as request_size, case when has_more then share * coalesce(batch_events, 1) else (
            select greatest(count(*), 1)::integer
            from (select from hookspin.ready_deliveries(workspace_id, subscription_id, cursor) limit share * coalesce(batch_events, 1)) as next
        ) end as deliveries
        from hookspin.lanes where ready_at is not null and speed = round and workspace_id = after_workspace
        order by ready_at for no key update skip locked;
    left_in_turn integer;
    request_cost integer;
    requests integer;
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
            request_cost := (least(lane.request_size, lane.deliveries) + 3) / 4;
            requests := least((lane.deliveries - 1) / lane.request_size + 1, lane_slots, (left_in_turn - 1) / request_cost + 1);
            turns := turns || (lane.subscription_id, after_workspace, requests)::hookspin.turn;
            room := room - requests * request_cost;
            left_in_turn := left_in_turn - requests * request_cost;
            exit when left_in_turn <= 0;
        end loop;
    end loop;
end $$;

-- Fills a run's free slots, and `ahead_slots` more for prompt endpoints. `more` says that it stopped
-- early, and `has_backlog` that lanes wait for room.
create or replace function hookspin.take_turns(
    run_id uuid, lane_ids uuid[], max_slots integer, ahead_slots integer, max_budget_ms integer,
    inout load hookspin.load, inout cursors text[], out more boolean, out has_backlog boolean
)
language plpgsql as $$
declare
    -- Rounds leave this much for quiet lanes, and half of it is for those known to be prompt.
    reserve constant integer := max_slots / 8;
    -- However many endpoints hang, they get half of the slots, and another quarter for one first try each.
    half constant integer := (max_slots + 1) / 2;
    is_trying constant boolean := load.slow_slots >= half;
    max_passes constant integer := 6;
    room integer := (max_slots - load.busy_slots + 3) / 4;
    turns hookspin.turn[];
    speed hookspin.speed;
    round integer := 0;
    next record;
begin
    more := false;
    if lane_ids <> '{}' then
        turns := hookspin.quiet_turns(lane_ids, room,
            is_tight => is_trying or load.busy_slots > max_slots - 2 * reserve, only_prompt => load.busy_slots >= max_slots - reserve / 2);
        if turns <> '{}' then
            load := hookspin.claim_turns(load, run_id, turns, room, max_budget_ms, is_backlog => false);
        end if;
    end if;
    has_backlog := hookspin.has_ready_lanes();
    if not has_backlog then
        return;
    end if;

    foreach speed in array enum_range(null::hookspin.speed) loop
        round := round + 1;
        -- A lane may have less than its turn allows, so a round can take several passes.
        for pass in 1..max_passes loop
            room := least(max_slots - reserve - load.busy_slots + case speed when 'prompt' then ahead_slots else 0 end, case
                when speed = 'untried' and is_trying then half + max_slots / 4 - load.slow_slots
                when speed <> 'prompt' then half - load.slow_slots
            end);
            -- Turns lengthen while room is left, so that a workspace on its own gets large claims.
            next := hookspin.next_turns(speed, room, case pass when 1 then 64 else 256 end,
                case when speed = 'untried' and is_trying then 1 end, cursors[round]);
            exit when next.turns = '{}' and next.after_workspace = cursors[round];
            cursors[round] := next.after_workspace;
            continue when next.turns = '{}';
            load := hookspin.claim_turns(load, run_id, next.turns, room, max_budget_ms, is_backlog => true);
            cursors[round] := coalesce(load.cut_after, next.after_workspace);
            -- Every round gets a pass, but others must not wait for long while one exchange goes on.
            if pass = max_passes or load.deliveries >= 3 * hookspin.batch_size() or load.row_budget <= hookspin.claim_reserve() then
                more := true;
                exit;
            end if;
        end loop;
    end loop;
    has_backlog := hookspin.has_ready_lanes();
end $$;
