-- Choosing which of a lane's due deliveries go now, and in which requests.

-- Takes a lane's candidates in order, until `max_requests` are full or `max_slots` are used.
create or replace function hookspin.pack_requests(
    lane_id uuid, from_id uuid, has_claims boolean, max_requests integer, max_slots integer, at timestamptz
) returns hookspin.offer
language plpgsql stable as $$
declare
    facts record;
    lane hookspin.lanes;
    candidates hookspin.candidate[];
    parts hookspin.part[];
    requests_taken integer := 0;
    deliveries_taken integer := 0;
    slots_taken integer := 0;
    has_more boolean := false;
    cursor uuid;
    head_ids uuid[];
    is_obstructed boolean := false;
    next hookspin.candidate;
    followers record;
    delivery_ids uuid[];
    event_ids uuid[];
    -- Each request's slots, and where it begins among the deliveries.
    slots integer[];
    starts integer[];
    -- The last request's events, the most that it may hold, and its bytes.
    size integer := 0;
    capacity integer := 0;
    bytes integer := 0;
    max_bytes integer;
    frame_bytes integer := 0;
begin
    select * into facts from hookspin.lane_facts(lane_id);
    lane := facts.lane;
    lane.cursor := from_id;
    select * into candidates from hookspin.next_candidates(
        lane, facts.subscription, facts.contract, has_claims, least(max_requests, max_slots) * coalesce(lane.batch_events, 1) + 1, at);
    if lane.batch_events is not null then
        max_bytes := hookspin.batch_bytes(lane, at);
        frame_bytes := octet_length(hookspin.batch_body('')) - 1;
    end if;

    foreach next in array candidates loop
        if next.is_follower or next.lapse is not null then
            is_obstructed := true;
            has_more := true;
            cursor := coalesce(cursor, case when next.is_ready then next.id end);
            continue;
        elsif size < least(capacity, next.batch_limit) and bytes + next.bytes <= max_bytes then
            size := size + 1;
            capacity := least(capacity, next.batch_limit);
            bytes := bytes + next.bytes;
        elsif requests_taken < max_requests and slots_taken + hookspin.slots_for(bytes) < max_slots then
            slots_taken := slots_taken + hookspin.slots_for(bytes);
            requests_taken := requests_taken + 1;
            bytes := frame_bytes + next.bytes;
            if lane.batch_events is not null then
                starts[requests_taken] := deliveries_taken + 1;
                size := 1;
                -- A probe is likely to fail, so it spends one delivery's attempt.
                capacity := case when lane.probe_at is null then least(lane.batch_events, next.batch_limit) else 1 end;
            end if;
        else
            has_more := true;
            cursor := coalesce(cursor, case when next.is_ready then next.id end);
            exit;
        end if;
        deliveries_taken := deliveries_taken + 1;
        delivery_ids[deliveries_taken] := next.id;
        event_ids[deliveries_taken] := next.event_id;

        if next.ordering_key is not null then
            head_ids := head_ids || next.id;
            if size < capacity then
                followers := hookspin.followers_for_batch(
                    lane, next.ordering_key, coalesce((facts.subscription).wait_seconds, (facts.contract).wait_seconds), size, capacity, max_bytes - bytes, at);
                delivery_ids := delivery_ids || followers.delivery_ids;
                event_ids := event_ids || followers.event_ids;
                size := size + cardinality(delivery_ids) - deliveries_taken;
                deliveries_taken := cardinality(delivery_ids);
                capacity := followers.capacity;
                bytes := bytes + followers.bytes;
            end if;
        end if;
        slots[requests_taken] := hookspin.slots_for(bytes);
    end loop;
    slots_taken := slots_taken + hookspin.slots_for(bytes);
    -- The scan may have ended among the retries, before it read from the cursor.
    cursor := coalesce(cursor, case when has_more then lane.cursor end);

    if starts is not null then
        parts := array(
            select (delivery_ids[first:last], event_ids[first:last], array[weight])::hookspin.part
            from unnest(starts, starts[2:], slots) as batch (first, following, weight), coalesce(following - 1, deliveries_taken) as last
        );
    elsif requests_taken > 0 then
        parts := array[(delivery_ids, event_ids, slots)::hookspin.part];
    end if;
    return (parts, requests_taken, deliveries_taken, slots_taken, has_more, cursor, head_ids, is_obstructed)::hookspin.offer;
end $$;
