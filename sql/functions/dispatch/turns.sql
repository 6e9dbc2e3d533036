-- Which lanes go next. While none waits, woken lanes go at once. Otherwise quiet ones go first, and the rest take
-- turns, by workspace and within it by subscription, in one round for each speed.

-- Of the lanes that this exchange has just made ready, and so holds, those with no old backlog and nothing hanging, best
-- first. One that is not known to be prompt must be healthy. When room is tight, a lane that has not just answered may be
-- about to hang: it gets one slot, and only if it has little to send. A busy workspace gets neither those nor the reserve.
create or replace function hookspin.quiet_turns(load hookspin.load, answered_ids uuid[], woken_ids uuid[], room integer) returns hookspin.turn[]
language plpgsql as $$
declare
    is_nearly_full constant boolean := load.busy_slots > load.max_slots - 2 * hookspin.reserve(load);
    is_tight constant boolean := is_nearly_full or room > hookspin.slow_room(load);
    only_prompt constant boolean := load.busy_slots >= load.max_slots - hookspin.reserve(load) / 2;
    lately constant timestamptz := hookspin.clock() - hookspin.slow_answer();
    recent_id constant uuid := hookspin.first_id_at(lately);
    few constant integer := 16;
begin
    return array(
        select (subscription_id, workspace_id, case when is_on_trial or batch_events is not null then 1 else least(few, room) end, null)::hookspin.turn
        from (
            select subscription_id, workspace_id, speed, cursor, batch_events,
                is_tight and (speed = 'prompt' and answered_at > lately) is not true as is_doubtful
            from hookspin.lanes
            where subscription_id = any (answered_ids || woken_ids) and ready_at is not null and (not has_more or cursor >= recent_id)
                and (speed = 'prompt' or (failures = 0 and not only_prompt))
            order by row_number() over (partition by workspace_id), is_doubtful, cursor < recent_id, failures, share, cursor desc offset 0
        ) as lane,
        -- Only an answer earns more than one slot of the reserve.
        lateral (select is_doubtful or (is_nearly_full and array_position(answered_ids, subscription_id) is null) as is_on_trial) as trial
        where (not (is_doubtful or is_nearly_full) or workspace_id <> all ((select hookspin.busy_workspaces(load, in_all_runs => false))::text[])) and (
            select true from hookspin.claims
            where subscription_id = lane.subscription_id and run_id is not null and (leased_at < lately or is_on_trial or speed <> 'prompt') limit 1
        ) is null and (
            -- A full batch is as much work as a backlog.
            (not is_doubtful and batch_events is null)
            or (select true from hookspin.ready_deliveries(workspace_id, subscription_id, cursor) offset few - 1 limit 1) is null
        )
        limit hookspin.few_lanes()
    );
end $$;

