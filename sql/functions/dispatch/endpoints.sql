-- What closed attempts say about their endpoints: each one's share and speed, its breaker, and whether
-- to give up on it. Our own faults, a template's and failed tests say nothing about an endpoint.

create or replace function hookspin.slow_answer() returns interval
language sql immutable as $$
    select interval '1 second'
$$;

-- Returns the lanes that are ready for a turn.
create or replace function hookspin.update_endpoints(results hookspin.result[], at timestamptz) returns uuid[]
language plpgsql as $$
declare
    slow_ms constant integer := extract(epoch from hookspin.slow_answer()) * 1000;
    changed record;
    ready uuid[];
begin
    for changed in
        update hookspin.lanes set
            ready_at = coalesce(ready_at, case when has_more or has_retries then at end),
            speed = case
                when timed_out then 'slow'
                when not was_slow then 'prompt'
                when was_slow is null then speed
                when speed = 'prompt' then 'untried' else 'slow'
            end,
            -- A share grows only as far as it is used, so a trickle does not earn a flood.
            share = case
                when timed_out or is_overloaded then greatest(hookspin.current_share(share, answered_at, at) / 2, 1)
                else least(hookspin.current_share(share, answered_at, at) + answered,
                    greatest(hookspin.current_share(share, answered_at, at), hookspin.first_share(), 2 * in_flight))
            end,
            answered_at = case when answered > 0 then at else answered_at end,
            pace_accepted = pace_accepted + succeeded, refusals = greatest(refusals - succeeded / 10::double precision, 0),
            failures = case when succeeded > 0 then 0 else failures end,
            failing_since = case when succeeded = 0 then failing_since end
        from (
            select subscription_id, sum(requests * (category = 'success')::integer) as succeeded,
                sum(requests * (status is not null and counts)::integer) as answered, max(in_flight) as in_flight,
                bool_or(slow_ms < any (durations_ms)) filter (where counts) as was_slow, bool_or(category <> 'success') as has_retries, bool_or(counts) as is_news,
                bool_or(category = 'timeout' and counts) as timed_out, bool_or(hookspin.is_overload(status) and counts) as is_overloaded,
                array_agg(result) filter (where counts and category not in ('success', 'missing_configuration', 'interrupted')) as failed
            from (select result, result.*, category = 'success' or not (is_test or category = 'template_error') as counts from unnest(results) as result) as judged
            group by subscription_id
        ) as summary
        -- An equality would let the planner walk all lanes and look each up among ours.
        where lanes.subscription_id between summary.subscription_id and summary.subscription_id
        returning lanes.subscription_id, ready_at, failed, succeeded > 0 as has_succeeded, probe_at is not null and is_news as was_probed
    loop
        if changed.failed is not null or changed.was_probed then
            perform hookspin.count_failures(changed.subscription_id, changed.failed, changed.has_succeeded, at);
        end if;
        if changed.ready_at is not null or changed.was_probed then
            ready := ready || changed.subscription_id;
        end if;
    end loop;
    return ready;
end $$;

-- Notes an endpoint's failures and, where the contract allows, backs off from it or opens or closes its breaker.
create or replace function hookspin.count_failures(lane_id uuid, failures hookspin.result[], has_succeeded boolean, at timestamptz)
returns void
language plpgsql as $$
declare
    facts record;
    lane hookspin.lanes;
    subscription hookspin.subscriptions;
    failure hookspin.result;
    refused hookspin.result[];
    reason text;
begin
    select * into facts from hookspin.lane_facts(lane_id);
    lane := facts.lane;
    subscription := case when (facts.contract).self_service then facts.subscription end;
    foreach failure in array coalesce(failures, '{}') loop
        if not has_succeeded then
            lane.failures := lane.failures + failure.requests;
            -- After a week with no attempt, old failures are no evidence of an outage.
            lane.failing_since := coalesce(case when lane.failed_at > at - interval '168 hours' then lane.failing_since end, at);
        end if;
        lane.failed_at := at;
        lane.last_category := failure.category;
        lane.last_status := failure.status;
        continue when subscription.id is null;

        if failure.status in (429, 503) then
            refused := refused || failure;
        elsif failure.category = 'timeout' and not has_succeeded then
            -- The host never notices that an HTTP/2 connection has gone silent.
            lane.is_respelled := not failure.is_respelled;
        elsif failure.status < 500 then
            -- A proxy may route by the exact spelling.
            lane.is_respelled := false;
            -- An attempt from before the last change may have gone to another URL.
            if failure.status = 410 and failure.started_at >= subscription.updated_at then
                reason := 'gone';
            elsif failure.status = 413 and failure.is_batch then
                lane := hookspin.shrink_batches(lane, failure, at);
            end if;
        end if;
        reason := coalesce(reason, case when lane.failing_since <= at - interval '120 hours' then 'failing' end);
    end loop;
    if refused is not null then
        lane := hookspin.slow_down(lane, refused, case when subscription.ordered then hookspin.first_wait(subscription) end, at);
    end if;

    update hookspin.lanes set
        (failures, failing_since, failed_at, last_category, last_status, is_respelled, batch_bytes, batch_refused_at)
            = (lane.failures, lane.failing_since, lane.failed_at, lane.last_category, lane.last_status, lane.is_respelled, lane.batch_bytes, lane.batch_refused_at),
        (next_request_at, pace, paced_since, pace_span, pace_accepted, refusals, futile_cuts)
            = (lane.next_request_at, lane.pace, lane.paced_since, lane.pace_span, lane.pace_accepted, lane.refusals, lane.futile_cuts),
        -- Waiting as long as the outage has lasted doubles the wait each time.
        probe_at = case when lane.failures >= 20 and subscription.id is not null then
            at + least(greatest(at - lane.failing_since, interval '5 seconds'), interval '5 minutes')
        end,
        ready_at = coalesce(ready_at, at)
    where subscription_id = lane.subscription_id;

    if reason is not null and subscription.state in ('active', 'paused') then
        perform hookspin.change_state(subscription, 'disabled', 'hookspin', null, reason);
        perform hookspin.announce(subscription.workspace_id, 'subscription.disabled', json_build_object(
            'workspaceId', subscription.workspace_id, 'subscriptionId', subscription.id, 'reason', reason
        ));
    end if;
end $$;
