-- Each contract's retry policy. Its signature scheme is the file of the same name in src/signing.
insert into hookspin.contracts (
    name, budget_ms, wait_seconds, jitter, cycle_limit, retries_408, retries_any_status,
    rotation_grace, max_in_flight, default_rate_count, default_rate_seconds, self_service, replays_only_failures, operator_may_replay
) values
    ('standard', 15000, '{5, 300, 1800, 7200, 18000, 36000, 50400, 72000, 86400}', 0.1, null, true, true,
     '24 hours', null, null, null, true, false, true),
    ('automcp', 10000, '{30, 90, 270, 810, 2430, 7290, 21870}', 0.2, '24 hours', false, false,
     '24 hours', null, null, null, false, false, true),
    -- Hermes admits 30 a minute, and the five in flight may arrive in the next window.
    ('hermes', 10000, '{30, 120, 600, 1800, 7200, 21600, 86400}', 0, null, true, false,
     '0', 5, 25, 60, false, true, false)
on conflict (name) do update set
    budget_ms = excluded.budget_ms, wait_seconds = excluded.wait_seconds, jitter = excluded.jitter,
    cycle_limit = excluded.cycle_limit, retries_408 = excluded.retries_408,
    retries_any_status = excluded.retries_any_status, rotation_grace = excluded.rotation_grace,
    max_in_flight = excluded.max_in_flight, default_rate_count = excluded.default_rate_count,
    default_rate_seconds = excluded.default_rate_seconds, self_service = excluded.self_service,
    replays_only_failures = excluded.replays_only_failures, operator_may_replay = excluded.operator_may_replay;

create or replace function hookspin.is_retryable(
    contract hookspin.contracts, category hookspin.category, status smallint
) returns boolean
language sql immutable as $$
    select case
        when category <> 'http_error' then category::text not in ('destination_rejected', 'template_error')
        when status = 410 then false
        when status = 408 then contract.retries_408
        else status = 429 or status >= 500 or contract.retries_any_status
    end
$$;

-- The wait after a cycle's nth attempt, longer by the fraction `jitter`. Retry-After can only lengthen it, and nothing passes 24 hours.
create or replace function hookspin.backoff(
    wait_seconds integer[], jitter double precision, attempt integer, retry_after_seconds bigint default null
) returns interval
language sql immutable as $$
    select make_interval(secs => least(
        86400, greatest(0, wait_seconds[attempt] * (1 + jitter), retry_after_seconds)
    ))
$$;

create or replace function hookspin.first_wait(subscription hookspin.subscriptions) returns interval
language sql stable as $$
    select (coalesce(subscription.wait_seconds, wait_seconds))[1] * interval '1 second' from hookspin.contracts where name = subscription.contract
$$;

create or replace function hookspin.state_of(ending hookspin.ending) returns text
language sql immutable
return case
    when ending = 'delivered' then 'succeeded'
    when ending in ('exhausted', 'refused', 'expired') then 'failed'
    when ending is not null then 'cancelled'
end;

-- Why a subscription's work must be cancelled, or null while it may go on.
create or replace function hookspin.stop_reason(subscription hookspin.subscriptions) returns hookspin.ending
language sql stable as $$
    select case
        when subscription.connection_id is not null
            and not hookspin.is_authorised(subscription.workspace_id, subscription.connection_id, subscription.agent_id)
            then 'authority_revoked'::hookspin.ending
        when subscription.state = 'disabled' then 'subscription_disabled'
        when subscription.state = 'deleted' then 'subscription_deleted'
    end
$$;
