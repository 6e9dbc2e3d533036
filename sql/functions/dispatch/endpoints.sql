create or replace function hookspin.slow_answer() returns interval
language sql immutable as $$
    select interval '1 second'
$$;

-- What closed attempts say about their endpoints: each one's share and speed, its breaker, and whether
-- to give up on it. Our own faults say nothing about an endpoint. Their claims must still be stored.
-- Returns the lanes that are ready for a turn.
create or replace function hookspin.update_endpoints(results hookspin.result[], at timestamptz) returns uuid[]
language plpgsql as $$
declare
    changed record;
    ready uuid[];
begin
    for changed in
        with batch as (
            select subscription_id, coalesce(sum(count) filter (where status is not null), 0) as answered,
                max(longest_ms) as longest_ms,
                bool_or(category = 'success') as succeeded, bool_or(category <> 'success') as has_retries,
                bool_or(category = 'timeout') as timed_out,
                sum(count) filter (where is_failure) as failed, (array_agg(category) filter (where is_failure))[1] as category,
                (array_agg(status) filter (where is_failure))[1] as status,
                max(started_at) filter (where category = 'http_error' and status = 410) as gone_at
            from unnest(results), lateral (select category not in ('success', 'missing_configuration', 'interrupted') as is_failure) as kind
            group by subscription_id
        ), updated as (
            update hookspin.lanes set
                ready_at = coalesce(ready_at, case when has_more or has_retries then at end),
                speed = case
                    when timed_out then 'slow'
                    when longest_ms * interval '1 millisecond' <= hookspin.slow_answer() then 'prompt'
                    when longest_ms is not null and speed = 'prompt' then 'untried'
                    else speed
                end,
                -- A share grows only as far as it is used, so a trickle does not earn a flood.
                share = case when timed_out then greatest(hookspin.current_share(share, answered_at, at) / 2, 1) else least(
                    hookspin.current_share(share, answered_at, at) + answered,
                    greatest(hookspin.current_share(share, answered_at, at), hookspin.first_share(), 2 * (
                        select sum(cardinality(delivery_ids)) from hookspin.claims where claims.subscription_id = lanes.subscription_id
                    ))
                ) end,
                answered_at = case when answered > 0 then at else answered_at end,
                failures = case when succeeded then 0 else failures + coalesce(failed, 0) end,
                failing_since = case
                    when succeeded then null
                    when failed is null then failing_since
                    -- After a week with no attempt, old failures are no evidence of an outage.
                    when failed_at > at - interval '168 hours' then coalesce(failing_since, at)
                    else at
                end,
                failed_at = case when failed is null then failed_at else at end,
                last_category = coalesce(category, last_category),
                last_status = case when failed is null then last_status else status end
            from batch
            -- An equality would let the planner walk all lanes and look each up among ours.
            where lanes.subscription_id between batch.subscription_id and batch.subscription_id
            returning lanes as lane, failed is not null as has_failed, gone_at
        )
        select * from updated where (lane).ready_at is not null or (lane).probe_at is not null
    loop
        if changed.has_failed or (changed.lane).probe_at is not null then
            perform hookspin.update_breaker(changed.lane, changed.has_failed, changed.gone_at, at);
        end if;
        ready := ready || (changed.lane).subscription_id;
    end loop;
    return ready;
end $$;

create or replace function hookspin.update_breaker(lane hookspin.lanes, has_failed boolean, gone_at timestamptz, at timestamptz)
returns void
language plpgsql as $$
declare
    -- Waiting as long as the outage has lasted doubles the wait each time.
    next_probe_at constant timestamptz := case when lane.failures >= 20 then
        at + least(greatest(at - lane.failing_since, interval '5 seconds'), interval '5 minutes')
    end;
    subscription hookspin.subscriptions;
    reason text;
begin
    select * into subscription from hookspin.subscriptions
    where id = lane.subscription_id and (select self_service from hookspin.contracts where name = contract);
    if not found then
        return;
    elsif next_probe_at is distinct from lane.probe_at then
        update hookspin.lanes set probe_at = next_probe_at, ready_at = coalesce(ready_at, at) where subscription_id = lane.subscription_id;
    end if;

    reason := case
        -- An attempt from before the last change may have gone to another URL.
        when gone_at >= subscription.updated_at then 'gone'
        when has_failed and lane.failing_since <= at - interval '120 hours' then 'failing'
    end;
    if reason is not null and subscription.state in ('active', 'paused') then
        update hookspin.subscriptions set state = 'disabled', disabled_reason = reason, disabled_at = at, updated_at = at
        where id = subscription.id;
        perform hookspin.announce(subscription.workspace_id, 'subscription.disabled', json_build_object(
            'workspaceId', subscription.workspace_id, 'subscriptionId', subscription.id, 'reason', reason
        ));
    end if;
end $$;
