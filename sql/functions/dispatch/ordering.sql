-- The delivery whose turn it is under an ordering key: the one that has started, else the earliest.
create or replace function hookspin.head_of_key(subscription_id uuid, ordering_key text) returns tid
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return (
        select queue.ctid from hookspin.queue
        where queue.subscription_id = subscription_id and queue.ordering_key = ordering_key
        order by queue.cycle_attempts = 0, queue.position
        limit 1
    );
end $$;

-- Moves deliveries that are behind others out of the way, so that other keys go on.
create or replace function hookspin.block_followers(subscription hookspin.subscriptions) returns void
language plpgsql as $$
declare
    places constant tid[] := hookspin.first_in_stage(subscription.workspace_id, subscription.id, 'ready', hookspin.batch_size());
begin
    update hookspin.queue set stage = 'blocked'
    where ctid = any (places)
        and case when ordering_key is not null then ctid <> hookspin.head_of_key(subscription_id, ordering_key) end;
end $$;

create or replace function hookspin.free_key(subscription_id uuid, ordering_key text) returns void
language plpgsql as $$
declare
    head constant tid := hookspin.head_of_key(subscription_id, ordering_key);
begin
    update hookspin.queue set stage = 'ready' where ctid = head and stage::text = 'blocked';
end $$;
