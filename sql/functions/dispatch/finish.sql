-- Moving deliveries out of the queue, and back into it. The caller holds their lanes.

create or replace function hookspin.finish(places tid[], ending hookspin.ending) returns integer
language plpgsql as $$
#variable_conflict use_variable
declare
    at constant timestamptz := hookspin.clock();
    moved integer;
    -- Those that something must follow from, which are few.
    notable constant hookspin.queue[] := array(
        select queue from hookspin.queue
        where queue.ctid = any (places) and (queue.ordering_key is not null or ending in ('exhausted', 'expired'))
    );
    delivery hookspin.queue;
begin
    with gone as (
        delete from hookspin.queue where queue.ctid = any (places)
        returning queue.id, queue.event_id, queue.subscription_id, at, ending, queue.attempt_count, queue.replay_count, queue.workspace_id
    )
    insert into hookspin.finished (id, event_id, subscription_id, finished_at, ending, attempt_count, replay_count, workspace_id)
    select * from gone;
    get diagnostics moved := row_count;

    foreach delivery in array notable loop
        if delivery.ordering_key is not null then
            perform hookspin.free_key(delivery.subscription_id, delivery.ordering_key);
        end if;
        if ending in ('exhausted', 'expired') and not delivery.is_test then
            perform hookspin.announce(delivery.workspace_id, 'delivery.exhausted', json_build_object(
                'workspaceId', delivery.workspace_id, 'subscriptionId', delivery.subscription_id,
                'deliveryId', delivery.id, 'eventId', delivery.event_id,
                'attemptCount', delivery.attempt_count, 'reason', ending
            ));
        end if;
    end loop;
    return moved;
end $$;

-- The same by id. A delivery in flight is left for its result to finish.
create or replace function hookspin.finish_deliveries(workspace_id text, delivery_ids uuid[], ending hookspin.ending)
returns integer
language plpgsql as $$
#variable_conflict use_variable
begin
    return hookspin.finish(array(
        select delivery.ctid from unnest(delivery_ids) as wanted (id), lateral (
            select queue.ctid from hookspin.queue
            where queue.workspace_id = workspace_id and queue.id = wanted.id and queue.lease is null
            for update
        ) as delivery
    ), ending);
end $$;

-- Gives each event a new cycle at a subscription: a replay if its delivery has finished, a first
-- delivery if it never had one. Returns how many it queued.
create or replace function hookspin.enqueue(subscription hookspin.subscriptions, event_ids uuid[], requested_by text)
returns integer
language plpgsql as $$
#variable_conflict use_variable
declare
    at constant timestamptz := hookspin.clock();
    event record;
    earlier hookspin.finished;
    delivery_id uuid;
    queued integer := 0;
begin
    -- The lock keeps pruning from taking an event whose delivery is on its way back.
    for event in
        select stored.* from (select distinct id from unnest(event_ids) as id) as wanted, lateral (
            select events.id, hookspin.slots_for(events.body) as slots,
                case when subscription.ordered then events.ordering_key end as ordering_key
            from hookspin.events
            where events.workspace_id = subscription.workspace_id and events.id = wanted.id
                and events.contract = subscription.contract
            for key share
        ) as stored
        order by stored.id
    loop
        delivery_id := hookspin.delivery_id(event.id, subscription.id);
        delete from hookspin.finished where finished.workspace_id = subscription.workspace_id and finished.id = delivery_id
        returning * into earlier;
        insert into hookspin.queue (
            id, event_id, subscription_id, due_at, cycle_started_at, attempt_count, slots, replay_count,
            workspace_id, ordering_key, position
        ) values (
            delivery_id, event.id, subscription.id, at, at, coalesce(earlier.attempt_count, 0), event.slots,
            coalesce(earlier.replay_count + 1, 0), subscription.workspace_id, event.ordering_key,
            hookspin.position_under(event.ordering_key)
        )
        on conflict do nothing;
        continue when not found;
        queued := queued + 1;
        if earlier.id is not null then
            insert into hookspin.replays (delivery_id, number, requested_at, requested_by)
            values (delivery_id, earlier.replay_count + 1, at, requested_by);
        end if;
    end loop;
    return queued;
end $$;
