-- Ordering keys. Only a key's head may be sent; the others are blocked when a claim meets them, and
-- each is made ready again when it becomes the head. The caller holds the lane.

-- The delivery that has started, else the earliest.
create or replace function hookspin.head_of_key(subscription_id uuid, ordering_key text) returns uuid
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return (
        select queue.id from hookspin.queue
        where queue.subscription_id = subscription_id and queue.ordering_key = ordering_key
        order by queue.cycle_attempts = 0, queue.position limit 1
    );
end $$;

create or replace function hookspin.is_follower(subscription_id uuid, ordering_key text, delivery_id uuid) returns boolean
language sql stable as $$
    select ordering_key is not null and delivery_id <> hookspin.head_of_key(subscription_id, ordering_key)
$$;

-- A delivery that starts stays the head, even if an earlier one commits late.
create or replace function hookspin.take_keys(workspace_id text, delivery_ids uuid[]) returns void
language plpgsql as $$
#variable_conflict use_variable
begin
    update hookspin.queue set position = 0 where queue.ctid = any (hookspin.queue_rows(workspace_id, delivery_ids)) and queue.position > 0;
end $$;

create or replace function hookspin.free_key(workspace_id text, subscription_id uuid, ordering_key text) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    head constant uuid := hookspin.head_of_key(subscription_id, ordering_key);
begin
    update hookspin.queue set stage = 'ready'
    where queue.workspace_id = workspace_id and queue.id = head and queue.stage::text = 'blocked';
    if found then
        perform hookspin.wake_lane(subscription_id, head);
    end if;
end $$;
