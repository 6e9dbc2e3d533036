-- Ordering keys. Only a key's head may be sent, with those next in order if they share its batch. The others are
-- blocked when a claim meets them, and each is made ready again when it becomes the head. The caller holds the lane.

-- Those that have started come first.
create or replace function hookspin.key_in_order(lane_id uuid, key text) returns setof hookspin.queue
language sql stable as $$
    select * from hookspin.queue where subscription_id = lane_id and ordering_key = key order by cycle_attempts = 0, position
$$;

create or replace function hookspin.head_of_key(subscription_id uuid, ordering_key text) returns uuid
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return (select id from hookspin.key_in_order(subscription_id, ordering_key) limit 1);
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
