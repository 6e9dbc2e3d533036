-- Starting attempts. A claim is one subscription's deliveries under one lease. Each goes as a request
-- of its own, unless the claim is a batch.

-- `slots` has an entry for each request. `is_urgent` says that other work waits for the results.
create type hookspin.claim as (
    subscription_id uuid, workspace_id text, lease uuid, delivery_ids uuid[], event_ids uuid[], slots integer[],
    is_batch boolean, is_slow boolean, is_urgent boolean, is_respelled boolean, is_bound boolean, in_flight integer, budget_ms integer, request_slots integer
);

-- Gives lanes their turns until `room` is used, and notes when each next has work. An earlier statement has locked them, so this
-- sees all that was done under their locks. A turn that names no slots gets `lane_slots`.
create or replace function hookspin.claim_turns(
    load hookspin.load, turns hookspin.turn[], room integer, is_backlog boolean, lane_slots integer default null
) returns hookspin.load
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    lease constant uuid := gen_random_uuid();
    claims hookspin.claim[] := array[]::hookspin.claim[];
    lane record;
    offer hookspin.offer;
    part hookspin.part;
    is_unfinished boolean;
    paced_until timestamptz;
    obstructed uuid[] := '{}'::uuid[];
    lane_id uuid;
begin
    load.turns_taken := 0;
    for lane in select * from hookspin.survey_turns(turns, lane_slots, load.run_id = hookspin.consumer(), load.max_budget_ms, at) loop
        offer := coalesce(lane.offer, hookspin.pack_requests(lane.id, lane.cursor, lane.in_flight > 0, lane.max_requests, lane.max_slots, at));
        room := room - offer.slots;
        -- A body may be larger than the room, and must still go some time.
        exit when (room < 0 or hookspin.is_full(load)) and load.turns_taken > 0;
        load.turns_taken := lane.place;

        paced_until := null;
        if offer.requests > 0 then
            load.busy_slots := load.busy_slots + offer.slots;
            load.slow_slots := load.slow_slots + offer.slots * lane.is_slow::integer;
            load.deliveries := load.deliveries + offer.deliveries;
            foreach part in array offer.parts loop
                claims := claims || (
                    lane.id, lane.workspace_id, case when lane.is_batch then gen_random_uuid() else lease end, part.delivery_ids, part.event_ids, part.slots,
                    lane.is_batch, lane.is_slow, is_backlog or offer.has_more or offer.head_ids is not null, lane.is_respelled,
                    lane.is_bound, lane.in_flight + offer.requests, lane.budget_ms, (offer.slots + offer.requests / 2) / offer.requests
                )::hookspin.claim;
            end loop;
            if lane.is_throttled or lane.is_batch or offer.head_ids is not null then
                paced_until := hookspin.note_requests(lane.id, offer, lane.rate_seconds, at);
            end if;
        end if;
        if offer.is_obstructed or lane.is_stopped then
            obstructed := obstructed || lane.id;
        end if;

        is_unfinished := offer.has_more or lane.is_stopped or lane.is_probing;
        -- Most lanes were idle before their turn and are idle after it, and so need no write.
        continue when not is_unfinished and lane.is_idle;
        load.has_deferred := load.has_deferred or (lane.is_deferred and offer.has_more and lane.allowed > 0);
        update hookspin.lanes set
            cursor = offer.cursor, has_more = is_unfinished,
            speed = case when offer.requests > 0 and speed = 'untried' then 'slow' else speed end,
            -- A lane whose requests are all under way waits for their results. One that may have used up
            -- its rate comes back for its timer.
            ready_at = case
                when offer.is_obstructed or lane.is_stopped then at
                when is_unfinished and not lane.is_deferred and (offer.requests < lane.allowed or offer.requests * lane.rate_seconds > 0) then at
            end,
            wakes_at = case
                when is_unfinished and lane.opens_at is not null then nullif(lane.opens_at, 'infinity')
                when is_unfinished and lane.is_deferred then at + interval '250 milliseconds'
                when is_unfinished and paced_until is not null then paced_until
                when lane.retry_at <= at then hookspin.next_retry_at(lane.workspace_id, lane.id, at)
                else lane.retry_at
            end
        where subscription_id = lane.id;
    end loop;

    if claims <> '{}' then
        perform hookspin.open_claims(load.run_id, claims, at);
        load.claims := load.claims || claims;
    end if;
    foreach lane_id in array obstructed loop
        exit when load.row_budget <= 0;
        load.row_budget := load.row_budget - hookspin.clear_obstacles(lane_id, load.row_budget, at);
    end loop;
    return load;
end $$;

-- What starting requests changes in a lane that has a limit, sends batches or keeps order. Returns when its pace next lets it send.
create or replace function hookspin.note_requests(lane_id uuid, offer hookspin.offer, rate_seconds integer, at timestamptz) returns timestamptz
language plpgsql as $$
declare
    lane constant hookspin.lanes := (select lanes from hookspin.lanes where subscription_id = lane_id);
    paced_until constant timestamptz := at + interval '1 second' / hookspin.current_pace(lane, at);
    -- While batches come out small, looking for enough to fill large ones is wasted work.
    batch_size constant integer := case when lane.batch_events is not null then least(
        (select batch_events from hookspin.subscriptions where id = lane_id), case when offer.has_more then 8 * offer.deliveries / offer.requests end
    ) end;
begin
    if rate_seconds is not null then
        perform hookspin.log_requests(lane_id, offer.requests, rate_seconds, at);
    end if;
    if coalesce(lane.next_request_at, lane.probe_at) is not null or batch_size <> lane.batch_events then
        update hookspin.lanes set
            batch_events = batch_size, next_request_at = paced_until, pace = case when paced_until is not null then pace end,
            -- A probe's result sets the next one's time. This covers a probe that is lost.
            probe_at = case when probe_at is not null then at + hookspin.lease_duration() end
        where subscription_id = lane_id;
    end if;
    if offer.head_ids is not null then
        -- A head that starts stays the head, even if an earlier delivery commits late.
        update hookspin.queue set position = 0 where ctid = any (hookspin.queue_rows(lane.workspace_id, offer.head_ids)) and position > 0;
    end if;
    return paced_until;
end $$;

-- Stores claims, whose lanes the caller holds. A test event's claim has no run.
create or replace function hookspin.open_claims(run_id uuid, claims hookspin.claim[], at timestamptz) returns void
language plpgsql as $$
begin
    insert into hookspin.claims (subscription_id, lease, leased_at, run_id, workspace_id, delivery_ids, is_batch, is_test, is_respelled, is_bound, in_flight, request_slots)
    select subscription_id, lease, at, run_id, workspace_id, delivery_ids, is_batch, run_id is null, is_respelled, is_bound, in_flight, request_slots from unnest(claims);
end $$;
