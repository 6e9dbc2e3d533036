-- Replaying and cancelling one delivery.

-- Locks the lane of a delivery that the caller may see. The delivery may have moved on while the
-- lock was awaited, so read it afterwards.
create or replace function hookspin.lock_delivery(caller text, workspace_id text, delivery_id uuid)
returns hookspin.subscriptions
language plpgsql as $$
declare
    subscription_id constant uuid := (hookspin.get_delivery(caller, workspace_id, delivery_id) ->> 'subscriptionId')::uuid;
begin
    if (select state = 'deleted' from hookspin.subscriptions where id = subscription_id) then
        perform hookspin.refuse('PT409', 'this delivery''s subscription was deleted');
    end if;
    return hookspin.lock_subscription(workspace_id, subscription_id);
end $$;

create or replace function hookspin.require_deliverable(subscription hookspin.subscriptions) returns void
language plpgsql as $$
declare
    reason constant hookspin.ending := hookspin.stop_reason(subscription);
begin
    if reason = 'authority_revoked' then
        perform hookspin.refuse('PT409', 'the subscription''s connection is no longer authorised');
    elsif reason is not null then
        perform hookspin.refuse('PT409', 'the subscription is disabled: enable it first');
    end if;
end $$;

-- Gives a finished delivery a new cycle. The caller holds the subscription's lane.
create or replace function hookspin.replay(subscription hookspin.subscriptions, delivery_id uuid, requested_by text)
returns void
language plpgsql as $$
declare
    delivery constant json := hookspin.get_delivery('api', subscription.workspace_id, delivery_id);
begin
    if delivery ->> 'finishedAt' is null then
        perform hookspin.refuse('PT409', format('the delivery is %s, and only a finished one can be replayed', delivery ->> 'state'));
    elsif subscription.contract = 'hermes' and delivery ->> 'state' <> 'failed' then
        perform hookspin.refuse('PT409', 'under the hermes contract only a failed delivery can be replayed');
    end if;
    perform hookspin.require_deliverable(subscription);
    if hookspin.enqueue(subscription, array[(delivery ->> 'eventId')::uuid], requested_by) = 0 then
        perform hookspin.refuse('PT404', 'this delivery''s event has just been pruned');
    end if;
end $$;

create or replace function hookspin.replay_delivery(caller text, workspace_id text, delivery_id uuid) returns json
language plpgsql set enable_seqscan = off
as $$
declare
    subscription constant hookspin.subscriptions := hookspin.lock_delivery(caller, workspace_id, delivery_id);
begin
    if caller = 'operator' and subscription.contract = 'hermes' then
        perform hookspin.refuse('PT403', 'an operator cannot replay a hermes delivery: ask an admin of its workspace');
    end if;
    perform hookspin.replay(subscription, delivery_id, caller);
    return hookspin.get_delivery(caller, workspace_id, delivery_id);
end $$;

-- An attempt under way cannot be recalled, so its result is still recorded, and ends the delivery.
create or replace function hookspin.cancel_delivery(caller text, workspace_id text, delivery_id uuid) returns json
language plpgsql set enable_seqscan = off
as $$
#variable_conflict use_variable
declare
    delivery json;
begin
    perform hookspin.lock_delivery(caller, workspace_id, delivery_id);
    if hookspin.finish_deliveries(workspace_id, array[delivery_id], 'cancel_requested') = 0 then
        update hookspin.queue set cancel_requested = true where queue.workspace_id = workspace_id and queue.id = delivery_id;
    end if;
    delivery := hookspin.get_delivery(caller, workspace_id, delivery_id);
    if delivery ->> 'reason' <> 'cancel_requested' then
        perform hookspin.refuse('PT409', format('the delivery has already finished as %s', delivery ->> 'state'));
    end if;
    return delivery;
end $$;
