-- Closing attempts. A worker says what happened; what follows from it is decided here.

-- An attempt that is being closed.
create type hookspin.closing as (
    place tid, delivery_id uuid, subscription_id uuid, started_at timestamptz, number integer, cycle integer,
    category hookspin.category, status smallint, duration_ms integer, retry_after_seconds bigint, response text
);

-- Takes a JSON array in which each item tells of attempts of one claim that ended alike. A result
-- with a wrong or expired lease changes nothing. Returns the attempts that it closed.
create or replace function hookspin.record_results(results json) returns hookspin.closing[]
language plpgsql as $$
declare
    closings hookspin.closing[];
    at timestamptz;
begin
    with reported as (
        select * from json_to_recordset(results) as result (
            workspace_id text, subscription_id uuid, lease uuid, delivery_ids uuid[], durations_ms integer[],
            status smallint, failure hookspin.category, retry_after_seconds bigint, response text
        )
    ), locked as (
        select from hookspin.lanes
        where subscription_id = any (array(select distinct subscription_id from reported))
        order by subscription_id
        for no key update
    )
    select array_agg((
        delivery.ctid, delivery.id, delivery.subscription_id, delivery.leased_at, delivery.attempt_count, delivery.replay_count,
        case
            when reported.failure not in ('success', 'http_error', 'interrupted') then reported.failure
            when reported.status between 200 and 299 then 'success'
            when reported.status >= 300 then 'http_error'
            else 'protocol_error'
        end,
        reported.status, attempt.duration_ms, reported.retry_after_seconds, reported.response
    )::hookspin.closing)
    into closings
    from reported, lateral (
        select unnest(reported.delivery_ids) as delivery_id, unnest(reported.durations_ms) as duration_ms
    ) as attempt, lateral (
        select queue.ctid, queue.id, queue.subscription_id, queue.leased_at, queue.attempt_count, queue.replay_count
        from hookspin.queue
        where queue.workspace_id = reported.workspace_id and queue.id = attempt.delivery_id
            and queue.lease = reported.lease and queue.subscription_id = reported.subscription_id
            -- Evaluated once, before the first row is locked: lanes come first.
            and (select count(*) from locked) > 0
        for update of queue
    ) as delivery;

    at := hookspin.clock();
    closings := array(
        select distinct on (closing.place) closing from unnest(closings) as closing
        where closing.started_at + hookspin.lease_duration() > at
    );
    perform hookspin.close_attempts(closings, at);
    return closings;
end $$;

-- The caller holds the lanes and the rows.
create or replace function hookspin.close_attempts(closings hookspin.closing[], at timestamptz) returns void
language plpgsql as $$
declare
    revoked uuid[];
    failure hookspin.closing;
    delivered tid[];
    failures hookspin.closing[];
begin
    insert into hookspin.attempts (delivery_id, started_at, number, cycle, category, duration_ms, status, response)
    select delivery_id, started_at, number, cycle, category, duration_ms, status,
        case when category = 'http_error' and response is not null then (
            select left(response, 1024) from hookspin.subscriptions where id = closing.subscription_id and capture_responses
        ) end
    from unnest(closings) as closing;

    revoked := array(
        select seen.id from (select distinct subscription_id as id from unnest(closings)) as seen
        where (
            select case when connection_id is not null then hookspin.stop_reason(subscriptions) end
            from hookspin.subscriptions where subscriptions.id = seen.id
        ) = 'authority_revoked'
    );
    select array_agg(place) filter (where category = 'success' and subscription_id <> all (revoked)),
        array_agg(closing) filter (where category <> 'success' or subscription_id = any (revoked))
    into delivered, failures
    from unnest(closings) as closing;

    if delivered is not null then
        perform hookspin.finish(delivered, 'delivered');
    end if;
    foreach failure in array coalesce(failures, '{}') loop
        perform hookspin.retry_or_finish(failure, at);
    end loop;
    perform hookspin.learn_from(closings, at);
end $$;

create or replace function hookspin.retry_or_finish(attempt hookspin.closing, at timestamptz) returns void
language plpgsql as $$
declare
    delivery hookspin.queue;
    subscription hookspin.subscriptions;
    contract hookspin.contracts;
    waits integer[];
    next_due_at timestamptz;
    ending hookspin.ending;
begin
    select * into delivery from hookspin.queue where ctid = attempt.place;
    select * into subscription from hookspin.subscriptions where id = attempt.subscription_id;
    select * into contract from hookspin.contracts where name = subscription.contract;
    waits := case when delivery.is_test then '{}' else coalesce(subscription.wait_seconds, contract.wait_seconds) end;
    next_due_at := case attempt.category
        when 'interrupted' then delivery.due_at
        else at + hookspin.backoff(waits, contract.jitter, delivery.cycle_attempts, attempt.retry_after_seconds)
    end;
    -- A person's request comes first, since recovery brings back what disabling cancelled.
    ending := coalesce(case when delivery.cancel_requested then 'cancel_requested'::hookspin.ending end,
        hookspin.stop_reason(subscription), case
        when not hookspin.is_retryable(contract, attempt.category, attempt.status) then 'refused'::hookspin.ending
        when delivery.cycle_attempts > cardinality(waits) then 'exhausted'
        when next_due_at > delivery.cycle_started_at + contract.cycle_limit then 'expired'
    end);

    if ending is null then
        update hookspin.queue set stage = 'waiting', due_at = next_due_at, lease = null, leased_at = null
        where ctid = attempt.place;
    else
        perform hookspin.finish(array[attempt.place], ending);
    end if;
end $$;
