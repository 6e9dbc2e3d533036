-- What a batch holds.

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

-- The most events that may share a delivery's batch, if there is a limit. The last attempt goes alone, so that
-- no delivery fails for good because of another.
create or replace function hookspin.batch_limit(after_failures smallint, cycle_attempts smallint, wait_seconds integer[]) returns integer
language sql immutable as $$
    select case when cycle_attempts >= cardinality(wait_seconds) then 1 else after_failures end
$$;

-- Those after an ordering key's head that may join its batch, which has `size` events of `capacity`, and `bytes_left`.
-- `capacity` comes back lower if one of them has a lower limit, or if the batch must end here.
create or replace function hookspin.followers_for_batch(
    lane hookspin.lanes, key text, wait_seconds integer[], size integer, inout capacity integer, bytes_left integer, at timestamptz,
    out delivery_ids uuid[], out event_ids uuid[], out bytes integer
)
language plpgsql stable as $$
begin
    select array_agg(id) filter (where joins), array_agg(event_id) filter (where joins), coalesce(sum(judged.bytes) filter (where joins), 0),
        case when bool_or(not joins) then 0 else least(capacity, min(batch_limit)) end
    into delivery_ids, event_ids, bytes, capacity
    from (
        select *, bool_and(is_due) over so_far and sum(next.bytes) over so_far <= bytes_left
            and (size + count(*) over so_far > min(batch_limit) over so_far) is not true as joins
        from (
            select id, event_id, stage <> 'waiting' or due_at <= at as is_due,
                hookspin.batch_limit(batch_limit, cycle_attempts, wait_seconds) as batch_limit,
                (select entry.bytes from hookspin.bytes_in_batch(workspace_id, event_id) as entry)
            from hookspin.key_in_order(lane.subscription_id, key) limit capacity - size offset 1
        ) as next
        window so_far as (rows unbounded preceding)
    ) as judged;
end $$;
