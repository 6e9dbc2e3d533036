-- Trying pending deliveries now, because a person says that their endpoint is mended. Each try spends an attempt, and
-- the limits that a subscription was given still hold.

create or replace function hookspin.require_self_service(subscription hookspin.subscriptions, refusal text) returns void
language sql as $$
    select hookspin.refuse('PT422', format('the %s contract %s', name, refusal)) from hookspin.contracts
    where name = subscription.contract and not self_service
$$;

create or replace function hookspin.require_retryable(subscription hookspin.subscriptions) returns void
language plpgsql as $$
begin
    perform hookspin.require_self_service(subscription, 'has fixed waits: a delivery can be replayed once it has failed');
    perform hookspin.require_deliverable(subscription);
    if subscription.state = 'paused' then
        perform hookspin.refuse('PT409', 'the subscription is paused: resume it first');
    end if;
end $$;

-- Makes deliveries that are not in flight due by a time, and ends a rest. The breaker closes too, but its failures
-- still count, so one more opens it again. The caller holds the lane.
create or replace function hookspin.bring_forward(subscription hookspin.subscriptions, delivery_ids uuid[], at timestamptz) returns void
language plpgsql set enable_seqscan = off as $$
begin
    update hookspin.queue set stage = 'waiting', due_at = least(due_at, at) where ctid = any (hookspin.queue_rows(subscription.workspace_id, delivery_ids));
    update hookspin.lanes set probe_at = null, next_request_at = null where subscription_id = subscription.id;
    perform hookspin.wake_lane(subscription.id);
end $$;

create or replace function hookspin.retry_delivery(caller text, workspace_id text, delivery_id uuid, user_name text default null) returns json
language plpgsql set enable_seqscan = off as $$
#variable_conflict use_variable
declare
    subscription constant hookspin.subscriptions := hookspin.lock_delivery(caller, workspace_id, delivery_id);
    delivery constant hookspin.delivery_info := hookspin.find_delivery(caller, workspace_id, delivery_id);
    head constant uuid := (
        select hookspin.head_of_key(subscription.id, ordering_key) from hookspin.queue where queue.workspace_id = workspace_id and id = delivery_id
    );
begin
    perform hookspin.require_retryable(subscription);
    if delivery.state = 'processing' then
        perform hookspin.refuse('PT409', 'an attempt at this delivery is under way');
    elsif delivery.state <> 'pending' then
        perform hookspin.refuse('PT409', format('the delivery has finished as %s: replay it instead', delivery.state));
    elsif head <> delivery_id then
        perform hookspin.refuse('PT409', format('the delivery waits behind %s under its ordering key: retry that one', head));
    end if;
    -- It goes before the other retries that are due, whose failure would open the breaker again.
    perform hookspin.bring_forward(subscription, array[delivery_id], least(hookspin.clock(), (
        select due_at - interval '1 microsecond' from hookspin.queue
        where stage = 'waiting' and subscription_id = subscription.id order by due_at limit 1
    )));
    perform hookspin.log_delivery(subscription, delivery, 'delivery.retried', caller, user_name);
    return hookspin.get_delivery(caller, workspace_id, delivery_id);
end $$;

-- A subscription's deliveries that wait for a retry, oldest first.
create or replace function hookspin.waiting_deliveries(workspace text, lane_id uuid, after_id uuid) returns setof uuid
language sql stable as $$
    select id from hookspin.queue
    where stage = 'waiting' and workspace_id = workspace and subscription_id between lane_id and lane_id and id > after_id
    order by subscription_id, id
$$;

-- One batch. The cursor keeps those that fail again at once from being tried over and over.
create or replace function hookspin.retry_subscription(
    caller text, workspace_id text, subscription_id uuid, cursor uuid default null, user_name text default null
) returns json
language plpgsql set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_sort = off as $$
declare
    how_many constant integer := 500;
    subscription constant hookspin.subscriptions := hookspin.lock_own_subscription(workspace_id, subscription_id, caller);
    waiting constant uuid[] := array(
        select * from hookspin.waiting_deliveries(workspace_id, subscription_id, coalesce(cursor, hookspin.least_id())) limit how_many
    );
    retried constant uuid[] := array(select id from unnest(waiting) as id where id not in (select * from hookspin.leased_deliveries(subscription_id)));
begin
    perform hookspin.require_retryable(subscription);
    perform hookspin.bring_forward(subscription, retried, hookspin.clock());
    perform hookspin.log_action(workspace_id, caller, user_name, 'subscription.retried', subscription,
        jsonb_build_object('count', cardinality(retried)), continues => cursor is not null);
    return json_build_object('retried', cardinality(retried), 'nextCursor', waiting[how_many]);
end $$;
