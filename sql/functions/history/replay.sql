-- Replaying and cancelling one delivery.

-- Locks the lane of a delivery that the caller may see. The delivery may have moved on while the
-- lock was awaited, so read it afterwards.
create or replace function hookspin.lock_delivery(caller text, workspace_id text, delivery_id uuid)
returns hookspin.subscriptions
language plpgsql as $$
declare
    delivery constant hookspin.delivery_info := hookspin.find_delivery(caller, workspace_id, delivery_id);
begin
    if (select state = 'deleted' from hookspin.subscriptions where id = delivery.subscription_id) then
        perform hookspin.refuse('PT409', 'this delivery''s subscription was deleted');
    end if;
    return hookspin.lock_subscription(workspace_id, delivery.subscription_id);
end $$;

create or replace function hookspin.require_deliverable(subscription hookspin.subscriptions) returns void
language plpgsql as $$
declare
    reason constant hookspin.ending := hookspin.stop_reason(subscription);
begin
    if reason = 'authority_revoked' then
        perform hookspin.refuse('PT409', 'the subscription''s connection is no longer authorised');
    elsif reason is not null then
        perform hookspin.refuse('PT409', 'the subscription is disabled: resume it first');
    end if;
end $$;

create or replace function hookspin.log_delivery(subscription hookspin.subscriptions, delivery record, action text, caller text, user_name text)
returns void
language plpgsql as $$
begin
    perform hookspin.log_action(subscription.workspace_id, caller, user_name, action, subscription,
        jsonb_build_object('deliveryId', delivery.id, 'eventId', delivery.event_id));
end $$;

-- Gives each event a new cycle at a subscription: a replay if its delivery has finished, a first
-- delivery if it never had one. The caller holds the lane. Returns how many it queued.
create or replace function hookspin.requeue(subscription hookspin.subscriptions, event_ids uuid[], requested_by text)
returns integer
language plpgsql set enable_seqscan = off as $$
#variable_conflict use_variable
declare
    at constant timestamptz := hookspin.clock();
    event record;
    earlier hookspin.finished;
    owed hookspin.new_delivery[] := array[]::hookspin.new_delivery[];
begin
    -- The lock keeps pruning from taking an event whose delivery is on its way back.
    for event in
        select stored.*, hookspin.delivery_id(stored.id, subscription.id) as delivery_id
        from (select distinct id from unnest(event_ids) as id) as wanted, lateral (
            select events.id, events.is_test, hookspin.slots_for(octet_length(events.body)) as slots,
                case when subscription.ordered then events.ordering_key end as ordering_key
            from hookspin.events
            where events.workspace_id = subscription.workspace_id and events.id = wanted.id and events.contract = subscription.contract
            for key share
        ) as stored
        order by stored.id
    loop
        continue when exists (select from hookspin.queue where queue.workspace_id = subscription.workspace_id and queue.id = event.delivery_id);
        delete from hookspin.finished where finished.workspace_id = subscription.workspace_id and finished.id = event.delivery_id
        returning * into earlier;
        if found then
            insert into hookspin.replays (delivery_id, number, requested_at, requested_by)
            values (earlier.id, earlier.replay_count + 1, at, requested_by);
            insert into hookspin.attempts (delivery_id, started_at, number, cycle, category, duration_ms, status, resends)
            select earlier.id, earlier.sent_at, earlier.attempt_count, earlier.replay_count, 'success', earlier.duration_ms, earlier.status, earlier.resends
            where earlier.sent_at is not null;
        end if;
        owed := owed || (
            event.delivery_id, event.id, subscription.id, event.slots, event.ordering_key, subscription.agent_id,
            coalesce(earlier.attempt_count, 0), coalesce(earlier.replay_count + 1, 0), event.is_test
        )::hookspin.new_delivery;
    end loop;
    return hookspin.enqueue(subscription.workspace_id, owed, at);
end $$;

-- Gives a finished delivery a new cycle, under its contract's rules. The caller holds the lane.
create or replace function hookspin.replay(subscription hookspin.subscriptions, delivery_id uuid, caller text, user_name text)
returns void
language plpgsql as $$
declare
    delivery constant hookspin.delivery_info := hookspin.find_delivery('api', subscription.workspace_id, delivery_id);
    contract hookspin.contracts;
begin
    select * into contract from hookspin.contracts where name = subscription.contract;
    if caller = 'operator' and not contract.operator_may_replay then
        perform hookspin.refuse('PT403', format('an operator cannot replay a %s delivery: ask an admin of its workspace', contract.name));
    elsif delivery.finished_at is null then
        perform hookspin.refuse('PT409', format('the delivery is %s, and only a finished one can be replayed', delivery.state));
    elsif contract.replays_only_failures and delivery.state <> 'failed' then
        perform hookspin.refuse('PT409', format('under the %s contract only a failed delivery can be replayed', contract.name));
    end if;
    perform hookspin.require_deliverable(subscription);
    if hookspin.requeue(subscription, array[delivery.event_id], case caller when 'user' then 'user:' || user_name else caller end) = 0 then
        perform hookspin.refuse('PT404', 'this delivery''s event has just been pruned');
    end if;
    perform hookspin.log_delivery(subscription, delivery, 'delivery.replayed', caller, user_name);
end $$;

create or replace function hookspin.replay_delivery(caller text, workspace_id text, delivery_id uuid, user_name text default null) returns json
language plpgsql set enable_seqscan = off
as $$
declare
    subscription constant hookspin.subscriptions := hookspin.lock_delivery(caller, workspace_id, delivery_id);
begin
    perform hookspin.replay(subscription, delivery_id, caller, user_name);
    return hookspin.get_delivery(caller, workspace_id, delivery_id);
end $$;

-- An attempt under way cannot be recalled, so its result is still recorded, and ends the delivery.
create or replace function hookspin.cancel_delivery(caller text, workspace_id text, delivery_id uuid, user_name text default null) returns json
language plpgsql set enable_seqscan = off
as $$
#variable_conflict use_variable
declare
    subscription constant hookspin.subscriptions := hookspin.lock_delivery(caller, workspace_id, delivery_id);
    delivery constant hookspin.delivery_info := hookspin.find_delivery(caller, workspace_id, delivery_id);
begin
    perform hookspin.log_delivery(subscription, delivery, 'delivery.cancelled', caller, user_name) where delivery.finished_at is null;
    if delivery.state = 'pending' then
        perform hookspin.finish(array[hookspin.without_attempt(workspace_id, array[delivery_id], 'cancel_requested')]);
    elsif delivery.state = 'processing' then
        update hookspin.queue set cancel_requested = true where queue.workspace_id = workspace_id and queue.id = delivery_id;
    elsif delivery.reason <> 'cancel_requested' then
        perform hookspin.refuse('PT409', format('the delivery has already finished as %s', delivery.state));
    end if;
    return hookspin.get_delivery(caller, workspace_id, delivery_id);
end $$;
