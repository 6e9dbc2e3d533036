-- Deleting history, for pruning and for erasing. None of it waits for a lock: what is locked is left
-- for a later batch.

create or replace function hookspin.forget_attempts(delivery_ids uuid[]) returns void
language plpgsql as $$
begin
    delete from hookspin.attempts where delivery_id = any (delivery_ids);
    delete from hookspin.replays where delivery_id = any (delivery_ids);
end $$;

-- Looks at a workspace's events from `next_id` on and before `before_id`, up to about `how_many` of them
-- or of their deliveries. It deletes those whose deliveries all finished before a time, with their
-- history. `next_id` comes back null once there are no more; `handled` counts the rows that it read.
create or replace function hookspin.forget_events(
    workspace_id text, before_id uuid, finished_before timestamptz, how_many integer,
    inout next_id uuid, out forgotten integer, out handled integer
)
language plpgsql as $$
#variable_conflict use_variable
declare
    -- An event's deliveries lie beside its id, so one range covers both.
    low constant uuid := hookspin.first_sibling_id(next_id);
    high constant uuid := hookspin.last_sibling_id(least(
        before_id,
        (select id from hookspin.events where events.workspace_id = workspace_id and id >= low order by id offset how_many - 1 limit 1),
        (select id from hookspin.deliveries where deliveries.workspace_id = workspace_id and id >= low order by id offset how_many - 1 limit 1)
    ));
    locked constant tid[] := array(
        select ctid from hookspin.events where events.workspace_id = workspace_id and id between low and least(high, before_id)
        order by id for update skip locked
    );
    -- A replay locks its event before it queues anything. This later statement therefore sees every
    -- replay that got there first, and none can follow.
    kept constant uuid[] := array(
        select event_id from hookspin.deliveries
        where deliveries.workspace_id = workspace_id and id between low and high and coalesce(finished_at >= finished_before, true)
    );
    gone uuid[];
    with_attempts uuid[];
begin
    with deleted as (delete from hookspin.events where ctid = any (locked) and id not in (select unnest(kept)) returning id)
    select array(table deleted) into gone;
    with deleted as (
        delete from hookspin.finished
        where finished.workspace_id = workspace_id and id between low and high and (event_id in (select unnest(gone))) is true
        returning id, attempt_count > (sent_at is not null)::integer or replay_count > 0 as has_attempts
    )
    select array_agg(id) filter (where has_attempts), greatest(count(*) + cardinality(kept), cardinality(locked))
    into with_attempts, handled from deleted;
    perform hookspin.forget_attempts(with_attempts) where with_attempts is not null;
    forgotten := cardinality(gone);
    next_id := (select id from hookspin.events where events.workspace_id = workspace_id and id > high and id < before_id order by id limit 1);
end $$;

-- Their secrets, lanes and outages go with them. Returns how many it deleted.
create or replace function hookspin.forget_subscriptions(subscription_ids uuid[]) returns integer
language plpgsql as $$
declare
    locked constant uuid[] := hookspin.lock_free_lanes(subscription_ids);
begin
    delete from hookspin.wakeups where subscription_id in (select unnest(locked)) and locked <> '{}';
    delete from hookspin.subscriptions where id = any (locked);
    return cardinality(locked);
end $$;
