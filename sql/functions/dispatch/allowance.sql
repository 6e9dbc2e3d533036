-- How many attempts a subscription may start now, under every limit and pause.

-- The attempts that a subscription may have in flight before its endpoint has earned more.
create or replace function hookspin.first_share() returns integer
language sql immutable as $$
    select 4
$$;

-- A share that was earned a while ago says little about the endpoint now.
create or replace function hookspin.current_share(share integer, answered_at timestamptz, at timestamptz) returns integer
language sql stable as $$
    select case when answered_at > at - interval '1 minute' then share else least(share, hookspin.first_share()) end
$$;

-- `live_count` leaves out the attempts of runs that have died.
create or replace function hookspin.in_flight(subscription_id uuid)
returns table (delivery_ids uuid[], count integer, live_count integer)
language sql stable as $$
    select coalesce(array_agg(id), '{}'), count(*)::integer, count(run_id)::integer
    from (select run_id, unnest(delivery_ids) as id from hookspin.claims where subscription_id = in_flight.subscription_id) as attempts
$$;

-- What a pause, the breaker and the rate limit admit; null is no limit. When only time or a resume
-- can change an answer of none, opens_at says when.
create or replace function hookspin.admission(
    subscription hookspin.subscriptions, contract hookspin.contracts, lane hookspin.lanes, at timestamptz,
    out by_breaker integer, out by_rate integer, out opens_at timestamptz, out rate_seconds integer
)
language plpgsql stable as $$
declare
    period interval;
begin
    by_breaker := case when lane.probe_at > at then 0 when lane.probe_at <= at then 1 end;
    rate_seconds := coalesce(subscription.rate_seconds, contract.default_rate_seconds);
    if rate_seconds is not null then
        period := make_interval(secs => rate_seconds);
        -- Claims far in the future were logged before the clock stepped back.
        select greatest(coalesce(subscription.rate_count, contract.default_rate_count) - coalesce(sum(count), 0), 0), min(claimed_at) + period
        into by_rate, opens_at from unnest(lane.claimed_at, lane.claimed_counts) as recent (claimed_at, count)
        where claimed_at > at - period and claimed_at < at + period;
    end if;
    opens_at := greatest(
        case when by_rate = 0 then opens_at end, case when by_breaker = 0 then lane.probe_at end,
        case when subscription.state = 'paused' then 'infinity'::timestamptz end
    );
end $$;

-- A dead run's attempts free the share at once. A limit that the receiver asked for counts them until
-- their leases expire, since a run that only seems dead may still be sending.
create or replace function hookspin.allowance(
    subscription hookspin.subscriptions, contract hookspin.contracts, lane hookspin.lanes,
    in_flight integer, live_in_flight integer, at timestamptz,
    out attempts integer, out opens_at timestamptz, out rate_seconds integer, out is_stopped boolean
)
language plpgsql stable as $$
declare
    admitted constant record := hookspin.admission(subscription, contract, lane, at);
begin
    is_stopped := hookspin.stop_reason(subscription) is not null;
    opens_at := admitted.opens_at;
    rate_seconds := admitted.rate_seconds;
    attempts := case when is_stopped or opens_at is not null then 0 else greatest(0, least(
        least(hookspin.current_share(lane.share, lane.answered_at, at), coalesce(subscription.max_in_flight, 256)) - live_in_flight,
        least(subscription.max_in_flight, contract.max_in_flight) - in_flight,
        admitted.by_breaker, admitted.by_rate
    )) end;
end $$;

-- Adds a claim to a lane's log for its rate limit. Claims close in time merge into the latest of
-- them, which keeps the log short and errs towards waiting.
create or replace function hookspin.log_claim(subscription_id uuid, attempts integer, rate_seconds integer, at timestamptz)
returns void
language plpgsql as $$
begin
    update hookspin.lanes set (claimed_at, claimed_counts) = (
        select array_agg(merged.claimed_at order by merged.claimed_at), array_agg(merged.count order by merged.claimed_at)
        from (
            select max(recent.claimed_at) as claimed_at, sum(recent.count)::integer as count
            from unnest(lanes.claimed_at || at, lanes.claimed_counts || attempts) as recent (claimed_at, count)
            where recent.claimed_at > at - make_interval(secs => rate_seconds)
            group by floor(extract(epoch from recent.claimed_at) * 30 / rate_seconds)
        ) as merged
    )
    where lanes.subscription_id = log_claim.subscription_id;
end $$;