-- Locks the lanes whose turns come after a workspace's, until they would fill `room`. Each workspace
-- gets up to `turn_slots`; for first tries a few, or none if it is busy, and one for each lane with nothing in flight. Four events in a batch
-- count as a slot here, since they cost about what one request does. `after_workspace` comes back empty when the round has ended.
create or replace function hookspin.next_turns(
    load hookspin.load, round hookspin.speed, room integer, turn_slots integer, are_first_tries boolean,
    inout after_workspace text, out turns hookspin.turn[]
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
            and (not are_first_tries or (select live_count = 0 from hookspin.in_flight(lanes.subscription_id)))
        order by ready_at for no key update skip locked;
    skipped text[];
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
        if are_first_tries then
            skipped := coalesce(skipped, hookspin.busy_workspaces(load, in_all_runs => true));
            continue when after_workspace = any (skipped);
        end if;
        left_in_turn := least(turn_slots, room, case when are_first_tries then hookspin.first_share() end);
        for lane in ready loop
            request_cost := (least(lane.request_size, lane.deliveries) + 3) / 4;
            requests := least((lane.deliveries - 1) / lane.request_size + 1, case when are_first_tries then 1 end, (left_in_turn - 1) / request_cost + 1);
            turns := turns || (lane.subscription_id, after_workspace, requests, null)::hookspin.turn;
            room := room - requests * request_cost;
            left_in_turn := left_in_turn - requests * request_cost;
            exit when left_in_turn <= 0;
        end loop;
    end loop;
end $$;

-- Goes on with one speed's round from a workspace, and says where it stopped.
create or replace function hookspin.go_round(inout load hookspin.load, speed hookspin.speed, inout after_workspace text)
language plpgsql as $$
declare
    is_stuck constant boolean := speed <> 'slow' and hookspin.room_for(load, speed) <= 0;
    room integer;
    next record;
begin
    -- A lane may have less than its turn allows, so filling the room can take several passes.
    for pass in 1..6 loop
        room := case when is_stuck then hookspin.spare_room(load, speed) else hookspin.room_for(load, speed) end;
        -- Turns lengthen while room is left, so that a workspace on its own gets large claims.
        next := hookspin.next_turns(load, speed, room, case pass when 1 then greatest(64, room / 4) else 256 end,
            is_stuck or (speed = 'untried' and hookspin.slow_room(load) <= 0), after_workspace);
        if next.turns = '{}' and next.after_workspace = after_workspace then
            return;
        end if;
        after_workspace := next.after_workspace;
        continue when next.turns = '{}';
        load := hookspin.claim_turns(load, next.turns, room, is_backlog => true);
        if load.turns_taken < cardinality(next.turns) then
            after_workspace := next.turns[load.turns_taken].workspace_id;
        end if;
        exit when hookspin.is_full(load) or load.row_budget <= hookspin.claim_reserve();
        -- The last few slots ahead are not worth another pass.
        if speed = 'prompt' and hookspin.room_for(load, speed) < load.ahead_slots / 4 then
            return;
        end if;
    end loop;
    load.more := true;
end $$;

-- Fills a run's free slots. `answered_ids` are the lanes that results have just made ready, and `has_backlog` says that lanes wait for room.
create or replace function hookspin.take_turns(inout run hookspin.runs, inout load hookspin.load, answered_ids uuid[], at timestamptz, out has_backlog boolean)
language plpgsql as $$
declare
    slow_room constant integer := hookspin.room_for(load, 'slow');
    first_room constant integer := hookspin.room_for(load, 'untried');
    is_clear constant boolean := slow_room > 0 and not hookspin.has_ready_lanes();
    -- While lanes wait, a flood adds fewer to them than the rounds can serve, so that they do not pile up.
    from_flood constant integer := least(greatest(case when is_clear then first_room else first_room / 2 end, hookspin.few_lanes()), load.row_budget / 2);
    woken record;
    woken_ids uuid[];
    turns hookspin.turn[];
    quiet_room integer;
    quiet hookspin.turn[] := array[]::hookspin.turn[];
    speeds constant hookspin.speed[] := '{untried, slow, prompt}'::hookspin.speed[];
    round record;
begin
    woken := hookspin.take_wakeups(load.row_budget / 2, from_flood, run.next_xid, run.open_xids);
    turns := woken.turns;
    run.next_xid := woken.next_xid;
    run.open_xids := woken.open_xids;
    load.row_budget := load.row_budget - woken.taken;
    load.more := woken.has_more;
    if is_clear and turns <> '{}' then
        load := hookspin.claim_turns(load, turns, first_room, is_backlog => woken.has_more,
            lane_slots => least(slow_room, greatest(first_room / cardinality(turns), hookspin.first_share())));
        turns := turns[load.turns_taken + 1:];
    end if;
    if turns <> '{}' then
        update hookspin.lanes set cursor = least(cursor, turn.first_id), ready_at = coalesce(ready_at, at)
        from unnest(turns) as turn where lanes.subscription_id between turn.subscription_id and turn.subscription_id;
        woken_ids := woken.quiet_ids;
    end if;

    if answered_ids || woken_ids <> '{}' then
        quiet_room := (load.max_slots - load.busy_slots + 3) / 4;
        quiet := hookspin.quiet_turns(load, answered_ids, woken_ids, quiet_room);
        if quiet <> '{}' then
            turns := quiet[1:greatest(quiet_room / hookspin.first_share(), 1)];
            load := hookspin.claim_turns(load, turns, quiet_room, is_backlog => turns <> quiet);
            quiet := quiet[load.turns_taken + 1:];
        end if;
    end if;

    has_backlog := hookspin.has_ready_lanes();
    if has_backlog then
        for number in 1..cardinality(speeds) loop
            round := hookspin.go_round(load, speeds[number], run.turn_cursors[number]);
            load := round.load;
            run.turn_cursors[number] := round.after_workspace;
        end loop;
    end if;
    if quiet <> '{}' then
        -- Quiet lanes that found no room are woken again, so that the next exchange puts them first. Untried ones have their own round.
        perform hookspin.wake_lane(lanes.subscription_id, cursor) from hookspin.lanes
        where subscription_id = any (array(select subscription_id from unnest(quiet))) and ready_at is not null and cursor is not null and speed = 'prompt';
    end if;
    has_backlog := woken.has_more or (has_backlog and hookspin.has_ready_lanes());
end $$;
