-- What time alone brings about. None of it waits for a lock.

-- Makes retries that have come due visible to claims, and returns whether there may be more. This
-- changes nothing that a lane guards, so one busy lane does not hold up the others' retries.
create or replace function hookspin.wake_due_retries() returns boolean
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    due constant tid[] := array(
        select ctid from hookspin.queue where stage = 'waiting' and due_at <= at order by due_at
        limit hookspin.batch_size() for update skip locked
    );
begin
    if cardinality(due) > 0 then
        update hookspin.queue set stage = 'ready' where ctid = any (due);
    end if;
    return cardinality(due) = hookspin.batch_size();
end $$;

-- Closes the attempts whose leases have expired. Returns them.
create or replace function hookspin.recover_expired_leases() returns hookspin.closing[]
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    expired constant tid[] := array(
        select ctid from hookspin.queue where stage = 'leased' and leased_at <= at - hookspin.lease_duration()
        order by leased_at
    ) || array(
        -- After the clock has stepped back, these would hold their subscriptions' shares until it caught up.
        select ctid from hookspin.queue where stage = 'leased' and leased_at >= at + hookspin.lease_duration()
        order by leased_at
    );
    locked_lanes uuid[];
    closings hookspin.closing[];
begin
    if cardinality(expired) = 0 then
        return array[]::hookspin.closing[];
    end if;
    locked_lanes := array(
        select subscription_id from hookspin.lanes
        where subscription_id = any (array(select distinct subscription_id from hookspin.queue where ctid = any (expired)))
        for no key update skip locked
    );
    -- They were seen without a lock, so the condition is checked again.
    closings := array(
        select (ctid, id, subscription_id, leased_at, attempt_count, replay_count, 'interrupted', null, null, null, null)::hookspin.closing
        from hookspin.queue
        where ctid = any (expired) and abs(extract(epoch from at - leased_at)) >= extract(epoch from hookspin.lease_duration())
            and array_position(locked_lanes, subscription_id) is not null
        for update skip locked
    );
    perform hookspin.close_attempts(closings, at);
    return closings;
end $$;

create or replace function hookspin.destroy_expired_secrets() returns void
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
begin
    delete from hookspin.secrets where ctid = any (array(
        select ctid from hookspin.secrets where expires_at <= at limit hookspin.batch_size() for update skip locked
    ));
end $$;
