-- Work that cannot go for a while is held out of the claims' way, and a review brings it back.
-- This is why paused and broken endpoints cost other tenants nothing.

-- Cancels a batch of a stopped subscription's deliveries. The caller holds the lane.
create or replace function hookspin.cancel_queued(subscription hookspin.subscriptions) returns integer
language plpgsql as $$
declare
    reason constant hookspin.ending := hookspin.stop_reason(subscription);
    stage hookspin.stage;
    places tid[] := array[]::tid[];
begin
    if reason is null then
        return 0;
    end if;
    foreach stage in array '{blocked, held, waiting, ready}'::hookspin.stage[] loop
        places := places || hookspin.first_in_stage(
            subscription.workspace_id, subscription.id, stage, hookspin.batch_size() - cardinality(places)
        );
    end loop;
    if cardinality(places) = hookspin.batch_size() then
        perform hookspin.request_review(subscription.id);
    end if;
    return hookspin.finish(places, reason);
end $$;

-- Holds a batch of ready deliveries until a time. The caller holds the lane.
create or replace function hookspin.hold(subscription hookspin.subscriptions, until timestamptz) returns integer
language plpgsql as $$
declare
    places constant tid[] := hookspin.first_in_stage(subscription.workspace_id, subscription.id, 'ready', hookspin.batch_size());
begin
    update hookspin.queue set stage = 'held' where ctid = any (places);
    if isfinite(until)
        and (select bool_or(due_at <= until) from hookspin.reviews where subscription_id = subscription.id) is not true
    then
        perform hookspin.request_review(subscription.id, until);
    end if;
    return cardinality(places);
end $$;

-- Cancels or releases a batch of one subscription's deliveries, and asks for another review if
-- some stay held. Returns whether it moved any.
create or replace function hookspin.review(subscription_id uuid) returns boolean
language plpgsql as $$
#variable_conflict use_variable
declare
    lane hookspin.lanes;
    subscription hookspin.subscriptions;
    contract hookspin.contracts;
    opens_at timestamptz;
    oldest_held uuid;
    wanted integer;
    places tid[];
begin
    select * into lane from hookspin.lanes where lanes.subscription_id = subscription_id for no key update skip locked;
    if not found and exists (select from hookspin.lanes where lanes.subscription_id = subscription_id) then
        return false;
    end if;
    -- Requests go before the facts are read, so that none is deleted whose cause we did not see.
    delete from hookspin.reviews where reviews.ctid = any (array(
        select reviews.ctid from hookspin.reviews where reviews.subscription_id = subscription_id for update skip locked
    ));
    select * into subscription from hookspin.subscriptions where subscriptions.id = subscription_id;
    if not found then
        return false;
    elsif hookspin.stop_reason(subscription) is not null then
        return hookspin.cancel_queued(subscription) > 0;
    end if;

    places := hookspin.first_in_stage(subscription.workspace_id, subscription_id, 'held', 1);
    if places = '{}' then
        return false;
    end if;
    select * into contract from hookspin.contracts where contracts.name = subscription.contract;
    opens_at := (hookspin.allowance(subscription, contract, lane, hookspin.clock())).opens_at;
    if opens_at is not null then
        perform hookspin.request_review(subscription_id, opens_at) where isfinite(opens_at);
        return false;
    end if;

    -- The next batch waits until claims have taken the last.
    perform hookspin.request_review(subscription_id);
    select queue.id into oldest_held from hookspin.queue where queue.ctid = places[1];
    places := hookspin.first_in_stage(subscription.workspace_id, subscription_id, 'ready', 1);
    if (select queue.id < oldest_held or lane.probe_at is not null from hookspin.queue where queue.ctid = places[1]) then
        return false;
    end if;

    wanted := least(hookspin.batch_size(), coalesce(subscription.rate_count, contract.default_rate_count));
    places := hookspin.first_in_stage(subscription.workspace_id, subscription_id, 'held', wanted);
    if lane.probe_at is not null then
        -- A probe spends an attempt of a delivery that has many left. A second attempt goes
        -- first, since some receivers refuse a message only the first time.
        places := array(
            select queue.ctid from hookspin.queue where queue.ctid = any (places)
            order by queue.cycle_attempts <> 1, queue.cycle_attempts, queue.id
            limit 1
        );
    end if;
    update hookspin.queue set stage = 'ready' where queue.ctid = any (places);
    return true;
end $$;

create or replace function hookspin.do_due_reviews() returns boolean
language plpgsql as $$
declare
    at constant timestamptz := hookspin.clock();
    subscription uuid;
    moved boolean := false;
begin
    for subscription in
        select distinct subscription_id
        from (select subscription_id from hookspin.reviews where due_at <= at order by due_at limit 100) as due
    loop
        moved := hookspin.review(subscription) or moved;
    end loop;
    -- Requests that were due before this began are left only when there were too many.
    return moved or (subscription is not null and (
        select count(*) > 100 from (select from hookspin.reviews where due_at < at limit 101) as due
    ));
end $$;
