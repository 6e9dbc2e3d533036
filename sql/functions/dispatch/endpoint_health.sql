-- What closed attempts say about their endpoints: each one's share of slots, its breaker, and
-- whether to give up on it. Our own faults say nothing about an endpoint.
create or replace function hookspin.learn_from(closings hookspin.closing[], at timestamptz) returns void
language plpgsql as $$
declare
    troubled record;
begin
    for troubled in
        with batch as (
            select subscription_id, count(*) as closed, count(status) as answered,
                bool_or(category = 'success') as succeeded, bool_or(category = 'timeout') as timed_out,
                array_agg(closing) filter (where category not in ('success', 'missing_configuration', 'interrupted')) as failed,
                max(started_at) filter (where category = 'http_error' and status = 410) as gone_at
            from unnest(closings) as closing
            group by subscription_id
        ), updated as (
            update hookspin.lanes set
                in_flight = in_flight - batch.closed,
                -- A share grows only as far as it is used, so a trickle does not earn a flood.
                share = case
                    when batch.timed_out then greatest(hookspin.current_share(lanes, at) / 2, 1)
                    else greatest(
                        hookspin.current_share(lanes, at),
                        least(hookspin.current_share(lanes, at) + batch.answered, greatest(2 * in_flight, 4))
                    )
                end,
                answered_at = case when batch.answered > 0 then at else answered_at end,
                failures = case when batch.succeeded then 0 else failures + coalesce(cardinality(batch.failed), 0) end,
                failing_since = case
                    when batch.succeeded then null
                    when batch.failed is null then failing_since
                    -- After a week with no attempt, old failures are no evidence of an outage.
                    when failed_at > at - interval '168 hours' then coalesce(failing_since, at)
                    else at
                end,
                failed_at = case when batch.failed is null then failed_at else at end,
                last_category = coalesce((batch.failed[1]).category, last_category),
                last_status = case when batch.failed is null then last_status else (batch.failed[1]).status end
            from batch
            -- An equality would let the planner walk all lanes and look each up among ours.
            where lanes.subscription_id between batch.subscription_id and batch.subscription_id
            returning lanes as lane, batch.failed is not null as failed, batch.gone_at
        )
        select * from updated where failed or (lane).probe_at is not null
    loop
        perform hookspin.tend_troubled(troubled.lane, troubled.failed, troubled.gone_at, at);
    end loop;
end $$;

create or replace function hookspin.tend_troubled(lane hookspin.lanes, failed boolean, gone_at timestamptz, at timestamptz)
returns void
language plpgsql as $$
declare
    subscription hookspin.subscriptions;
    next_probe_at timestamptz;
    reason text;
begin
    select * into subscription from hookspin.subscriptions where id = lane.subscription_id;
    if not (select self_service from hookspin.contracts where name = subscription.contract) then
        return;
    end if;

    -- Waiting as long as the outage has lasted doubles the wait each time.
    if lane.failures >= 20 then
        next_probe_at := at + least(greatest(at - lane.failing_since, interval '5 seconds'), interval '5 minutes');
    end if;
    if next_probe_at is distinct from lane.probe_at then
        update hookspin.lanes set probe_at = next_probe_at where subscription_id = lane.subscription_id;
        perform hookspin.request_review(lane.subscription_id);
    end if;

    reason := case
        -- An attempt from before the last change may have gone to another URL.
        when gone_at >= subscription.updated_at then 'gone'
        when failed and lane.failing_since <= at - interval '120 hours' then 'failing'
    end;
    if reason is not null and subscription.state in ('active', 'paused') then
        update hookspin.subscriptions set state = 'disabled', disabled_reason = reason, disabled_at = at, updated_at = at
        where id = subscription.id;
        perform hookspin.announce(subscription.workspace_id, 'subscription.disabled', json_build_object(
            'workspaceId', subscription.workspace_id, 'subscriptionId', subscription.id, 'reason', reason
        ));
    end if;
end $$;
