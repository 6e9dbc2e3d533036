-- Waits until a claim may find something, for about patience_ms at most. Publishers signal nothing,
-- and looking from here costs a small part of what a call from the component does. Returns whether
-- work came during the wait.
create or replace function hookspin.await_work(idle_ms integer, patience_ms integer) returns boolean
language plpgsql as $$
declare
    -- Behind a pooler the database's own limit on a statement holds, and the wait must fit in it.
    time_limit_ms constant integer := nullif(extract(epoch from current_setting('statement_timeout')::interval) * 1000, 0);
    waited_ms integer := 0;
    look_ms integer;
    pause_ms integer;
    at timestamptz;
begin
    patience_ms := least(patience_ms, time_limit_ms / 3);
    loop
        at := hookspin.clock();
        exit when (select true from hookspin.queue where stage = 'ready' order by workspace_id desc, subscription_id desc limit 1)
            or (select due_at from hookspin.queue where stage = 'waiting' order by due_at limit 1) <= at
            or (select due_at from hookspin.reviews order by due_at limit 1) <= at;
        if waited_ms >= patience_ms then
            return false;
        end if;
        -- Often after recent work; seldom when idle, or when dead rows make each look slow.
        look_ms := floor(least(greatest(date_part('epoch', hookspin.clock() - at), 0), 1) * 1000);
        pause_ms := least(greatest(1, least((idle_ms + waited_ms) / 32, 200), 4 * look_ms), patience_ms - waited_ms);
        perform pg_sleep(pause_ms / 1000::double precision);
        waited_ms := waited_ms + look_ms + pause_ms;
    end loop;
    return waited_ms > 0;
end $$;
