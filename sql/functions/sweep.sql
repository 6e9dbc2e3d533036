-- What time alone brings about. None of it waits for a lock.

-- Makes retries that have come due visible to claims. Returns whether there may be more.
create or replace function hookspin.wake_due_retries() returns boolean
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    due constant tid[] := array(
        select ctid from hookspin.queue where stage = 'waiting' and due_at <= at order by due_at limit hookspin.batch_size()
    );
    woken tid[];
begin
    if due = '{}' then
        return false;
    end if;
    woken := hookspin.lock_places(due);
    update hookspin.queue set stage = 'ready' where ctid = any (woken) and stage::text = 'waiting' and due_at <= at;
    return found and cardinality(due) = hookspin.batch_size();
end $$;

-- Locks the lanes, and then the rows, of deliveries that were seen without a lock. Another row may
-- have taken a place since, so the caller checks its condition again.
create or replace function hookspin.lock_places(places tid[]) returns tid[]
language plpgsql as $$
declare
    locked_lanes constant uuid[] := array(
        select subscription_id from hookspin.lanes
        where subscription_id = any (array(select distinct subscription_id from hookspin.queue where ctid = any (places)))
        for no key update skip locked
    );
begin
    return array(
        select ctid from hookspin.queue
        where ctid = any (places) and array_position(locked_lanes, subscription_id) is not null
        for update skip locked
    );
end $$;

-- Closes the attempts whose leases have expired. Returns them.
create or replace function hookspin.recover_expired_leases() returns hookspin.closing[]
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    places tid[] := array(
        select ctid from hookspin.queue where stage = 'leased' and leased_at <= at - hookspin.lease_duration()
    );
    closings hookspin.closing[];
begin
    if places = '{}' then
        return '{}';
    end if;
    places := hookspin.lock_places(places);
    closings := array(
        select (ctid, id, subscription_id, leased_at, attempt_count, replay_count, 'interrupted', null, null, null, null)::hookspin.closing
        from hookspin.queue
        where ctid = any (places) and leased_at <= at - hookspin.lease_duration()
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
