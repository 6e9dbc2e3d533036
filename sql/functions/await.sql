-- Waits until a claim may find something, for about patience_ms at most. Publishers signal nothing,
-- and looking from here costs a small part of what a call from the component does. Returns whether
-- work came during the wait.
create or replace function hookspin.await_work(idle_ms integer, patience_ms integer) returns boolean
language plpgsql as $$
declare
    waited_ms integer := 0;
    pause_ms integer;
    at timestamptz;
begin
    loop
        at := hookspin.clock();
        exit when (select true from hookspin.queue where stage = 'ready' order by workspace_id, subscription_id limit 1)
            or (select due_at from hookspin.queue where stage = 'waiting' order by due_at limit 1) <= at
            or (select due_at from hookspin.reviews order by due_at limit 1) <= at;
        if waited_ms >= patience_ms then
            return false;
        end if;
        -- Often after recent work, and seldom when idle.
        pause_ms := least(1 + (idle_ms + waited_ms) / 24, 200, patience_ms - waited_ms);
        perform pg_sleep(pause_ms / 1000::double precision);
        waited_ms := waited_ms + pause_ms;
    end loop;
    return waited_ms > 0;
end $$;
