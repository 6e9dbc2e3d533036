-- A lane is a subscription's flow state and also its lock: whoever changes a subscription or its
-- deliveries locks the lane first. Only the recording of results waits for more than one lane,
-- in id order and before it takes any other lock, so there are no deadlocks.

create or replace function hookspin.lock_subscription(workspace_id text, id uuid) returns hookspin.subscriptions
language plpgsql as $$
#variable_conflict use_variable
declare
    subscription hookspin.subscriptions;
begin
    perform from hookspin.lanes
    where lanes.subscription_id = id
        and (select owned.workspace_id from hookspin.subscriptions as owned where owned.id = id) = workspace_id
    for no key update;
    select * into subscription from hookspin.subscriptions where subscriptions.id = id;
    if not found or subscription.workspace_id <> workspace_id or subscription.state = 'deleted' then
        perform hookspin.refuse('PT404', 'there is no such subscription in this workspace');
    end if;
    return subscription;
end $$;

-- All that decides what a subscription may send. Read it after its lane is locked.
create or replace function hookspin.lane_facts(subscription_id uuid)
returns table (lane hookspin.lanes, subscription hookspin.subscriptions, contract hookspin.contracts)
language sql stable as $$
    select lanes, subscriptions, contracts
    from hookspin.lanes, hookspin.subscriptions join hookspin.contracts on contracts.name = subscriptions.contract
    where lanes.subscription_id = lane_facts.subscription_id and subscriptions.id = lane_facts.subscription_id
    -- Keeps this a lookup for each id, however small the tables once were.
    limit 1
$$;

create or replace function hookspin.request_review(subscription_id uuid, due_at timestamptz default '-infinity') returns void
language plpgsql as $$
begin
    insert into hookspin.reviews (subscription_id, due_at)
    values (subscription_id, greatest(due_at, hookspin.clock()));
end $$;

-- Forgets the endpoint's failures, which closes its breaker.
create or replace function hookspin.reset_lane(subscription_id uuid) returns void
language plpgsql as $$
begin
    update hookspin.lanes set failures = 0, failing_since = null, probe_at = null
    where lanes.subscription_id = reset_lane.subscription_id;
    perform hookspin.request_review(subscription_id);
end $$;

create or replace function hookspin.derive_event_patterns() returns trigger
language plpgsql as $$
begin
    new.event_patterns := case when new.event_types is not null then array(
        select replace(regexp_replace(event_type, E'([\\\\%_])', E'\\\\\\1', 'g'), '*', '%') from unnest(new.event_types) as event_type
    ) end;
    return new;
end $$;

create or replace trigger derive_event_patterns before insert or update of event_types on hookspin.subscriptions
for each row execute function hookspin.derive_event_patterns();

create or replace function hookspin.follow_subscription() returns trigger
language plpgsql as $$
begin
    if tg_op = 'INSERT' then
        insert into hookspin.lanes (subscription_id) values (new.id);
    else
        perform hookspin.request_review(new.id);
    end if;
    if new.state = 'disabled' and old.state is distinct from 'disabled' then
        insert into hookspin.outages (subscription_id, began_at) values (new.id, hookspin.clock());
    elsif old.state = 'disabled' and new.state <> 'disabled' then
        update hookspin.outages set ended_at = hookspin.clock() where subscription_id = new.id and ended_at is null;
    end if;
    return null;
end $$;

create or replace trigger follow_subscription after insert or update on hookspin.subscriptions
for each row execute function hookspin.follow_subscription();

-- The places of a subscription's oldest deliveries in one stage other than `leased`.
create or replace function hookspin.first_in_stage(
    workspace_id text, subscription_id uuid, stage hookspin.stage, how_many integer
) returns tid[]
language plpgsql as $$
#variable_conflict use_variable
begin
    -- The range makes this an order that the primary key cannot give, so the planner never
    -- walks the whole workspace.
    return array(
        select queue.ctid from hookspin.queue
        where queue.stage = stage and queue.stage <> 'leased' and queue.workspace_id = workspace_id
            and queue.subscription_id between subscription_id and subscription_id
        order by queue.subscription_id, queue.id
        limit how_many
        for update skip locked
    );
end $$;

-- How many deliveries one claim moves between stages for one subscription.
create or replace function hookspin.batch_size() returns integer
language sql immutable as $$
    select 1000
$$;
