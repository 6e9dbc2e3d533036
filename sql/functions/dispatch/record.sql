-- Closing attempts. A run says what happened; what follows from it is decided here.

-- Attempts of one claim that ended alike, as a run reports them.
create type hookspin.report as (
    workspace_id text, subscription_id uuid, lease uuid, delivery_ids uuid[], durations_ms integer[],
    status smallint, failure hookspin.category, retry_after_seconds bigint, response text
);

-- The same once checked against their claim.
create type hookspin.result as (
    subscription_id uuid, lease uuid, started_at timestamptz, category hookspin.category, status smallint,
    count integer, longest_ms integer, total_ms bigint, workspace_id text, delivery_ids uuid[], durations_ms integer[],
    retry_after_seconds bigint, response text
);

-- Takes a JSON array of reports. A result with a wrong or expired lease changes nothing.
create or replace function hookspin.accept_reports(reported json) returns hookspin.result[]
language plpgsql as $$
declare
    reports constant hookspin.report[] := array(select json_populate_recordset(null::hookspin.report, reported));
    at timestamptz;
begin
    perform from hookspin.lanes where subscription_id = any (array(select subscription_id from unnest(reports)))
    order by subscription_id for no key update;
    at := hookspin.clock();
    return array(
        select (
            subscription_id, lease, leased_at,
            case
                when failure not in ('success', 'http_error', 'interrupted') then failure
                when status between 200 and 299 then 'success'
                when status >= 300 then 'http_error'
                else 'protocol_error'
            end,
            status, count, longest_ms, total_ms, workspace_id, ids, durations, retry_after_seconds, response
        )::hookspin.result
        from unnest(reports) as report, lateral (
            select leased_at, delivery_ids as leased from hookspin.claims
            where subscription_id = report.subscription_id and lease = report.lease and workspace_id = report.workspace_id
                and leased_at + hookspin.lease_duration() > at
            offset 0
        ) as claim, lateral (
            select count(*), max(ms) as longest_ms, sum(ms) as total_ms, array_agg(id) as ids, array_agg(ms) as durations
            from (select unnest(delivery_ids) as id, unnest(durations_ms) as ms) as attempt where id = any (leased)
        ) as accepted
        where count > 0
    );
end $$;

-- The caller holds the lanes. Returns those that now have something to send.
create or replace function hookspin.close_attempts(results hookspin.result[]) returns uuid[]
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    completions hookspin.completion[];
    failures hookspin.result[];
    ready uuid[];
begin
    select array_agg((workspace_id, delivery_ids, 'delivered', started_at, durations_ms, status)::hookspin.completion) filter (where delivers),
        array_agg(result) filter (where not delivers)
    into completions, failures
    from (
        -- After a revocation even a 2xx does not deliver.
        select result, result.*, category = 'success' and (
            select hookspin.stop_reason(subscriptions) from hookspin.subscriptions where id = subscription_id and connection_id is not null
        ) is distinct from 'authority_revoked' as delivers
        from unnest(results) as result offset 0
    ) as judged;
    if failures is not null then
        completions := completions || hookspin.schedule_retries(failures, at);
    end if;
    perform hookspin.finish(completions);
    ready := hookspin.update_endpoints(results, at);

    merge into hookspin.claims using (
        select array_agg(id) as ids,
            (select ctid from hookspin.claims where subscription_id = attempt.subscription_id and lease = attempt.lease) as address
        from (select subscription_id, lease, unnest(delivery_ids) as id from unnest(results)) as attempt group by subscription_id, lease
    ) as closed on claims.ctid = closed.address
    when matched and delivery_ids <@ ids then delete
    when matched then update set delivery_ids = array(select id from unnest(delivery_ids) as id where id <> all (ids));
    return ready;
end $$;

-- Keeps each attempt and sets its delivery's next time. Returns the deliveries that get no retry.
create or replace function hookspin.schedule_retries(failures hookspin.result[], at timestamptz) returns hookspin.completion[]
language plpgsql as $$
declare
    completions hookspin.completion[];
begin
    with judged as materialized (
        select distinct on (delivery_id) result.*, attempt.*, delivery.ctid as address, delivery.attempt_count + 1 as number, delivery.replay_count, retry.due_at,
            (subscription).capture_responses and category = 'http_error' as is_captured,
            -- A person's request comes first, since recovery brings back what disabling cancelled.
            coalesce(case when cancel_requested then 'cancel_requested'::hookspin.ending end, hookspin.stop_reason(subscription), case
                when not hookspin.is_retryable(contract, category, status) then 'refused'::hookspin.ending
                when is_test or cycle_attempts >= cardinality(waits) then 'exhausted'
                when retry.due_at > cycle_started_at + (contract).cycle_limit then 'expired'
            end) as ending
        from unnest(failures) as result, hookspin.lane_facts(result.subscription_id),
            coalesce((subscription).wait_seconds, (contract).wait_seconds) as waits,
            unnest(delivery_ids, durations_ms) as attempt (delivery_id, duration_ms),
            lateral (select ctid, * from hookspin.queue where workspace_id = result.workspace_id and id = delivery_id offset 0) as delivery,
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
    select array(select (workspace_id, array[delivery_id], ending, null, null, null)::hookspin.completion from judged where ending is not null)
    into completions;
    return completions;
end $$;
