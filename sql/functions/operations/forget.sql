-- Deleting history, for pruning and for erasing. None of it waits for a lock: what is locked is left
-- for a later batch.

create type hookspin.event_key as (workspace_id text collate "C", id uuid);

create or replace function hookspin.forget_attempts(delivery_ids uuid[]) returns void
language plpgsql as $$
begin
    delete from hookspin.attempts where delivery_id = any (delivery_ids);
    delete from hookspin.replays where delivery_id = any (delivery_ids);
end $$;

-- Deletes, each with its deliveries and attempts, those of the events whose deliveries all finished
-- before a time. It stops early at a large fan-out; `handled` is how many keys it got through.
create or replace function hookspin.forget_events(
    keys hookspin.event_key[], finished_before timestamptz, out handled integer, out forgotten integer
)
language plpgsql as $$
declare
    max_deliveries constant integer := 2000;
    places tid[];
    delivery_ids uuid[];
begin
    handled := coalesce((
        select key.place from unnest(keys) with ordinality as key (workspace_id, id, place), lateral (
            select from hookspin.finished
            where finished.workspace_id = key.workspace_id
                and finished.id between hookspin.first_sibling_id(key.id) and hookspin.last_sibling_id(key.id)
            order by finished.id offset 0
        ) as delivery
        order by key.place offset max_deliveries limit 1
    ), cardinality(keys));

    places := array(
        select event.ctid from unnest(keys[1:handled]) as key, lateral (
            select events.ctid from hookspin.events
            where events.workspace_id = key.workspace_id and events.id between key.id and key.id
            order by events.id limit 1 for update skip locked
        ) as event
    );
    -- A replay locks its event before it queues anything. This later statement therefore sees every
    -- replay that got there first, and none can follow.
    with gone as (
        delete from hookspin.events
        where events.ctid = any (places) and (
            select delivery.id from hookspin.delivery_info as delivery
            where delivery.workspace_id = events.workspace_id and delivery.event_id = events.id
                and delivery.id between hookspin.first_sibling_id(events.id) and hookspin.last_sibling_id(events.id)
                and coalesce(delivery.finished_at >= finished_before, true)
            order by delivery.id limit 1
        ) is null
        returning events.workspace_id, events.id
    ), deliveries as (
        delete from hookspin.finished where finished.ctid = any (array(
            select delivery.ctid from gone, lateral (
                select finished.ctid from hookspin.finished
                where finished.workspace_id = gone.workspace_id and finished.event_id = gone.id
                    and finished.id between hookspin.first_sibling_id(gone.id) and hookspin.last_sibling_id(gone.id)
                order by finished.id offset 0
            ) as delivery
        ))
        returning finished.id
    )
    select (select count(*) from gone), array(select id from deliveries) into forgotten, delivery_ids;
    perform hookspin.forget_attempts(delivery_ids);
end $$;

create or replace function hookspin.lock_free_lanes(subscription_ids uuid[]) returns uuid[]
language plpgsql as $$
begin
    return array(
        select subscription_id from hookspin.lanes where subscription_id = any (subscription_ids) for update skip locked
    );
end $$;

-- Their secrets, lanes and outages go with them. Returns how many it deleted.
create or replace function hookspin.forget_subscriptions(subscription_ids uuid[]) returns integer
language plpgsql as $$
declare
    locked constant uuid[] := hookspin.lock_free_lanes(subscription_ids);
begin
    delete from hookspin.reviews where ctid = any (array(
        select ctid from hookspin.reviews where subscription_id = any (locked) for update skip locked
    ));
    delete from hookspin.subscriptions where id = any (locked);
    return cardinality(locked);
end $$;
