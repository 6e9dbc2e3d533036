-- Leased deliveries, with all that sending them takes. The arrays hold one item for each delivery,
-- and `subscriptions` is a JSON array. `more` says that another exchange at once may find more.
create type hookspin.claims as (
    subscriptions text, subscription_ids text[], delivery_ids text[], event_ids text[], bodies text[], slots integer[],
    more boolean
);

-- The attempts under way, which are no more than the runs have slots.
create or replace function hookspin.leases() returns table (place tid, id uuid, workspace_id text, subscription_id uuid)
language sql stable as $$
    -- The order and the offset keep a caller's conditions from choosing another index.
    select ctid, id, workspace_id, subscription_id from hookspin.queue where stage = 'leased' order by leased_at offset 0
$$;

-- Starts an attempt for each picked delivery. The caller holds the lanes, so the clock is read,
-- and secrets are handed out, only after every lock.
create or replace function hookspin.lease(picks hookspin.pick[]) returns hookspin.claims
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    lease_ends_at constant timestamptz := at + hookspin.lease_duration();
    -- A lease is good for a delivery only, so the deliveries of one claim can share its id.
    new_lease constant uuid := gen_random_uuid();
    schedule record;
    claims hookspin.claims;
begin
    update hookspin.lanes set
        in_flight = in_flight + cardinality(pick.places),
        resume_id = pick.resume_id,
        rewound_at = pick.rewound_at,
        -- The probe's result sets the next one's time. This only covers a probe that is lost.
        probe_at = case when probe_at is not null then lease_ends_at end
    from unnest(picks) as pick
    -- An equality would let the planner walk all lanes and look each up among ours.
    where lanes.subscription_id between pick.subscription_id and pick.subscription_id;

    perform hookspin.log_claim(pick.subscription_id, cardinality(pick.places), pick.rate_seconds, at)
    from unnest(picks) as pick
    where pick.rate_seconds is not null;

    -- One update for each schedule, of which there are few, costs far less than a join for each row.
    for schedule in
        select pick.wait_seconds, pick.jitter, array_agg(chosen.place) as places
        from unnest(picks) as pick, unnest(pick.places) as chosen (place)
        group by pick.wait_seconds, pick.jitter
    loop
        with leased as (
            update hookspin.queue set
                stage = 'leased',
                lease = new_lease,
                leased_at = at,
                attempt_count = attempt_count + 1,
                cycle_attempts = cycle_attempts + 1,
                due_at = lease_ends_at + hookspin.backoff(schedule.wait_seconds, schedule.jitter, cycle_attempts + 1)
            where queue.ctid = any (schedule.places)
            returning queue.id, queue.event_id, queue.subscription_id, queue.workspace_id, queue.slots
        )
        select null, claims.subscription_ids || array_agg(leased.subscription_id::text),
            claims.delivery_ids || array_agg(leased.id::text), claims.event_ids || array_agg(leased.event_id::text),
            claims.bodies || array_agg((
                select events.body from hookspin.events
                where events.workspace_id = leased.workspace_id and events.id = leased.event_id
            )),
            claims.slots || array_agg(leased.slots::integer), false
        into claims from leased;
    end loop;

    claims.subscriptions := (
        select json_agg(json_build_object(
            'id', subscription.id, 'workspace_id', subscription.workspace_id, 'contract', subscription.contract,
            'url', subscription.url, 'budget_ms', (select budget_ms from hookspin.contracts where name = subscription.contract),
            'sealed_secrets', array(
                select sealed from hookspin.secrets
                where secrets.subscription_id = subscription.id and coalesce(secrets.expires_at > at, true)
                order by number
            ),
            'sealed_headers', subscription.sealed_headers, 'capture_responses', subscription.capture_responses,
            'lease', new_lease
        ))
        from unnest(picks) as pick, lateral (
            select * from hookspin.subscriptions where subscriptions.id = pick.subscription_id limit 1
        ) as subscription
    );
    return claims;
end $$;
