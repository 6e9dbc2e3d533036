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

-- A transaction that wakes no more lanes than this is never a flood.
create or replace function hookspin.few_lanes() returns integer
language sql immutable as $$
    select 64
$$;

-- Oldest first. Reading only what a run has not got past spares it the dead rows that a long transaction keeps.
create or replace function hookspin.unseen_wakeups(next_xid xid8, open_xids xid8[]) returns table (address tid, subscription_id uuid, xid xid8)
language sql stable as $$
    select ctid, subscription_id, xid from hookspin.wakeups where xid = any (open_xids) and xid < next_xid
    union all
    (select ctid, subscription_id, xid from hookspin.wakeups where xid >= next_xid order by xid)
$$;

-- Up to `how_many` wakeups of the newest transactions, so that none waits behind a flood. Each gives a few, and the smallest go first.
create or replace function hookspin.newest_wakeups(next_xid xid8, open_xids xid8[], flood xid8, how_many integer) returns tid[]
language plpgsql stable as $$
begin
    return array(
        with recursive newest (later) as (
            select pg_snapshot_xmax(pg_current_snapshot())
            union all
            select xid from newest, lateral (select xid from hookspin.wakeups where xid >= next_xid and xid < later order by xid desc limit 1) as earlier
        )
        select unnest(addresses) from (
            select wanted, array(select ctid from hookspin.wakeups where xid = wanted limit hookspin.few_lanes()) as addresses
            from ((select later from newest offset 1 limit how_many) union select unnest(open_xids)) as recent (wanted)
            where wanted is distinct from flood offset 0
        ) as parts
        order by cardinality(addresses), wanted desc limit how_many
    );
end $$;

-- Deletes up to `how_many` of the oldest wakeups and, if there are many, some of the newest. It locks their lanes, which the caller
-- must give a turn or make ready. If the oldest transaction has more than `from_flood`, it is a flood and gives only that many, since
-- its lanes wait more cheaply here. `quiet_ids` are the lanes that others have woken, and `has_more` says that wakeups were left.
create or replace function hookspin.take_wakeups(
    how_many integer, from_flood integer, inout next_xid xid8, inout open_xids xid8[],
    out turns hookspin.turn[], out quiet_ids uuid[], out taken integer, out has_more boolean
)
language plpgsql as $$
declare
    snapshot constant pg_snapshot := pg_current_snapshot();
    seen integer;
begin
    with oldest as (
        -- Twice as many, since another run may hold the lanes of the first.
        select * from hookspin.unseen_wakeups(next_xid, open_xids) limit 2 * how_many
    ), counted as (
        select count, flood, case when count > from_flood then hookspin.newest_wakeups(next_xid, open_xids, flood, how_many / 2) end as newest
        from (
            select count(*), case when (array_agg(xid))[1] = (array_agg(xid))[from_flood + 1] then (array_agg(xid))[1] end as flood
            from (select xid from oldest limit how_many + 1) as first
        ) as sample
    ), gone as (
        delete from hookspin.wakeups where ctid = any (array(
            select address from (
                select ctid as address, subscription_id as id from hookspin.wakeups where ctid = any ((select newest from counted)::tid[])
                union all select address, subscription_id from oldest offset 0
            ) as unseen
            -- A wakeup outlives its lane when a workspace is erased while a publisher's transaction is open.
            where exists (select from hookspin.lanes where subscription_id = id for no key update skip locked)
                or (select true from hookspin.lanes where subscription_id = id) is null
            limit (
                -- The newest take up to half of a flood's part.
                select case when flood is null then how_many + taken_first else greatest(from_flood, from_flood / 2 + taken_first) end
                from counted, coalesce(cardinality(newest), 0) as taken_first
            )
        ))
        returning subscription_id, first_id, xid
    )
    select array(select distinct on (subscription_id) (subscription_id, null, null, first_id)::hookspin.turn from gone order by subscription_id, first_id),
        array(select subscription_id from gone where xid is distinct from flood), (select count(*) from gone), count
    into turns, quiet_ids, taken, seen from counted;
    has_more := taken > 0 and seen > from_flood and (taken < seen or seen > how_many);
    if taken = seen and seen <= how_many then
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
        exit when timer_ms = 0 or exists (select from hookspin.unseen_wakeups(run.next_xid, run.open_xids)) or hookspin.has_ready_lanes();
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
