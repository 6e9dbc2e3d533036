-- The attempts under way, which are no more than the runs have slots.
create or replace function hookspin.leases() returns table (place tid, id uuid, workspace_id text, subscription_id uuid)
language sql stable as $$
    -- The order and the offset keep a caller's conditions from choosing another index.
    select ctid, id, workspace_id, subscription_id from hookspin.queue where stage = 'leased' order by leased_at offset 0
$$;

-- Starts an attempt for each picked delivery. The caller holds the lanes, so the clock is read,
-- and secrets are handed out, only after every lock.
create or replace function hookspin.lease(picks hookspin.pick[]) returns setof hookspin.claim
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    lease_ends_at constant timestamptz := at + hookspin.lease_duration();
    -- A lease is good for a delivery only, so the deliveries of one claim can share its id.
    new_lease constant uuid := gen_random_uuid();
    schedule record;
begin
    -- An attempt must be durable before its request leaves, whatever the server's default is.
    if current_setting('synchronous_commit') = 'off' then
        perform set_config('synchronous_commit', 'on', true);
    end if;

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
        return query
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
        ), batches as (
            select leased.subscription_id,
                array_agg(leased.id::text) as delivery_ids, array_agg(leased.event_id::text) as event_ids,
                array_agg((
                    select events.body from hookspin.events
                    where events.workspace_id = leased.workspace_id and events.id = leased.event_id
                )) as bodies,
                array_agg(leased.slots::integer) as slots
            from leased
            group by leased.subscription_id
        )
        select subscription.workspace_id collate "default", batches.subscription_id::text, subscription.contract collate "default",
            subscription.url, (select budget_ms from hookspin.contracts where name = subscription.contract),
            array(
                select sealed from hookspin.secrets
                where secrets.subscription_id = batches.subscription_id and coalesce(secrets.expires_at > at, true)
                order by number
            ),
            subscription.sealed_headers, subscription.capture_responses,
            new_lease::text, batches.delivery_ids, batches.event_ids, batches.bodies, batches.slots
        from batches, lateral (
            select * from hookspin.subscriptions where subscriptions.id = batches.subscription_id limit 1
        ) as subscription;
    end loop;
end $$;
