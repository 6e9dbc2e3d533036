-- What a lane does about an endpoint that says "not so fast" or "not so much".
--
-- A smaller share does not slow the requests to an endpoint that answers at once, so a refusal also
-- gives the lane a pace, in requests a second. As in TCP's CUBIC, the lane drops to three quarters of
-- the pace that was refused, soon comes near it again, stays there for long, and then leaves it behind.

-- These shrink a share.
create or replace function hookspin.is_overload(status smallint) returns boolean
language sql immutable as $$
    select status = 429 or status between 502 and 504
$$;

create or replace function hookspin.longest_rest() returns interval
language sql immutable as $$
    select interval '15 minutes'
$$;

-- Null when the lane has no pace, or has not needed it for a minute.
create or replace function hookspin.current_pace(lane hookspin.lanes, at timestamptz) returns double precision
language plpgsql stable as $$
begin
    return case when lane.next_request_at > at - interval '1 minute' and lane.pace is not null then
        least(greatest(lane.pace * (1 + (lane.pace_accepted / lane.pace_span - 1) ^ 3 / 4), 1 / 60.0), 100000)
    end;
end $$;

-- Sets a new pace, after refusals that suggest a limit. A refusal stops the lane, or an ordering key, for `cost`.
create or replace function hookspin.cut_pace(inout lane hookspin.lanes, rest interval, cost interval, at timestamptz)
language plpgsql as $$
declare
    pace constant double precision := hookspin.current_pace(lane, at);
    mean_rate constant double precision := lane.pace_accepted / greatest(date_part('epoch', at - lane.paced_since), 0.01);
    -- A rest refills the endpoint's allowance, which makes any pace look good for a while.
    patience constant integer := case when rest > '0' then 12 else 4 end;
    was_mostly_accepted constant boolean := mean_rate > 0.4 * pace;
begin
    if pace is null then
        -- Only the share, which the refusal has just halved, hints at the limit.
        lane.pace := greatest(2 * lane.share - hookspin.first_share(), 1);
        lane.pace_span := hookspin.short_span(lane.pace);
        lane.futile_cuts := 0;
    elsif lane.pace_accepted = 0 then
        -- Refusals alone are an outage, which is the breaker's job.
        return;
    elsif was_mostly_accepted and lane.futile_cuts >= patience then
        -- Slowing down has not helped, so the refusals are not about the rate.
        lane.pace_span := hookspin.short_span(lane.pace);
        lane.refusals := 0;
        return;
    else
        lane.futile_cuts := case
            when lane.futile_cuts >= patience then patience - 1
            when lane.pace_accepted >= 0.8 * lane.pace_span then 0
            else lane.futile_cuts + was_mostly_accepted::integer
        end;
        -- The limit lies between the pace and the mean rate of what was accepted.
        lane.pace := least(pace, cbrt(pace * pace * mean_rate));
        -- The more that finding the limit costs, the longer until the next try for more.
        lane.pace_span := greatest(25 * least(greatest(lane.refusals, 1), 3), lane.pace * greatest(2, 10 * date_part('epoch', cost)));
    end if;
    lane.paced_since := at + rest;
    lane.pace_accepted := 0;
    lane.refusals := 0;
end $$;

-- The span of a pace that is only a guess, and should soon be left behind.
create or replace function hookspin.short_span(pace double precision) returns double precision
language sql immutable as $$
    select greatest(2, pace / 2)
$$;

-- Takes in a lane's answers of 429 and 503. Under an ordering key, all wait `key_wait` for a refused delivery's retry.
create or replace function hookspin.slow_down(inout lane hookspin.lanes, refusals hookspin.result[], key_wait interval, at timestamptz)
language plpgsql as $$
declare
    latest constant timestamptz := at + hookspin.longest_rest();
    rest interval;
    refused bigint;
    is_explicit boolean;
begin
    -- A request that began before the last cut says nothing about the new pace.
    select least(coalesce(max(retry_after_seconds), 0) * interval '1 second', hookspin.longest_rest()),
        sum(requests) filter (where (started_at < lane.paced_since and lane.paced_since <= latest) is not true),
        bool_or(status = 429 or retry_after_seconds > 0)
    into rest, refused, is_explicit from unnest(refusals);
    lane.refusals := lane.refusals + coalesce(refused, 0);
    lane.pace := case when hookspin.current_pace(lane, at) is not null then lane.pace end;
    -- A bare 503 has many other causes, so it takes a few close together.
    if refused > 0 and (is_explicit or lane.refusals > 2.5) then
        lane := hookspin.cut_pace(lane, rest, greatest(rest, key_wait), at);
    end if;
    -- While nothing is accepted, the wait doubles even with no Retry-After.
    lane.next_request_at := greatest(
        case when lane.next_request_at <= latest then lane.next_request_at end, at + rest,
        case when lane.pace is not null then at + least(coalesce(at - lane.failing_since, '0'), interval '30 seconds') end);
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
