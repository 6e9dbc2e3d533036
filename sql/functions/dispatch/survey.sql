-- All that a claim reads, for many lanes in one statement.

-- A lane, and the slots that it may take. `first_id` comes from wakeups that the lane does not know of yet.
create type hookspin.turn as (subscription_id uuid, workspace_id text, slots integer, first_id uuid);

-- What one claim will hold.
create type hookspin.part as (delivery_ids uuid[], event_ids uuid[], slots integer[]);

-- What a lane would send in its turn. `cursor` is the first ready delivery that is left, and `head_ids` are those taken that head an ordering key.
create type hookspin.offer as (
    parts hookspin.part[], requests integer, deliveries integer, slots integer, has_more boolean, cursor uuid, head_ids uuid[], is_obstructed boolean
);

create or replace function hookspin.retries_in_order(workspace text, lane_id uuid) returns setof hookspin.queue
language sql stable as $$
    select * from hookspin.queue where stage = 'waiting' and workspace_id = workspace and subscription_id = lane_id order by due_at
$$;

create or replace function hookspin.next_retry_at(workspace text, lane_id uuid, at timestamptz) returns timestamptz
language plpgsql stable as $$
begin
    return (select due_at from hookspin.retries_in_order(workspace, lane_id) where due_at > at limit 1);
end $$;

-- A row for each turn whose lane still exists, in order. `offer` is null unless the lane's next deliveries are small, new and free to go one by one;
-- pack_requests makes the others. `is_idle` says that a turn that leaves nothing due would leave the lane as it is.
create or replace function hookspin.survey_turns(turns hookspin.turn[], lane_slots integer, is_pull boolean, max_budget_ms integer, at timestamptz)
returns table (
    place bigint, id uuid, workspace_id text, cursor uuid, is_idle boolean, in_flight integer, is_bound boolean, is_slow boolean, is_batch boolean, is_respelled boolean,
    is_stopped boolean, is_deferred boolean, is_throttled boolean, is_probing boolean, opens_at timestamptz, rate_seconds integer,
    retry_at timestamptz, budget_ms integer, allowed integer, max_requests integer, max_slots integer, offer hookspin.offer
)
language sql stable as $$
    select ordinality, turn.subscription_id, lane.workspace_id, cursor, has_nothing and wakes_at is not distinct from retry_at, in_flight, is_bound,
        speed <> 'prompt', is_batch, is_respelled, is_stopped, is_deferred, admitted is distinct from null, probe_at is not null and cursor is not null,
        (admitted).opens_at, (admitted).rate_seconds, retry_at, budget_ms, allowed, max_requests, max_slots,
        case when (is_plain or count = 0) and not is_batch and (retry_at <= at) is not true then (
            array[(ids[1:most], event_ids[1:most], array_fill(1, array[least(count, most)]))::hookspin.part],
            least(count, most), least(count, most), least(count, most), count > most, ids[most + 1], null, false
        )::hookspin.offer end
    from unnest(turns) with ordinality as turn, lateral (
        select lanes.workspace_id, least(cursor, turn.first_id) as cursor, wakes_at, probe_at, speed, is_respelled, agent_id, cycle_limit,
            cursor is null and ready_at is null and not has_more and flight.count = 0 as has_nothing, flight.count as in_flight,
            connection_id is not null as is_bound, lanes.batch_events is not null as is_batch,
            hookspin.stop_reason(subscriptions) is not null as is_stopped, timeout_seconds * 1000 > max_budget_ms is true as is_deferred,
            hookspin.budget_ms(subscriptions, contracts), hookspin.admission(subscriptions, contracts, lanes, at, is_pull) as admitted,
            hookspin.free_requests(subscriptions, contracts, lanes, flight.count, flight.live_count, at) as free,
            (select due_at from hookspin.retries_in_order(lanes.workspace_id, lanes.subscription_id) limit 1) as retry_at
        from hookspin.in_flight(turn.subscription_id) as flight, hookspin.lanes,
            hookspin.subscriptions join hookspin.contracts on contracts.name = subscriptions.contract
        where lanes.subscription_id = turn.subscription_id and subscriptions.id = turn.subscription_id offset 0
    ) as lane, lateral (
        select allowed, max_requests, max_slots, least(max_requests, max_slots) as most
        from (select case when is_stopped then 0 else least(free, (admitted).by_breaker, (admitted).by_rate) end as allowed) as limits, lateral (
            select case when is_deferred then 0 else allowed end as max_requests,
                -- Only a round knows the room for slow endpoints, and what full batches cost.
                coalesce(turn.slots, case when speed = 'slow' then 0 when is_batch then 1 else lane_slots end) as max_slots
        ) as run
        offset 0
    ) as bounds, lateral (
        select count(*)::integer, array_agg(id) as ids, array_agg(event_id) as event_ids,
            bool_and(slots = 1 and ordering_key is null and hookspin.lapse_of(next.agent_id, cycle_started_at, lane.agent_id, cycle_limit, at) is null) as is_plain
        from (
            select * from hookspin.ready_deliveries(lane.workspace_id, turn.subscription_id, cursor)
            where not is_batch and (in_flight = 0 or id not in (select * from hookspin.leased_deliveries(turn.subscription_id))) limit most + 1
        ) as next
    ) as ready
$$;
