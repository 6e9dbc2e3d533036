-- How a lane comes to be ready for a turn: by a wakeup, by its timer, or (in endpoints.sql) by results.
-- A lane that is closed or idle is in no index that a run reads, so it costs nothing.

-- Asks that a run look at a lane, and at its ready deliveries from `first_id` on.
create or replace function hookspin.wake_lane(subscription_id uuid, first_id uuid default hookspin.least_id()) returns void
language plpgsql as $$
begin
    insert into hookspin.wakeups (subscription_id, first_id) values (subscription_id, first_id)
    on conflict on constraint wakeups_pkey do update set first_id = least(wakeups.first_id, excluded.first_id);
end $$;

create or replace function hookspin.wake_on_insert() returns trigger
language plpgsql as $$
begin
    insert into hookspin.wakeups (subscription_id, first_id)
    select distinct on (subscription_id) subscription_id, id from inserted order by subscription_id, id
    on conflict on constraint wakeups_pkey do update set first_id = excluded.first_id
    where excluded.first_id < wakeups.first_id;
    return null;
end $$;

-- A trigger, so that it also covers a publisher that an upgrade interrupted, and a bulk loader's session.
create or replace trigger wake_on_insert after insert on hookspin.queue
referencing new table as inserted for each statement execute function hookspin.wake_on_insert();
alter table hookspin.queue enable always trigger wake_on_insert;

-- The oldest wakeups, so that none is buried, and the newest, so that none waits behind a flood.
-- Reading only what a run has not got past spares it the dead rows that a long transaction keeps.
create or replace function hookspin.unseen_wakeups(next_xid xid8, open_xids xid8[], how_many integer)
returns table (address tid, subscription_id uuid)
language sql stable as $$
    (select ctid, subscription_id from hookspin.wakeups where xid = any (open_xids) limit how_many)
    union all
    (select ctid, subscription_id from hookspin.wakeups where xid >= next_xid order by xid desc limit how_many)
    union all
    (select ctid, subscription_id from hookspin.wakeups where xid >= next_xid order by xid limit how_many)
$$;

-- Makes lanes ready for about `how_many` wakeups. `has_more` says that there were more than that.
create or replace function hookspin.take_wakeups(
    how_many integer, at timestamptz, inout next_xid xid8, inout open_xids xid8[],
    out lane_ids uuid[], out taken integer, out has_more boolean
)
language plpgsql as $$
#variable_conflict use_column
declare
    snapshot constant pg_snapshot := pg_current_snapshot();
    seen integer;
begin
    with unseen as (
        select distinct * from hookspin.unseen_wakeups(next_xid, open_xids, how_many / 2)
    ), free as (
        -- A wakeup outlives its lane when a workspace is erased while a publisher's transaction is open.
        select id from (select subscription_id as id from unseen group by 1) as named
        where exists (select from hookspin.lanes where subscription_id = id for no key update skip locked)
            or (select true from hookspin.lanes where subscription_id = id) is null
    ), gone as (
        delete from hookspin.wakeups
        where ctid = any (array(select address from unseen where (subscription_id in (select id from free)) is true))
        returning subscription_id, first_id
    ), woken as (
        update hookspin.lanes set cursor = least(cursor, first.first_id), ready_at = coalesce(ready_at, at)
        from (select distinct on (subscription_id) * from gone order by subscription_id, first_id) as first
        where lanes.subscription_id between first.subscription_id and first.subscription_id
        returning lanes.subscription_id
    )
    select array(table woken), (select count(*) from gone), (select count(*) from unseen) into lane_ids, taken, seen;
    has_more := taken > 0 and seen >= how_many / 2;
    if taken = seen and not has_more then
        next_xid := pg_snapshot_xmax(snapshot);
        -- This transaction may yet write wakeups of its own.
        open_xids := array_remove(array(select pg_snapshot_xip(snapshot)) || pg_current_xact_id_if_assigned(), null);
    end if;
end $$;

create or replace function hookspin.fire_timers(at timestamptz, how_many integer) returns integer
language plpgsql as $$
declare
    due constant uuid[] := array(
        select subscription_id from hookspin.lanes where wakes_at <= at order by wakes_at limit how_many for no key update skip locked
    );
begin
    if due <> '{}' then
        update hookspin.lanes set ready_at = coalesce(ready_at, at), wakes_at = null where subscription_id = any (due);
    end if;
    return cardinality(due);
end $$;

create or replace function hookspin.has_ready_lanes() returns boolean
language plpgsql as $$
begin
    return (select true from hookspin.lanes where ready_at is not null order by speed, workspace_id limit 1) is not null;
end $$;

-- How soon the first timer comes due. A run that finds none in the next second need not know.
create or replace function hookspin.next_timer_ms(at timestamptz) returns integer
language plpgsql as $$
begin
    return (
        select ceil(greatest(date_part('epoch', wakes_at - at), 0) * 1000) from hookspin.lanes
        where wakes_at < at + interval '1 second' order by wakes_at limit 1
    );
end $$;

-- Waits until a claim may find something, and returns how long that took, or null if nothing came. Publishers
-- send no signal, and polling here costs a small part of what a call from the component does.
create or replace function hookspin.await_work(run hookspin.runs, idle_ms integer, max_wait_ms integer) returns integer
language plpgsql as $$
declare
    -- The database's own limit on a statement may hold, and the wait must fit in it.
    time_limit_ms constant integer := nullif(extract(epoch from current_setting('statement_timeout')::interval) * 1000, 0);
    waited_ms integer := 0;
    poll_ms integer;
    pause_ms integer;
    timer_ms integer;
    at timestamptz;
begin
    max_wait_ms := least(max_wait_ms, time_limit_ms / 3);
    loop
        at := hookspin.clock();
        timer_ms := hookspin.next_timer_ms(at);
        exit when timer_ms = 0 or exists (select from hookspin.unseen_wakeups(run.next_xid, run.open_xids, 1)) or hookspin.has_ready_lanes();
        if waited_ms >= max_wait_ms then
            return null;
        end if;
        -- Often after recent work; seldom when idle, or when dead rows make each poll slow.
        poll_ms := floor(least(greatest(date_part('epoch', hookspin.clock() - at), 0), 1) * 1000);
        pause_ms := least(greatest(5, least((idle_ms + waited_ms) / 32, 200), 4 * poll_ms), max_wait_ms - waited_ms, timer_ms);
        perform pg_sleep(pause_ms / 1000::double precision);
        waited_ms := waited_ms + poll_ms + pause_ms;
    end loop;
    return waited_ms;
end $$;
