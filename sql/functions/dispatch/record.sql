-- Closing attempts. A run says what happened; what follows from it is decided here.

-- Requests of one claim that ended alike, as a run reports them. A batch has one duration for all.
-- With no `delivery_ids` they are the whole claim, in its order.
create type hookspin.report as (
    subscription_id uuid, lease uuid, delivery_ids uuid[], durations_ms integer[], status smallint, failure hookspin.category,
    resends smallint, retry_after_seconds bigint, response text, location text
);

-- The same once checked against their claim, with a duration for each delivery. `address` is the claim's row.
create type hookspin.result as (
    subscription_id uuid, workspace_id text, started_at timestamptz, is_batch boolean, is_test boolean, is_respelled boolean,
    is_bound boolean, in_flight integer,
    address tid, is_whole_claim boolean, delivery_ids uuid[], requests integer, category hookspin.category, status smallint,
    durations_ms integer[], resends smallint, retry_after_seconds bigint, response text, location text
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
            subscription_id, workspace_id, leased_at, is_batch, is_test, is_respelled, is_bound, in_flight, address, is_whole, ids, hookspin.requests_in(is_batch, ids),
            case
                when failure not in ('success', 'http_error', 'interrupted') then failure
                when status between 200 and 299 then 'success'
                when status >= 300 then 'http_error'
                else 'protocol_error'
            end,
            status,
            case
                when is_batch then array_fill(durations_ms[1], array[cardinality(ids)])
                when is_whole then durations_ms
                else array(select ms from unnest(delivery_ids, durations_ms) as attempt (id, ms) where id = any (ids))
            end,
            resends, retry_after_seconds, response, location
        )::hookspin.result
        from unnest(reports) as report, lateral (
            select ctid as address, workspace_id, leased_at, is_batch, is_test, is_respelled, is_bound, in_flight, is_whole,
                -- After a lost answer, a run reports again what has been recorded, along with what is new.
                case when is_whole then claims.delivery_ids else array(
                    select id from unnest(report.delivery_ids) as id where id = any (claims.delivery_ids)
                ) end as ids
            from hookspin.claims, lateral (select is_batch or report.delivery_ids is null as is_whole) as extent
            where subscription_id = report.subscription_id and lease = report.lease and leased_at + hookspin.lease_duration() > at
            offset 0
        ) as claim
        where ids <> '{}'
    );
end $$;

-- The caller holds the lanes. Returns those that now have something to send.
create or replace function hookspin.close_attempts(results hookspin.result[]) returns uuid[]
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    completions hookspin.completion[];
    failures hookspin.result[];
    whole_claims tid[];
    ready uuid[];
begin
    select array_agg((workspace_id, delivery_ids, 'delivered', started_at, durations_ms, status, resends)::hookspin.completion) filter (where delivers),
        array_agg(result) filter (where not delivers), array_agg(address) filter (where is_whole_claim)
    into completions, failures, whole_claims
    from (
        -- After a revocation even a 2xx does not deliver.
        select result, result.*, category = 'success' and (not is_bound or (
            select hookspin.stop_reason(subscriptions) from hookspin.subscriptions where id = subscription_id
        ) is distinct from 'authority_revoked') as delivers
        from unnest(results) as result
    ) as judged;
    if failures is not null then
        completions := completions || hookspin.schedule_retries(failures, at);
    end if;
    perform hookspin.finish(completions);
    ready := hookspin.update_endpoints(results, at);

    delete from hookspin.claims where ctid = any (whole_claims);
    if cardinality(whole_claims) is distinct from cardinality(results) then
        merge into hookspin.claims using (
            select address, array_agg(id) as ids
            from (select address, unnest(delivery_ids) as id from unnest(results) where not is_whole_claim) as attempt group by address
        ) as closed on claims.ctid = closed.address
        when matched and delivery_ids <@ ids then delete
        when matched then update set delivery_ids = array(select id from unnest(delivery_ids) as id where id <> all (ids));
    end if;
    return ready;
end $$;

-- Keeps each attempt and sets its delivery's next time. Returns the deliveries that get no retry.
create or replace function hookspin.schedule_retries(failures hookspin.result[], at timestamptz) returns hookspin.completion[]
language plpgsql as $$
declare
    completions hookspin.completion[];
begin
    with judged as materialized (
        select distinct on (delivery_id) result.subscription_id, result.workspace_id, started_at, category, status, resends, attempt.*,
            delivery.ctid as address, delivery.attempt_count + 1 as number, delivery.replay_count, retry.due_at,
            case when category = 'template_error' or ((subscription).capture_responses and category = 'http_error') then left(response, 1024) end as response,
            case when (subscription).capture_responses and status between 300 and 399 then left(location, 1024) end as location,
            -- One event may be why a batch fails. Smaller and smaller batches find it, at less cost than sending each alone.
            case
                when not is_batch or status in (429, 503) or category in ('missing_configuration', 'interrupted') then batch_limit
                when batch_limit is null then floor(sqrt(cardinality(delivery_ids)))
                else 1
            end as batch_limit,
            -- A person's request comes first, since recovery brings back what disabling cancelled.
            coalesce(case when cancel_requested then 'cancel_requested'::hookspin.ending end, hookspin.stop_reason(subscription), case
                when not hookspin.is_retryable(contract, category, status) then 'refused'::hookspin.ending
                when delivery.is_test or cycle_attempts >= cardinality(waits) then 'exhausted'
                when retry.due_at > cycle_started_at + (contract).cycle_limit then 'expired'
            end) as ending
        -- A batch's deliveries share their jitter, so that they come due together.
        from (select *, case when is_batch then random() end as shared_draw from unnest(failures)) as result,
            hookspin.lane_facts(result.subscription_id),
            coalesce((subscription).wait_seconds, (contract).wait_seconds) as waits,
            unnest(delivery_ids, durations_ms) as attempt (delivery_id, duration_ms),
            lateral (select ctid, * from hookspin.queue where workspace_id = result.workspace_id and id = delivery_id offset 0) as delivery,
            lateral (
                -- A lost attempt's wait counts from its lease's expiry, however late that is noticed.
                select case category when 'interrupted' then started_at + hookspin.lease_duration() else at end + hookspin.backoff(
                    waits, (contract).jitter * coalesce(shared_draw, random()), cycle_attempts + 1, retry_after_seconds) as due_at
            ) as retry
    ), kept as (
        insert into hookspin.attempts (delivery_id, started_at, number, cycle, category, duration_ms, status, response, resends, location)
        select delivery_id, started_at, number, replay_count, category, duration_ms, status, response, resends, location from judged
    ), ranked as (
        insert into hookspin.endpoint_failures
        select subscription_id, date_bin('10 minutes', at, 'epoch'), count(*), (array_agg(category))[1], (array_agg(status))[1]
        from judged where category <> 'success' group by subscription_id
        on conflict on constraint endpoint_failures_pkey do update set
            failures = endpoint_failures.failures + excluded.failures, last_category = excluded.last_category, last_status = excluded.last_status
    ), counted as (
        update hookspin.queue set
            stage = 'waiting', due_at = judged.due_at, attempt_count = number, cycle_attempts = cycle_attempts + 1, batch_limit = judged.batch_limit
        from judged where queue.ctid = address
    )
    select array(select hookspin.without_attempt(workspace_id, array[delivery_id], ending) from judged where ending is not null)
    into completions;
    return completions;
end $$;
