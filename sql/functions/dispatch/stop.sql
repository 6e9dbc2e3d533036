-- Lets an instance's runs finish their attempts and claim no more, and keeps it from starting others.
-- Returns how many are still going.
create or replace function hookspin.stop_instance(instance text) returns integer
language plpgsql as $$
#variable_conflict use_variable
declare
    at timestamptz;
begin
    perform hookspin.lock_run_starts();
    at := hookspin.clock();
    delete from hookspin.stopped_instances where stopped_at < at - interval '24 hours';
    insert into hookspin.stopped_instances values (instance, at) on conflict do nothing;
    update hookspin.runs set is_stopping = true where id = any (array(
        -- An exchange holds its run's row only briefly, and the caller asks again.
        select id from hookspin.runs where runs.instance = instance and not is_stopping for no key update skip locked
    ));
    -- A run that waits for a lock is not seen, and still holds its results.
    return (select count(*) from hookspin.runs where runs.instance = instance and ended_at is null and seen_at > at - hookspin.lease_duration());
end $$;
