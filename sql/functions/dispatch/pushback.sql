-- What a lane does about an endpoint that says "not so fast" or "not so much".
--
-- A smaller share does not slow the requests to an endpoint that answers at once, so a refusal also
-- gives the lane a pace, in requests a second. As in TCP's CUBIC, the lane drops to three quarters of
-- the pace that was refused, soon comes near it again, stays there for long, and then leaves it behind.

-- These shrink a share, and say nothing about what the request held.
create or replace function hookspin.is_overload(status smallint) returns boolean
language sql immutable as $$
    select status = 429 or status between 502 and 504
$$;

create or replace function hookspin.longest_rest() returns interval
language sql immutable as $$
    select interval '15 minutes'
$$;

-- Null when the lane has no pace, or has outgrown it, or has not needed it for a minute.
create or replace function hookspin.current_pace(lane hookspin.lanes, at timestamptz) returns double precision
language plpgsql stable as $$
begin
    return case when lane.next_request_at > at - interval '1 minute' then
        nullif(least(lane.pace * (1 + (lane.pace_accepted / lane.pace_span - 1) ^ 3 / 4), 10000), 10000)
    end;
end $$;

-- Takes in a lane's answers of 429 and 503.
create or replace function hookspin.slow_down(lane hookspin.lanes, refusals hookspin.result[], at timestamptz)
returns hookspin.lanes
language plpgsql as $$
declare
    pace constant double precision := hookspin.current_pace(lane, at);
    rest interval;
    refused bigint;
    mean_rate double precision;
begin
    -- A request that began before the last cut says nothing about the new pace.
    select least(coalesce(max(retry_after_seconds), 0) * interval '1 second', hookspin.longest_rest()),
        sum(requests) filter (where (started_at < lane.paced_since and lane.paced_since <= at + hookspin.longest_rest()) is not true)
    into rest, refused from unnest(refusals);
    lane.pace_refused := lane.pace_refused + coalesce(refused, 0);
    -- A few refusals among many answers are noise, and refusals alone are an outage, which is the breaker's job.
    if pace is null or (refused > 0 and lane.pace_accepted > 0 and (rest > '0' or lane.pace_refused > 0.03 * lane.pace_accepted)) then
        if pace is null then
            -- Only the share, which the refusal has just halved, hints at the limit. Such a guess is soon left behind.
            lane.pace := greatest(2 * lane.share - hookspin.first_share(), 1);
            lane.pace_span := greatest(2, lane.pace / 2);
        else
            -- The limit lies between the pace and the mean rate of what was accepted.
            mean_rate := lane.pace_accepted / greatest(date_part('epoch', at - lane.paced_since), 0.01);
            lane.pace := least(pace, cbrt(pace * pace * mean_rate));
            -- The more a refusal costs, the longer until the next try for more.
            lane.pace_span := greatest(25, lane.pace * greatest(2, 10 * date_part('epoch', rest)));
        end if;
        lane.paced_since := at + rest;
        lane.pace_accepted := 0;
        lane.pace_refused := 0;
    end if;
    -- While nothing is accepted, the wait doubles even with no Retry-After.
    lane.next_request_at := greatest(
        case when lane.next_request_at <= at + hookspin.longest_rest() then lane.next_request_at end, at + rest,
        at + least(coalesce(at - lane.failing_since, '0'), interval '30 seconds'));
    return lane;
end $$;

-- How large a lane's batches may be. A 413 is forgotten after a day, since its cause may have gone.
create or replace function hookspin.batch_bytes(lane hookspin.lanes, at timestamptz) returns integer
language sql stable as $$
    select case when lane.batch_refused_at > at - interval '24 hours' then lane.batch_bytes else 1048576 end
$$;

-- Halves the size that was refused. One event that is too large on its own says nothing about batches.
create or replace function hookspin.shrink_batches(lane hookspin.lanes, refused hookspin.result, at timestamptz)
returns hookspin.lanes
language plpgsql as $$
begin
    if cardinality(refused.delivery_ids) > 1 then
        select least(hookspin.batch_bytes(lane, at), sum(bytes) / 2), at into lane.batch_bytes, lane.batch_refused_at
        from hookspin.queue, hookspin.bytes_in_batch(workspace_id, event_id)
        where queue.ctid = any (hookspin.queue_rows(lane.workspace_id, refused.delivery_ids));
    end if;
    return lane;
end $$;
