-- Starting attempts. A claim is one subscription's deliveries under one lease. Each goes as a request
-- of its own, unless the claim is a batch.

-- `slots` has an entry for each request. `is_urgent` says that other work waits for the results.
create type hookspin.claim as (
    subscription_id uuid, workspace_id text, lease uuid, delivery_ids uuid[], event_ids uuid[], slots integer[],
    is_batch boolean, is_slow boolean, is_urgent boolean, is_respelled boolean, rate_seconds integer
);

-- A run's slots and an exchange's budget, as claims use them up. `cut_after` is the last workspace
-- that had a turn before large bodies filled the room, and `has_deferred` says that a lane needs a younger run.
create type hookspin.load as (
    claims hookspin.claim[], busy_slots integer, slow_slots integer, deliveries integer, row_budget integer,
    cut_after text, has_deferred boolean
);

-- Gives each lane its turn, and notes when it next has work. An earlier statement has locked them, so
-- this sees all that was done under their locks. `max_budget_ms` is the longest attempt that the run has time for.
create or replace function hookspin.claim_turns(
    inout load hookspin.load, run_id uuid, turns hookspin.turn[], room integer, max_budget_ms integer, is_backlog boolean
)
language plpgsql as $$
#variable_conflict use_column
declare
    at constant timestamptz := hookspin.clock();
    taken record;
    lane_id uuid;
begin
    with offers as (
        select turn.subscription_id, turn.workspace_id, lane, (subscription).batch_events as max_events, allowed.*, is_deferred, offer.*,
            sum(offer.slots_taken) over so_far as slots_so_far, count(*) over so_far as number
        from unnest(turns) as turn, hookspin.lane_facts(turn.subscription_id),
            lateral (select (subscription).timeout_seconds * 1000 > max_budget_ms is true as is_deferred) as run,
            hookspin.in_flight(turn.subscription_id) as flight,
            hookspin.allowance(subscription, contract, lane, flight.count, flight.live_count, at, run_id = hookspin.consumer()) as allowed,
            hookspin.next_candidates(lane, subscription, contract, flight.count > 0,
                case when is_deferred then 0 else least(allowed.requests, turn.slots) end * coalesce((lane).batch_events, 1) + 1, at),
            hookspin.pack_requests(lane, coalesce((subscription).wait_seconds, (contract).wait_seconds),
                case when is_deferred then 0 else allowed.requests end, turn.slots, at, candidates) as offer
        window so_far as (rows unbounded preceding)
    ), visits as (
        -- A body may be larger than the room, and must still go some time.
        select *, has_more or is_stopped or ((lane).probe_at is not null and (lane).cursor is not null) as is_unfinished,
            case when requests_taken > 0 and (lane).pace is not null then
                at + interval '1 second' / hookspin.current_pace(lane, at)
            end as paced_until
        from offers where slots_so_far <= room or number = 1
    ), scheduled as (
        update hookspin.lanes set
            cursor = visit.cursor, has_more = is_unfinished,
            -- While batches come out small, looking for enough to fill large ones is wasted work.
            batch_events = case
                when requests_taken = 0 or max_events is null then batch_events
                when visit.has_more then least(max_events, 8 * deliveries_taken / requests_taken) else max_events
            end,
            speed = case when requests_taken > 0 and speed = 'untried' then 'slow' else speed end,
            -- A lane whose requests are all under way waits for their results. One that may have used up
            -- its rate comes back for its timer.
            ready_at = case
                when is_obstructed or is_stopped then at
                when is_unfinished and not is_deferred and (requests_taken < requests or requests_taken * rate_seconds > 0) then at
            end,
            wakes_at = case
                when is_unfinished and opens_at is not null then nullif(opens_at, 'infinity')
                when is_unfinished and is_deferred then at + interval '250 milliseconds'
                when is_unfinished and paced_until is not null then paced_until
                else (
                    select due_at from hookspin.queue
                    where stage = 'waiting' and workspace_id = visit.workspace_id and subscription_id = visit.subscription_id and due_at > at
                    order by due_at limit 1
                )
            end,
            next_request_at = case when requests_taken > 0 then paced_until else next_request_at end,
            pace = case when requests_taken = 0 or paced_until is not null then pace end,
            -- A probe's result sets the next one's time. This covers a probe that is lost.
            probe_at = case when requests_taken > 0 and probe_at is not null then at + hookspin.lease_duration() else probe_at end
        from visits as visit
        where lanes.subscription_id between visit.subscription_id and visit.subscription_id
    )
    select array(
            select (
                subscription_id, workspace_id, gen_random_uuid(), part.delivery_ids, part.event_ids, part.slots,
                (lane).batch_events is not null, (lane).speed <> 'prompt', is_backlog or has_more or head_ids is not null,
                (lane).is_respelled, rate_seconds
            )::hookspin.claim
            from visits, unnest(parts) as part
        ) as claims,
        array(select unnest(hookspin.queue_rows(workspace_id, head_ids)) from visits where head_ids is not null) as heads,
        array_agg(subscription_id) filter (where is_obstructed or is_stopped) as obstructed,
        sum(slots_taken) as slots, sum(slots_taken) filter (where (lane).speed <> 'prompt') as slow_slots,
        sum(deliveries_taken) as deliveries, bool_or(is_deferred and has_more and requests > 0) as has_deferred,
        case when count(*) < cardinality(turns) then (array_agg(workspace_id))[count(*)] end as cut_after
    into taken from visits;

    load := (
        load.claims || taken.claims, load.busy_slots + coalesce(taken.slots, 0), load.slow_slots + coalesce(taken.slow_slots, 0),
        load.deliveries + coalesce(taken.deliveries, 0), load.row_budget, taken.cut_after, load.has_deferred or taken.has_deferred is true
    );
    if taken.slots > 0 then
        perform hookspin.open_claims(run_id, taken.claims, at);
    end if;
    if taken.heads <> '{}' then
        -- A head that starts stays the head, even if an earlier delivery commits late.
        update hookspin.queue set position = 0 where ctid = any (taken.heads) and position > 0;
    end if;
    foreach lane_id in array coalesce(taken.obstructed, '{}') loop
        exit when load.row_budget <= 0;
        load.row_budget := load.row_budget - hookspin.clear_obstacles(lane_id, load.row_budget, at);
    end loop;
end $$;

-- Stores claims, whose lanes the caller holds. A test event's claim has no run.
create or replace function hookspin.open_claims(run_id uuid, claims hookspin.claim[], at timestamptz) returns void
language plpgsql as $$
declare
    claim hookspin.claim;
begin
    insert into hookspin.claims (subscription_id, lease, leased_at, run_id, workspace_id, delivery_ids, is_batch, is_test, is_respelled)
    select subscription_id, lease, at, run_id, workspace_id, delivery_ids, is_batch, run_id is null, is_respelled from unnest(claims);
    foreach claim in array claims loop
        if claim.rate_seconds is not null then
            perform hookspin.log_requests(claim.subscription_id, cardinality(claim.slots), claim.rate_seconds, at);
        end if;
    end loop;
end $$;
