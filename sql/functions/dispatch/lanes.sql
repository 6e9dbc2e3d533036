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

-- Returns those that no other transaction holds.
create or replace function hookspin.lock_free_lanes(subscription_ids uuid[]) returns uuid[]
language plpgsql as $$
begin
    return array(select subscription_id from hookspin.lanes where subscription_id = any (subscription_ids) for update skip locked);
end $$;

-- Forgets what the endpoint has refused, which closes its breaker and ends a rest.
create or replace function hookspin.reset_lane(subscription_id uuid) returns void
language plpgsql as $$
begin
    update hookspin.lanes set failures = 0, failing_since = null, probe_at = null,
        next_request_at = null, pace = null, refusals = 0, batch_refused_at = null, is_respelled = false
    where lanes.subscription_id = reset_lane.subscription_id;
    perform hookspin.wake_lane(subscription_id);
end $$;
