-- Starting attempts. A claim is one subscription's deliveries under one lease.

create type hookspin.claim as (
    subscription_id uuid, workspace_id text, lease uuid, delivery_ids uuid[], event_ids uuid[], slots integer[],
    is_slow boolean, has_keys boolean, rate_seconds integer
);

-- Why a delivery must end without another attempt, if it must.
create or replace function hookspin.lapse_of(
    cycle_started_at timestamptz, agent_id uuid, cycle_limit interval, current_agent_id uuid, at timestamptz
) returns hookspin.ending
language sql stable as $$
    select case
        when agent_id <> current_agent_id then 'authority_revoked'::hookspin.ending
        when cycle_started_at + cycle_limit < at then 'expired'
    end
$$;

create or replace function hookspin.ready_deliveries(workspace text, lane_id uuid, from_id uuid, in_flight uuid[], how_many integer)
returns setof hookspin.queue
language sql stable as $$
    -- The range asks for an order that the primary key cannot give, so the planner never walks the workspace.
    select * from hookspin.queue
    where stage = 'ready' and workspace_id = workspace and subscription_id between lane_id and lane_id and id >= from_id and id <> all (in_flight)
    order by subscription_id, id limit how_many
$$;

-- A lane's next deliveries that are not in flight: due retries, then the oldest of the rest.
-- A probe spends the attempt of one that has many left, since the others may be what is refused.
create or replace function hookspin.due_deliveries(lane hookspin.lanes, in_flight uuid[], how_many integer, at timestamptz)
returns setof hookspin.queue
language sql stable as $$
    select * from (
        select * from hookspin.queue
        where stage = 'waiting' and workspace_id = lane.workspace_id and subscription_id = lane.subscription_id and due_at <= at
            and id <> all (in_flight)
        order by due_at limit greatest(how_many, 50)
    ) as retry
    where cycle_attempts = 1 or lane.probe_at is null or lane.cursor is null
    union all
    select * from hookspin.ready_deliveries(lane.workspace_id, lane.subscription_id, lane.cursor, in_flight, how_many)
    limit how_many
$$;

-- Gives each lane its turn, and notes when it next has work. An earlier statement has locked them, so
-- this sees all that was done under their locks. When large bodies fill the room before every turn is
-- taken, `cut_after` is the last workspace that had one.
create or replace function hookspin.claim_turns(
    run_id uuid, turns hookspin.turn[], room integer,
    inout row_budget integer, out claims hookspin.claim[], out slots integer, out slow_slots integer, out cut_after text
)
language plpgsql as $$
#variable_conflict use_column
declare
    at constant timestamptz := hookspin.clock();
    lease constant uuid := gen_random_uuid();
    obstructed uuid[];
    lane_id uuid;
begin
    with offers as (
        select turn.subscription_id, turn.workspace_id, facts.*, allowed.*, due.*,
            sum(due.slots_taken) over so_far as slots_so_far, count(*) over so_far as number
        from unnest(turns) as turn, hookspin.lane_facts(turn.subscription_id) as facts,
            hookspin.in_flight(turn.subscription_id) as flight,
            hookspin.allowance(facts.subscription, facts.contract, facts.lane, flight.count, flight.live_count, at) as allowed,
            lateral (
                select array_agg(id) filter (where goes) as delivery_ids, array_agg(event_id) filter (where goes) as event_ids,
                    array_agg(slots::integer) filter (where goes) as slots, coalesce(sum(slots) filter (where goes), 0) as slots_taken,
                    count(*) filter (where goes) as attempts_taken, bool_or(ordering_key is not null) as has_keys,
                    bool_or(is_obstacle) is true or allowed.is_stopped as is_obstructed, bool_or(not goes) is true as has_more,
                    -- The scan may have ended among the retries, before it read from the cursor.
                    coalesce((array_agg(id) filter (where stage = 'ready' and not goes))[1],
                        case when bool_or(not goes) then (facts.lane).cursor end) as cursor
                from (
                    select *, not is_obstacle and count(*) over so_far <= allowed.attempts
                        and sum(slots) over so_far - slots < turn.slots as goes
                    from (
                        select id, event_id, stage, slots, ordering_key,
                            hookspin.lapse_of(cycle_started_at, agent_id, (facts.contract).cycle_limit, (facts.subscription).agent_id, at)
                                is not null or hookspin.is_follower(subscription_id, ordering_key, id) as is_obstacle
                        from hookspin.due_deliveries(facts.lane, flight.delivery_ids, least(allowed.attempts, turn.slots) + 1, at)
                        offset 0
                    ) as next
                    window so_far as (rows unbounded preceding)
                ) as judged
            ) as due
        window so_far as (rows unbounded preceding)
    ), visits as (
        -- A body may be larger than the room, and must still go some time.
        select *, has_more or is_stopped or ((lane).probe_at is not null and (lane).cursor is not null) as is_unfinished
        from offers where slots_so_far <= room or number = 1
    ), scheduled as (
        update hookspin.lanes set
            cursor = visit.cursor, has_more = is_unfinished,
            speed = case when attempts_taken > 0 and speed = 'untried' then 'slow' else speed end,
            -- A lane whose attempts are all under way waits for their results. One that may have used up
            -- its rate comes back for its timer.
            ready_at = case when is_obstructed or (is_unfinished and (attempts_taken < attempts or attempts_taken * rate_seconds > 0)) then at end,
            wakes_at = case when is_unfinished and opens_at is not null then nullif(opens_at, 'infinity') else (
                select due_at from hookspin.queue
                where stage = 'waiting' and workspace_id = visit.workspace_id and subscription_id = visit.subscription_id and due_at > at
                order by due_at limit 1
            ) end,
            -- A probe's result sets the next one's time. This covers a probe that is lost.
            probe_at = case when attempts_taken > 0 and probe_at is not null then at + hookspin.lease_duration() else probe_at end
        from visits as visit
        where lanes.subscription_id between visit.subscription_id and visit.subscription_id
    )
    select coalesce(array_agg((
            subscription_id, workspace_id, lease, delivery_ids, event_ids, slots, (lane).speed <> 'prompt', has_keys, rate_seconds
        )::hookspin.claim) filter (where attempts_taken > 0), '{}'),
        array_agg(subscription_id) filter (where is_obstructed),
        coalesce(sum(slots_taken), 0), coalesce(sum(slots_taken) filter (where (lane).speed <> 'prompt'), 0),
        case when count(*) < cardinality(turns) then (array_agg(workspace_id))[count(*)] end
    into claims, obstructed, slots, slow_slots, cut_after from visits;

    perform hookspin.open_claims(run_id, claims, at) where claims <> '{}';
    foreach lane_id in array coalesce(obstructed, '{}') loop
        exit when row_budget <= 0;
        row_budget := row_budget - hookspin.clear_obstacles(lane_id, row_budget, at);
    end loop;
end $$;

-- Stores claims, whose lanes the caller holds.
create or replace function hookspin.open_claims(run_id uuid, claims hookspin.claim[], at timestamptz) returns void
language plpgsql as $$
declare
    claim hookspin.claim;
begin
    insert into hookspin.claims (subscription_id, lease, leased_at, run_id, workspace_id, delivery_ids)
    select subscription_id, lease, at, run_id, workspace_id, delivery_ids from unnest(claims);
    foreach claim in array claims loop
        if claim.rate_seconds is not null then
            perform hookspin.log_claim(claim.subscription_id, cardinality(claim.delivery_ids), claim.rate_seconds, at);
        end if;
        if claim.has_keys then
            perform hookspin.take_keys(claim.workspace_id, claim.delivery_ids);
        end if;
    end loop;
end $$;
