-- Closing attempts. A run says what happened; what follows from it is decided here.

-- Attempts of one claim that ended alike, as a run reports them.
create type hookspin.report as (
    workspace_id text, subscription_id uuid, lease uuid, delivery_ids uuid[], durations_ms integer[],
    status smallint, failure hookspin.category, retry_after_seconds bigint, response text
);

create type hookspin.attempt_result as (
    subscription_id uuid, lease uuid, delivery_id uuid, started_at timestamptz, category hookspin.category,
    duration_ms integer, status smallint, workspace_id text, retry_after_seconds bigint, response text
);

-- Takes a JSON array of reports. A result with a wrong or expired lease changes nothing.
create or replace function hookspin.record_results(reported json) returns hookspin.attempt_result[]
language plpgsql as $$
declare
    reports constant hookspin.report[] := array(select json_populate_recordset(null::hookspin.report, reported));
    at timestamptz;
begin
    perform from hookspin.lanes where subscription_id = any (array(select subscription_id from unnest(reports)))
    order by subscription_id for no key update;
    at := hookspin.clock();
    return hookspin.close_attempts(array(
        select distinct on (attempt.id) (
            report.subscription_id, report.lease, attempt.id, claim.leased_at,
            case
                when report.failure not in ('success', 'http_error', 'interrupted') then report.failure
                when report.status between 200 and 299 then 'success'
                when report.status >= 300 then 'http_error'
                else 'protocol_error'
            end,
            attempt.duration_ms, report.status, report.workspace_id, report.retry_after_seconds, report.response
        )::hookspin.attempt_result
        from unnest(reports) as report, lateral (
            select * from hookspin.claims
            where subscription_id = report.subscription_id and lease = report.lease and workspace_id = report.workspace_id
                and leased_at + hookspin.lease_duration() > at
            offset 0
        ) as claim, lateral (select unnest(report.delivery_ids) as id, unnest(report.durations_ms) as duration_ms) as attempt
        where attempt.id = any (claim.delivery_ids)
    ), at);
end $$;

-- The caller holds the lanes. Returns what it was given.
create or replace function hookspin.close_attempts(results hookspin.attempt_result[], at timestamptz) returns hookspin.attempt_result[]
language plpgsql as $$
declare
    -- For these even a 2xx does not deliver.
    revoked constant uuid[] := array(
        select lane_id from (select subscription_id as lane_id from unnest(results) group by 1 offset 0) as lanes
        where (select hookspin.stop_reason(subscriptions) from hookspin.subscriptions where id = lane_id and connection_id is not null)
            = 'authority_revoked'
    );
    completions hookspin.completion[];
    failures hookspin.attempt_result[];
begin
    select array_agg((workspace_id, delivery_id, 'delivered', started_at, duration_ms, status)::hookspin.completion)
            filter (where category = 'success' and subscription_id <> all (revoked)),
        array_agg(result) filter (where category <> 'success' or subscription_id = any (revoked))
    into completions, failures from unnest(results) as result;
    if failures is not null then
        completions := completions || hookspin.schedule_retries(failures, at);
    end if;
    perform hookspin.finish(completions);
    perform hookspin.update_endpoints(results, at);

    merge into hookspin.claims using (
        select array_agg(delivery_id) as ids,
            (select ctid from hookspin.claims where subscription_id = result.subscription_id and lease = result.lease) as address
        from unnest(results) as result group by subscription_id, lease
    ) as closed on claims.ctid = closed.address
    when matched and cardinality(delivery_ids) = cardinality(ids) then delete
    when matched then update set delivery_ids = array(select id from unnest(delivery_ids) as id where id <> all (ids));
    return results;
end $$;

-- Keeps each attempt and sets its delivery's next time. Returns the deliveries that get no retry.
create or replace function hookspin.schedule_retries(failures hookspin.attempt_result[], at timestamptz) returns hookspin.completion[]
language plpgsql as $$
declare
    completions hookspin.completion[];
begin
    with judged as materialized (
        select result.*, delivery.ctid as address, delivery.attempt_count + 1 as number, delivery.replay_count, retry.due_at,
            (subscription).capture_responses and category = 'http_error' as is_captured,
            -- A person's request comes first, since recovery brings back what disabling cancelled.
            coalesce(case when cancel_requested then 'cancel_requested'::hookspin.ending end, hookspin.stop_reason(subscription), case
                when not hookspin.is_retryable(contract, category, status) then 'refused'::hookspin.ending
                when is_test or cycle_attempts >= cardinality(waits) then 'exhausted'
                when retry.due_at > cycle_started_at + (contract).cycle_limit then 'expired'
            end) as ending
        from unnest(failures) as result, hookspin.lane_facts(result.subscription_id),
            coalesce((subscription).wait_seconds, (contract).wait_seconds) as waits,
            lateral (select ctid, * from hookspin.queue where workspace_id = result.workspace_id and id = result.delivery_id offset 0) as delivery,
            lateral (
                -- A lost attempt's wait counts from its lease's expiry, however late that is noticed.
                select case category when 'interrupted' then started_at + hookspin.lease_duration() else at end
                    + hookspin.backoff(waits, (contract).jitter, cycle_attempts + 1, retry_after_seconds) as due_at
            ) as retry
    ), kept as (
        insert into hookspin.attempts (delivery_id, started_at, number, cycle, category, duration_ms, status, response)
        select delivery_id, started_at, number, replay_count, category, duration_ms, status, case when is_captured then left(response, 1024) end
        from judged
    ), counted as (
        update hookspin.queue set stage = 'waiting', due_at = judged.due_at, attempt_count = number, cycle_attempts = cycle_attempts + 1
        from judged where queue.ctid = address
    )
    select array(select (workspace_id, delivery_id, ending, null, null, null)::hookspin.completion from judged where ending is not null)
    into completions;
    return completions;
end $$;
