-- How many requests a subscription may start now, under every limit and pause. A batch counts once.

-- The requests that a subscription may have in flight before its endpoint has earned more.
create or replace function hookspin.first_share() returns integer
language sql immutable as $$
    select 4
$$;

-- A share that was earned a while ago says little about the endpoint now.
create or replace function hookspin.current_share(share integer, answered_at timestamptz, at timestamptz) returns integer
language sql stable as $$
    select case when answered_at > at - interval '1 minute' then share else least(share, hookspin.first_share()) end
$$;

create or replace function hookspin.requests_in(is_batch boolean, delivery_ids uuid[]) returns integer
language sql immutable as $$
    select case when is_batch then 1 else cardinality(delivery_ids) end
$$;

create or replace function hookspin.budget_ms(subscription hookspin.subscriptions, contract hookspin.contracts) returns integer
language sql immutable as $$
    select coalesce(subscription.timeout_seconds * 1000, contract.budget_ms)
$$;

-- A lane's requests under way. `live_count` leaves out those of runs that have died.
create or replace function hookspin.in_flight(lane_id uuid) returns table (count integer, live_count integer)
language sql stable as $$
    select coalesce(sum(hookspin.requests_in(is_batch, delivery_ids)), 0)::integer,
        coalesce(sum(hookspin.requests_in(is_batch, delivery_ids)) filter (where run_id is not null), 0)::integer
    from hookspin.claims where subscription_id = lane_id
$$;

create or replace function hookspin.leased_deliveries(lane_id uuid) returns setof uuid
language sql stable as $$
    select unnest(delivery_ids) from hookspin.claims where subscription_id = lane_id
$$;

-- How many more requests a lane may have in flight. A dead run's requests free the share at once. A limit that the
-- receiver asked for counts them until their leases expire, since a run that only seems dead may still be sending.
create or replace function hookspin.free_requests(
    subscription hookspin.subscriptions, contract hookspin.contracts, lane hookspin.lanes, in_flight integer, live_in_flight integer, at timestamptz
) returns integer
language sql stable as $$
    select greatest(0, least(
        least(
            hookspin.current_share(lane.share, lane.answered_at, at),
            coalesce(subscription.max_in_flight, case when subscription.batch_events is null then 256 else 32 end),
            -- A claim's templates are rendered while the run's other requests wait.
            case when subscription.template is not null then 32 end
        ) - live_in_flight,
        least(subscription.max_in_flight, contract.max_in_flight) - in_flight
    ))
$$;

-- How many requests may start; null is no limit. When only time or a person can change an answer of none, opens_at says when.
create type hookspin.admission as (by_breaker integer, by_rate integer, opens_at timestamptz, rate_seconds integer);

-- What the breaker, a rest, the pace and the rate limit admit.
create or replace function hookspin.throttle(lane hookspin.lanes, rate_count integer, rate_seconds integer, at timestamptz)
returns hookspin.admission
language plpgsql stable as $$
declare
    period constant interval := make_interval(secs => rate_seconds);
    by_rate integer;
    opens_at timestamptz;
begin
    if rate_seconds is not null then
        -- Here and below, a time far in the future was stored before the clock stepped back.
        select greatest(rate_count - coalesce(sum(count), 0), 0), min(claimed_at) + period
        into by_rate, opens_at from unnest(lane.claimed_at, lane.claimed_counts) as recent (claimed_at, count)
        where claimed_at > at - period and claimed_at < at + period;
        opens_at := case when by_rate = 0 then opens_at end;
    end if;
    if lane.next_request_at > at and lane.next_request_at <= at + hookspin.longest_rest() then
        by_rate := 0;
        opens_at := greatest(opens_at, lane.next_request_at);
    elsif lane.next_request_at is not null then
        -- Runs come by only every so often, so a lane may make up for a little lost time.
        by_rate := least(by_rate, 1 + floor(hookspin.current_pace(lane, at) * least(abs(date_part('epoch', at - lane.next_request_at)), 0.1)));
    end if;
    return ((lane.probe_at <= at)::integer, by_rate, greatest(opens_at, case when lane.probe_at > at then lane.probe_at end), rate_seconds)::hookspin.admission;
end $$;

-- A lane with no URL is open only to its consumer.
create or replace function hookspin.admission(
    subscription hookspin.subscriptions, contract hookspin.contracts, lane hookspin.lanes, at timestamptz, is_pull boolean default false
) returns hookspin.admission
language sql stable as $$
    select case
        when subscription.state = 'paused' or (subscription.url is null and not is_pull) or hookspin.awaits_verification(subscription)
            then (0, null, 'infinity', null)::hookspin.admission
        when coalesce(subscription.rate_seconds, contract.default_rate_seconds) is not null or coalesce(lane.probe_at, lane.next_request_at) is not null
            then hookspin.throttle(lane, coalesce(subscription.rate_count, contract.default_rate_count), coalesce(subscription.rate_seconds, contract.default_rate_seconds), at)
    end
$$;

-- Adds requests to a lane's log for its rate limit. Entries close in time merge into the latest of
-- them, which keeps the log short and errs towards waiting.
create or replace function hookspin.log_requests(subscription_id uuid, requests integer, rate_seconds integer, at timestamptz)
returns void
language plpgsql as $$
begin
    update hookspin.lanes set (claimed_at, claimed_counts) = (
        select array_agg(merged.claimed_at order by merged.claimed_at), array_agg(merged.count order by merged.claimed_at)
        from (
            select max(recent.claimed_at) as claimed_at, sum(recent.count)::integer as count
            from unnest(lanes.claimed_at || at, lanes.claimed_counts || requests) as recent (claimed_at, count)
            where recent.claimed_at > at - make_interval(secs => rate_seconds)
            group by floor(extract(epoch from recent.claimed_at) * 30 / rate_seconds)
        ) as merged
    )
    where lanes.subscription_id = log_requests.subscription_id;
end $$;
