-- A share that was earned a while ago says little about the endpoint now.
create or replace function hookspin.current_share(lane hookspin.lanes, at timestamptz) returns integer
language sql stable as $$
    select case when lane.answered_at > at - interval '1 minute' then lane.share else least(lane.share, 4) end
$$;

-- The attempts that count against a rate limit now. Those far in the future were logged before the
-- clock stepped back.
create or replace function hookspin.recent_claims(lane hookspin.lanes, rate_period interval, at timestamptz)
returns table (used bigint, oldest timestamptz)
language sql stable as $$
    select coalesce(sum(recent.count), 0), min(recent.claimed_at)
    from unnest(lane.claimed_at, lane.claimed_counts) as recent (claimed_at, count)
    where recent.claimed_at > at - rate_period and recent.claimed_at < at + rate_period
$$;

-- How many attempts a subscription may start now, under every limit and pause. When only time can
-- change an answer of none, opens_at says when.
create or replace function hookspin.allowance(
    subscription hookspin.subscriptions, contract hookspin.contracts, lane hookspin.lanes, at timestamptz,
    out attempts integer, out opens_at timestamptz
)
language plpgsql stable as $$
declare
    rate_count constant integer := coalesce(subscription.rate_count, contract.default_rate_count);
    rate_period interval;
    used bigint;
    oldest timestamptz;
begin
    attempts := least(
        hookspin.current_share(lane, at), coalesce(subscription.max_in_flight, 256), contract.max_in_flight
    ) - lane.in_flight;

    if subscription.state = 'paused' then
        opens_at := 'infinity';
    elsif lane.probe_at > at then
        opens_at := lane.probe_at;
    elsif lane.probe_at is not null then
        attempts := least(attempts, 1);
    end if;

    if rate_count is not null then
        rate_period := make_interval(secs => coalesce(subscription.rate_seconds, contract.default_rate_seconds));
        select recent.used, recent.oldest into used, oldest from hookspin.recent_claims(lane, rate_period, at) as recent;
        attempts := least(attempts, rate_count - used);
        if used >= rate_count then
            opens_at := greatest(opens_at, oldest + rate_period);
        end if;
    end if;

    if attempts < 0 or opens_at is not null then
        attempts := 0;
    end if;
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
