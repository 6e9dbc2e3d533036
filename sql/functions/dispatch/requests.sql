-- Choosing which of a lane's due deliveries go now, and in which requests.

-- What one claim will hold.
create type hookspin.part as (delivery_ids uuid[], event_ids uuid[], slots integer[]);

-- One event as a batch shows it. The payload keeps its bytes, and a type needs no escaping.
create or replace function hookspin.batch_entry(id uuid, type text, created_at timestamptz, payload text) returns text
language sql stable as $$
    select concat('{"id":"', id, '","type":"', type, '","timestamp":"', hookspin.utc_text(created_at), '","payload":', payload, '}')
$$;

create or replace function hookspin.batch_body(entries text) returns text
language sql immutable as $$
    select '{"events":[' || entries || ']}'
$$;

-- What an event adds to a batch: its type, its payload, and the rest of its entry with a comma.
create or replace function hookspin.bytes_in_batch(workspace text, event_id uuid) returns table (bytes integer)
language sql stable as $$
    select octet_length(type) + octet_length(body) + 109 from hookspin.events where workspace_id = workspace and id = event_id offset 0
$$;

-- Gives candidates their sizes in a batch, and puts after each head of an ordering key those that may go with it.
create or replace function hookspin.candidates_for_batches(lane hookspin.lanes, candidates hookspin.candidate[], at timestamptz)
returns hookspin.candidate[]
language plpgsql stable as $$
begin
    return array(
        select (
            member.id, member.event_id, case when not head.is_follower then (select bytes from hookspin.bytes_in_batch(lane.workspace_id, member.event_id)) end,
            head.is_ready, head.ordering_key, member.goes_alone, head.lapse, head.is_follower, member.id <> head.id
        )::hookspin.candidate
        from unnest(candidates) as head, lateral (
            select head.id, head.event_id, head.goes_alone
            union all
            select id, event_id, goes_alone or (stage = 'waiting' and due_at > at) from (
                select * from hookspin.key_in_order(lane.subscription_id, head.ordering_key) limit lane.batch_events - 1 offset 1
            ) as followers
            where head.ordering_key is not null and not head.is_follower
        ) as member
    );
end $$;

-- Takes candidates in order, until `max_requests` are full or `max_slots` are used. `cursor` is the
-- first ready delivery that is left, and `head_ids` are those taken that head an ordering key.
create or replace function hookspin.pack_requests(
    lane hookspin.lanes, max_requests integer, max_slots integer, at timestamptz, candidates hookspin.candidate[],
    out parts hookspin.part[], out requests_taken integer, out deliveries_taken integer, out slots_taken integer,
    out head_ids uuid[], out is_obstructed boolean, out has_more boolean, out cursor uuid
)
language plpgsql stable as $$
declare
    next hookspin.candidate;
    delivery_ids uuid[];
    event_ids uuid[];
    slots integer[];
    -- Where each request begins among the deliveries, and the last one's size and room.
    starts integer[];
    bytes integer;
    events_left integer := 0;
    max_bytes integer;
    frame_bytes integer := 0;
begin
    requests_taken := 0; deliveries_taken := 0; slots_taken := 0; is_obstructed := false; has_more := false;
    if lane.batch_events is not null and max_requests > 0 then
        candidates := hookspin.candidates_for_batches(lane, candidates, at);
        max_bytes := hookspin.batch_bytes(lane, at);
        frame_bytes := octet_length(hookspin.batch_body('')) - 1;
    end if;

    foreach next in array candidates loop
        if next.is_follower or next.lapse is not null then
            is_obstructed := true;
            has_more := true;
            cursor := coalesce(cursor, case when next.is_ready then next.id end);
            continue;
        elsif events_left > 0 and not next.goes_alone and bytes + next.bytes <= max_bytes then
            bytes := bytes + next.bytes;
            events_left := events_left - 1;
        elsif next.joins then
            -- Closing the batch keeps the rest of the key out of it.
            events_left := 0;
            continue;
        elsif requests_taken < max_requests and slots_taken + coalesce(hookspin.slots_for(bytes), 0) < max_slots then
            if requests_taken > 0 then
                slots[requests_taken] := hookspin.slots_for(bytes);
                slots_taken := slots_taken + slots[requests_taken];
            end if;
            requests_taken := requests_taken + 1;
            starts[requests_taken] := deliveries_taken + 1;
            bytes := frame_bytes + next.bytes;
            -- A probe is likely to fail, so it spends one delivery's attempt.
            events_left := case when next.goes_alone or lane.probe_at is not null then 0 else coalesce(lane.batch_events, 1) - 1 end;
        else
            has_more := true;
            cursor := coalesce(cursor, case when next.is_ready then next.id end);
            exit;
        end if;
        deliveries_taken := deliveries_taken + 1;
        delivery_ids[deliveries_taken] := next.id;
        event_ids[deliveries_taken] := next.event_id;
        if next.ordering_key is not null and not next.joins then
            head_ids := head_ids || next.id;
        end if;
    end loop;
    -- The scan may have ended among the retries, before it read from the cursor.
    cursor := coalesce(cursor, case when has_more then lane.cursor end);

    if requests_taken > 0 then
        slots[requests_taken] := hookspin.slots_for(bytes);
        slots_taken := slots_taken + slots[requests_taken];
        if lane.batch_events is null then
            parts := array[(delivery_ids, event_ids, slots)::hookspin.part];
        else
            parts := array(
                select (delivery_ids[first:last], event_ids[first:last], array[size])::hookspin.part
                from unnest(starts, starts[2:], slots) as batch (first, following, size), coalesce(following - 1, deliveries_taken) as last
            );
        end if;
    end if;
end $$;
